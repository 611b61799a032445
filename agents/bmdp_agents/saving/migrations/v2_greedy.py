"""The greedy policy that formats 1 and 2 did not store, but planned from the counts in this way."""

import numpy as np

from bmdp_agents.learners.frontier.greedy import Policy
from bmdp_agents.learners.model import Model
from bmdp_agents.learners.pooling import pool_levels
from bmdp_agents.protocols import Array
from bmdp_agents.saving.migrations.change import Fields

TIE = 1e-9  # relative to the values: above rounding error, below any real difference
ADVICE_DIGITS = 4  # rounding error must not decide between equally advised actions


def add_greedy(fields: Fields) -> None:
    """For the default learner, which scales its rewards, and for UCBVI, which does not."""
    spec, counts, scaled = fields["spec"], fields["counts"], "agreement" in fields
    if counts.is_empty():
        fields["greedy"] = Policy.blank(spec)
        return
    origin, unit = (counts.origin, counts.reward_range() or 1.0) if scaled else (0.0, 1.0)
    seen = counts.transitions(origin, unit)
    if spec.horizon and (fields["agreement"].rewards if scaled else fields["share_levels"]):
        seen = pool_levels(seen, spec.horizon)
    model = Model(seen, spec)
    fields["greedy"] = _plan_greedy(model, model.blank_values(-origin / unit))


def _plan_greedy(model: Model, values: Array) -> Policy:
    """The best tried actions, less one standard error. `values` are `model.blank_values`."""
    scores = np.full(model.visits.shape, -np.inf)
    untried, freedom = np.where(model.tried, 0, -np.inf), (model.visits - model.tried).sum(0)
    margins = 1 / np.sqrt(np.maximum(model.visits, 1))

    def backup(cells: slice, rows: slice, values: Array) -> Array:
        outcomes = model.outcomes(rows, values)
        means = model.total_at(rows, model.chances[rows] * outcomes, cells)
        scores[:, cells] = q = means + untried[:, cells]
        if model.spec.horizon:  # with none, caution would favour standing still for ever
            # One lucky or wrongly decoded step must not outrank an action that was tried many times.
            spreads = (outcomes - means.take(model.pairs_in_level[rows])) ** 2 + model.seen.variances[rows]
            squares = model.total_at(rows, model.seen.counts[rows] * spreads, cells).sum(0)
            pooled = (squares + squares.sum() / max(freedom[cells].sum(), 1)) / (freedom[cells] + 1)
            scores[:, cells] -= np.sqrt(pooled) * margins[:, cells]
        chosen = q[scores[:, cells].argmax(0), np.arange(q.shape[1])]
        known = chosen > -np.inf
        return np.where(known, chosen, chosen[known].min())

    model.solve(backup, values)
    return _follow_the_level(model, scores)


def _follow_the_level(model: Model, scores: Array) -> Policy:
    """Break ties by the rest of the level, since a state with no preference may be a wrongly decoded one."""
    tie = TIE * (np.abs(scores[model.tried]).max() or 1.0)
    worst = np.where(model.tried, scores, np.inf).min(0)
    advantages = np.subtract(scores, worst, out=np.zeros_like(scores), where=model.tried)
    advantages[advantages <= tie] = 0
    advice = np.array([np.bincount(model.levels, row, model.n_levels) for row in advantages * model.visits])
    advice = (advice / np.maximum(advice.max(0), tie)).round(ADVICE_DIGITS)
    indifferent = ~advantages.any(0) & (model.tried.all(0) | ~model.tried.any(0))
    best = indifferent | (scores >= scores.max(0) - tie)
    actions = np.where(best, advice[:, model.levels], -1).argmax(0)
    firsts = np.append(actions, advice.argmax(0))[:, None]
    return Policy(model.keys, (firsts + np.arange(len(scores))) % len(scores))
