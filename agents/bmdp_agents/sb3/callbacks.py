"""Runs a user's callbacks while an agent learns."""

from typing import Any

from bmdp_agents.running.collector import Collector
from bmdp_agents.running.use_watch import UseWatch


class Callbacks:
    """Runs Stable-Baselines3's callbacks, and plain functions of `(locals, globals)`, after every step.

    What Stable-Baselines3 calls a rollout is here the steps from one update of the learner to the next.

    Raises:
        TypeError: If a callback is neither kind.
    """

    def __init__(self, agent: Any, callback: Any, collector: Collector) -> None:
        given = list(callback) if isinstance(callback, list | tuple) else [callback]
        self.objects = [each for each in given if hasattr(each, "init_callback")]
        self.functions = [each for each in given if not hasattr(each, "init_callback")]
        for each in given:
            if isinstance(each, type) or not (callable(each) or hasattr(each, "init_callback")):
                raise TypeError(
                    "callback must be a Stable-Baselines3 callback object, a function of (locals, globals) "
                    f"or a list of them, not {each!r}"
                )
        self.agent, self.collector = agent, collector
        self.updated = False
        self.locals: dict[str, Any] = {"self": agent, "total_timesteps": collector.goal.timesteps}

    def __enter__(self) -> "Callbacks":
        for each in self.objects:
            each.init_callback(self.agent)
            each.on_training_start(self.locals, {})
            each.on_rollout_start()
        return self

    def __exit__(self, *_: object) -> None:
        for each in self.objects:
            each.on_training_end()

    def on_update(self) -> None:
        """Note that a rollout ends with this step."""
        self.updated = True

    def on_step(self, observations: Any, actions: Any, rewards: Any, ended: Any, infos: Any) -> bool:
        """Run every callback on one step. False if any of them wants to stop."""
        self.locals.update(new_obs=observations, actions=actions, rewards=rewards, dones=ended, infos=infos)
        watch = UseWatch(self.collector.env)  # a callback may evaluate on the training environment
        answers = [each(self.locals, {}) for each in self.functions]
        go_on = all(answer is None or answer for answer in answers)
        for each in self.objects:
            each.update_locals(self.locals)
            go_on &= bool(each.on_step())
            if self.updated:
                each.on_rollout_end()
                each.on_rollout_start()
        self.updated = False
        if not watch.unused(self.collector.env):
            self.collector.abandon_episodes()
        return go_on
