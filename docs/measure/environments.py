"""The pictures and the table of large tasks in docs/environments.md. The table needs Linux."""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

import bmdp_gym
from docs.measure import print_head, print_row, print_tables

FOLDER = Path(__file__).parents[1] / "images" / "envs"
MOST_STEPS = 9  # short of any maze's goal
VARIANTS = {
    "Maze-sprites": ("BMDP-Maze-v0", {"size": 7, "sprites": 5, "jitter": 1}),
    "ProceduralRich-picture": ("BMDP-ProceduralRich-v0", {"instance": 1002}),
    "ProceduralRich-text": ("BMDP-ProceduralRich-v0", {"instance": 1000}),
}
LARGE_TASK = """
import re, sys, time, gymnasium, bmdp_gym
start = time.process_time()
env = gymnasium.make("BMDP-Random-v0", n_states=int(sys.argv[1]), n_actions=4, horizon=20).unwrapped
made = time.process_time()
env.optimal_value, bmdp_gym.planning.optimal_policy(env.mdp)
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(made - start, time.process_time() - made, int(peak) * 1024 / 1e6)
"""


def large_tasks() -> None:
    """Each size has a process of its own, so that the peak is its own."""
    print_head("states", "CPU s to make", "CPU s to plan", "peak MB")
    for n_states in (100, 1000, 10_000):
        output = subprocess.check_output([sys.executable, "-c", LARGE_TASK, str(n_states)], text=True)
        make, plan, peak = map(float, output.split())
        print_row(f"{n_states:,}", f"{make:.3f}", f"{plan:.3f}", f"{peak:.0f}")


def pictures() -> None:
    """Each environment part of the way along its quickest route to the reward."""
    defaults = {env_id.split("-")[1]: (env_id, {}) for env_id in bmdp_gym.ENV_IDS if "Rich" not in env_id}
    for name, (env_id, options) in (defaults | VARIANTS).items():
        env = gym.make(env_id, render_mode="rgb_array", **options).unwrapped
        policy, values = [], np.zeros(env.mdp.n_states)
        for level in reversed(range(env.horizon)):
            q = env.mdp.action_values(level, 0.999 * values)  # a slight discount breaks ties against dawdling
            policy, values = [q.argmax(axis=1), *policy], q.max(axis=1)
        _, info = env.reset(seed=0)
        for actions in policy[: min(round(0.6 * env.horizon), MOST_STEPS)]:
            *_, info = env.step(actions[info["latent_state"]])
        Image.fromarray(env.render()).save(FOLDER / f"{name}.png")


if __name__ == "__main__":
    print_tables(large_tasks, pictures)
