"""Tells whether someone else has reset or stepped an environment, so that its episode cannot go on."""

from typing import Any

from bmdp_agents.running.envs import innermost

METHODS = ("reset", "step")


class UseWatch:
    """Stands in for `reset` and `step` of the environment under all wrappers, until the first call of either.

    Gymnasium offers no other way to learn of such a call. The environment is left as it was found.
    """

    def __init__(self, env: Any) -> None:
        self.env, core = env, innermost(env)
        self._notices = [_Notice(core, name) for name in METHODS]

    def unused(self, env: Any) -> bool:
        """Stop watching. Returns whether `env` is the same environment, and nobody has used it."""
        notices, self._notices = self._notices, []
        for notice in notices:
            notice.remove()
        return env is self.env and not any(notice.called for notice in notices)

    def __del__(self) -> None:
        self.unused(None)


class _Notice:
    def __init__(self, core: Any, name: str) -> None:
        self.core, self.name, self.called = core, name, False
        self.covered = vars(core).get(name)  # another watch's, or a user's own
        vars(core)[name] = self

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        self.called = True
        self.remove()
        return (self.covered or getattr(type(self.core), self.name).__get__(self.core))(*arguments, **options)

    def remove(self) -> None:
        if vars(self.core).get(self.name) is self:
            del vars(self.core)[self.name]
            if self.covered:
                vars(self.core)[self.name] = self.covered
