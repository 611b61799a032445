"""Tells the progress bar and the logger how a `learn` call is going."""

import math
import sys
import time

from bmdp_agents.running.collector import Progress
from bmdp_agents.sb3.model import SB3Model


class ProgressBar:
    """Counts episodes where their number is given, and else steps."""

    def __init__(self, progress: Progress, steps: int | None, episodes: int | None) -> None:
        from tqdm.auto import tqdm

        self.progress = progress
        self.counter = "timesteps" if episodes is None else "episodes"
        self.start = getattr(progress, self.counter)
        total, unit = (steps, "step") if episodes is None else (episodes, "episode")
        self.bar = tqdm(total=total, unit=unit, file=sys.stderr)

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        self.on_update()
        self.bar.close()

    def on_update(self) -> None:
        """Move the bar on."""
        if recent := self.progress.recent:
            mean = sum(total for total, _ in recent) / len(recent)
            self.bar.set_postfix_str(f"recent return {mean:.3g}", refresh=False)
        done = getattr(self.progress, self.counter) - self.start
        self.bar.update(min(done, self.bar.total or math.inf) - self.bar.n)


class LogWriter:
    """Writes to a Stable-Baselines3 logger after every `interval` updates, and when learning stops."""

    def __init__(self, agent: SB3Model, interval: int) -> None:
        self.agent = agent
        self.interval = interval
        self.updates = 0
        self.started = time.perf_counter()
        self.first_timestep = self.written_at = agent.num_timesteps

    def __enter__(self) -> "LogWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self._write()

    def on_update(self) -> None:
        """Count an update, and write if it is time."""
        self.updates += 1
        if self.updates % self.interval == 0:
            self._write()

    def _write(self) -> None:
        agent = self.agent
        if agent.num_timesteps > self.written_at:
            self.written_at = agent.num_timesteps
            seconds = time.perf_counter() - self.started
            agent.logger.record("time/fps", int((agent.num_timesteps - self.first_timestep) / seconds))
            agent.dump_logs()
