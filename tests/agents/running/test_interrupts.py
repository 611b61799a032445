import io
import os
import signal

import pytest

from bmdp_agents import Agent, TabularAgent
from bmdp_agents.running import interrupts
from tests.agents.toys import OptimisticQ, Tape, lock


class Interrupting(OptimisticQ):
    """Presses Ctrl-C at the start of its fifth update."""

    updates, presses = 0, 1

    def update(self, episode):
        self.updates += 1
        for _ in range(self.presses * (self.updates == 5)):
            signal.raise_signal(signal.SIGINT)
        super().update(episode)


@pytest.mark.parametrize("place", ["update", "step"])
def test_ctrl_c_waits_for_the_step_and_the_run_goes_on_exactly(place):
    def press(*result):
        signal.raise_signal(signal.SIGINT)
        return result

    whole, broken = (
        Tape(lock(emission="latent")),
        Tape(lock(emission="latent"), place == "step" and 14, press),
    )
    TabularAgent(whole, OptimisticQ, seed=0).learn(90)
    agent = TabularAgent(broken, Interrupting if place == "update" else OptimisticQ, seed=0)
    with pytest.raises(KeyboardInterrupt):
        agent.learn(90)
    assert agent.num_timesteps == (15 if place == "update" else 14)
    agent.learn(90 - agent.num_timesteps)
    assert broken.actions == whole.actions


def test_a_later_second_ctrl_c_does_not_wait(monkeypatch):
    monkeypatch.setattr(interrupts, "INSIST_SECONDS", -1)
    monkeypatch.setattr(Interrupting, "presses", 2)
    agent = TabularAgent(lock(emission="latent"), Interrupting, seed=0)
    with pytest.raises(KeyboardInterrupt) as caught:
        agent.learn(90)
    assert "update" in [entry.name for entry in caught.traceback]
    assert agent.learn(episodes=1).num_episodes == 6


@pytest.fixture
def sigterm():
    before = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGTERM, before)


def terminated_at(step):
    return Tape(lock(emission="latent"), step, lambda *result: signal.raise_signal(signal.SIGTERM) or result)


def test_sigterm_exits_between_steps_and_leaves_an_agent_that_can_be_saved(sigterm):
    agent = TabularAgent(terminated_at(14), seed=0)
    with pytest.raises(SystemExit) as caught:
        agent.learn(90)
    assert caught.value.code == 143 and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    assert Agent.load(agent.save(io.BytesIO())).num_timesteps == 14


def test_a_programs_own_handler_runs_between_steps_and_learning_goes_on(sigterm):
    agent, seen = TabularAgent(terminated_at(14), seed=0), []
    signal.signal(signal.SIGTERM, lambda *_: seen.append(agent.num_timesteps))
    assert (agent.learn(90).num_episodes, seen) == (30, [14])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process.*is multi-threaded")
def test_a_worker_forked_during_learning_can_still_be_terminated(sigterm):
    with interrupts.DeferredInterrupt():
        if not (child := os.fork()):
            try:
                signal.raise_signal(signal.SIGTERM)
            finally:
                os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGTERM
