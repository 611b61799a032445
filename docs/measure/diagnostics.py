"""The picture of diagnostics.md."""

from pathlib import Path

import gymnasium as gym
from sklearn.cluster import KMeans

from bmdp_agents import DecodingAgent, diagnose
from docs.measure import print_tables


def diagnosis() -> None:
    env = gym.make("bmdp_gym:BMDP-Lock-v0", horizon=6, n_actions=6)
    report = diagnose(DecodingAgent(env, KMeans(2), pool_levels=True, seed=0).learn(episodes=100), env)
    print(report)
    report.plot(Path(__file__).parents[1] / "images" / "diagnosis.png")


if __name__ == "__main__":
    print_tables(diagnosis)
