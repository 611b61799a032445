"""Doing whichever runs a folder does not hold yet."""

from dataclasses import dataclass

from tqdm import tqdm

from bmdp_agents.arguments import check_fields
from bmdp_agents.benchmark.catalogue.settings import Run
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.results.store import Store
from bmdp_agents.benchmark.sweeping.workers import on_cluster, on_this_machine
from bmdp_agents.running.interrupts import DeferredInterrupt


@dataclass(frozen=True)
class Execution:
    """Where and how runs are done. The fields are the arguments of `run_sweep`."""

    jobs: int = 1
    scheduler: str | None = None
    redo: bool = False
    progress_bar: bool = False

    def __post_init__(self) -> None:
        check_fields(self)
        if self.jobs == 0:
            raise ValueError("jobs must be at least 1, or -1 for every core")

    def complete(self, store: Store, runs: list[Run], title: str) -> list[Result]:
        """The result of each run, failed or not. Each is stored as soon as it is done."""
        distinct = {store.path(run): run for run in runs}.values()
        missing = [run for run in distinct if self.redo or store.finished(run) is None]
        missing.sort(key=lambda run: run.seed)  # a sweep cut short has every row
        done, hidden = len(distinct) - len(missing), not (self.progress_bar and runs)
        results = (
            on_cluster(missing, self.scheduler) if self.scheduler else on_this_machine(missing, self.jobs)
        )
        with tqdm(desc=title, total=len(distinct), initial=done, unit="run", disable=hidden) as bar:
            for result in results if missing else ():
                with DeferredInterrupt():
                    store.save(result)
                bar.update()
        return [Result.read(store.path(run)) for run in runs]
