import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents.experience.recording import Recording
from bmdp_agents.experience.step_log import StepLog


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 4), st.booleans()), min_size=1))
def test_interleaved_segments_are_joined_into_the_episodes_that_were_played(segments):
    """Each segment is a copy, its steps and whether it terminates. No two observations share a label."""
    log, labels, running, played, logged, levels = StepLog(None), iter(range(10**6)), {}, [], [], []
    for copy, steps, terminates in segments:
        if copy not in running:
            played.append([next(labels)])
            running[copy] = Recording(np.array(played[-1])), played[-1]
        recording, shown = running.pop(copy) if terminates else running[copy]
        for _ in range(steps):
            shown.append(next(labels))
            recording.add(shown[-1] % 3, float(shown[-1]), np.array(shown[-1:]), False, False, None)
        trajectory = recording.take(terminates)
        log.add(trajectory, trajectory.observations[:, 0], recording)
        logged += shown[-steps - 1 :]
        levels += range(len(shown) - steps - 1, len(shown))
    log.horizon = 1000
    episodes = list(log.episodes())
    assert [episode.states.tolist() for episode in episodes] == played
    for episode in episodes:
        assert (episode.rewards == episode.states[1:]).all() and (
            episode.actions == episode.rewards % 3
        ).all()
        assert episode.terminated == all(episode.states[0] != shown[0] for _, shown in running.values())
    assert log.in_own_order(log.history().labels).tolist() == logged
    assert log.levels(np.arange(log.n_steps)).tolist() == levels
