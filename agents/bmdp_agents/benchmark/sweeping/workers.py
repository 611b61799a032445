"""Where runs happen: in this process, in joblib's, or on a Dask cluster. Results come back by value."""

import inspect
import sys
import traceback
import warnings
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from bmdp_agents.benchmark.catalogue.settings import Run, strings_in
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.run.single import attempt, blank_result

CONNECT_SECONDS = 10
_SCRIPT = "__main__"


def on_this_machine(runs: list[Run], jobs: int) -> Iterator[Result]:
    """Results as they finish. With one job they run in this process."""
    from joblib import Parallel, delayed, effective_n_jobs

    jobs = min(jobs, max(len(runs), 2))  # never down to 1, where a run that crashes would end the sweep

    def play(batch: dict[int, Run]) -> Iterator[tuple[int, Result]]:
        pool = Parallel(jobs, return_as="generator_unordered", batch_size=1, pre_dispatch="n_jobs")
        return pool(delayed(_numbered)(index, run, _Script.behind(run)) for index, run in batch.items())

    waiting = dict(enumerate(runs))
    while waiting:
        try:
            for index, result in play(dict(waiting)):
                del waiting[index]
                yield result
        except BrokenProcessPool:
            # One of the runs in hand killed its process and the pool with it. Alone, it shows which.
            for index in list(waiting)[: effective_n_jobs(jobs)]:
                run = waiting.pop(index)
                try:
                    yield from (result for _, result in play({index: run}))
                except BrokenProcessPool as error:
                    yield blank_result(run, f"{error}\nThe run's process died: a crash, or out of memory")


def _numbered(index: int, run: Run, script: "_Script") -> tuple[int, Result]:
    return index, _attempt_with(run, script)


@dataclass(frozen=True)
class _Script:
    """What the user's script has defined or registered. No worker runs the script, so these go by value."""

    specs: list[EnvSpec]
    names: dict[str, Any]

    @classmethod
    def behind(cls, run: Run) -> "_Script":
        task_id = run.task.env if isinstance(run.task.env, str) else None
        specs = [
            spec for spec in gym.registry.values() if spec.id == task_id or _is_in_script(spec.entry_point)
        ]
        texts = [*strings_in(run.settings()), *(str(spec.entry_point) for spec in specs)]
        names = {text.partition(":")[2].partition(".")[0] for text in texts if _is_in_script(text)}
        defined = vars(sys.modules[_SCRIPT])
        return cls(specs, {name: defined[name] for name in names if name in defined})


def _is_in_script(part: Any) -> bool:
    return (
        part.startswith(f"{_SCRIPT}:")
        if isinstance(part, str)
        else inspect.getmodule(part) is sys.modules[_SCRIPT]
    )


def _attempt_with(run: Run, script: _Script) -> Result:
    gym.registry.update({spec.id: spec for spec in script.specs})
    vars(sys.modules[_SCRIPT]).update(script.names)
    return attempt(run)


def on_cluster(runs: list[Run], scheduler: str) -> Iterator[Result]:
    """Results as they finish. Dask gives a dead worker's runs to another."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise ImportError("a scheduler needs Dask: pip install 'bmdp-gym[dask]'") from error

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise ValueError(f"{scheduler!r} is not a scheduler's address, such as tcp://HOST:8786") from error
    with client:
        if not client.nthreads():
            warnings.warn(f"the scheduler at {scheduler} has no workers yet; waiting for one", stacklevel=1)
        futures = dict(
            zip(
                client.map(_attempt_with, runs, list(map(_Script.behind, runs)), pure=False),
                runs,
                strict=True,
            )
        )
        for future in as_completed(futures, loop=client.loop):
            if future.cancelled():
                raise ConnectionError(
                    f"lost the scheduler at {scheduler}; the same command goes on from here"
                )
            run, failure = futures.pop(future), future.exception()
            yield (
                future.result()
                if failure is None
                else blank_result(run, "".join(traceback.format_exception(failure)))
            )
            future.release()  # or a worker's death would have it computed again
