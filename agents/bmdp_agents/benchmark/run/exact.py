"""The exact value, on a tabulated task, of a policy that carries nothing from one step to the next."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bmdp_agents.benchmark.catalogue.tabulated import TabulatedEnv
from bmdp_agents.diagnostics.playing import Policy, stacked
from bmdp_agents.protocols import Array

NOISY_DRAWS = 4  # observations of each node, whose actions stand for the policy's chances there
FIRST_STARTS = 16  # after which an evaluation may be given up; each later round has twice as many
BATCH_NUMBERS = 2**22


def exact_value(env: TabulatedEnv, agent: Any, seed: int, needed: float | None = None) -> float | None:
    """None if `predict` returns a state. The agent is asked once about each node that its policy reaches.

    Once the starts so far have lost too much for the value `needed`, this gives the mean over them.
    """
    table, rng = env.table, np.random.default_rng(seed)
    policy, asked = np.zeros(table.chances.shape[:2]), np.zeros(len(table.nodes), bool)
    best, order = table.bounds(env.limit)[1], rng.permutation(table.n_starts)
    count = FIRST_STARTS if needed is not None and env.limit > 1 else len(order)
    while True:
        starts = order[:count]
        new = starts[~asked[starts]]
        while len(new):
            asked[new], live = True, new[~table.terminal[new]]
            for nodes, observations in batches(env, live.repeat(NOISY_DRAWS if env.noise else 1), rng):
                masks = None if env.masks is None else env.masks[nodes].astype(bool)
                actions = (player := Policy(agent, len(nodes), env.action_space))(observations, masks)
                if player.state is not None and env.limit > 1:
                    return None
                np.add.at(policy, (nodes, actions.astype(int)), 1 / NOISY_DRAWS if env.noise else 1)
            ahead = table.successors[live][policy[live, :, None] * table.chances[live] > 0]
            new = np.unique(ahead[~asked[ahead]])
        nodes = np.flatnonzero(asked)
        values = table.values(nodes, policy[nodes], env.limit)[np.searchsorted(nodes, starts)]
        if needed is None or count >= len(order):
            return float(values.mean())
        if values.mean() < needed and (best[starts] - values).sum() > len(order) * (best.mean() - needed):
            return float(values.mean())
        count *= 2


def batches(env: TabulatedEnv, nodes: Array, rng: np.random.Generator) -> Iterator[tuple[Array, Any]]:
    """The nodes with a fresh observation of each, few enough at a time for the widest frames."""
    size = BATCH_NUMBERS // int(np.prod(env.observation_space.shape or ())) + 1
    for start in range(0, len(nodes), size):
        some = nodes[start : start + size]
        yield some, stacked(env.observation_space, [env.observe(node, rng) for node in some.tolist()])
