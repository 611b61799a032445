"""What has changed since format 2 in learners, their counts and planned policies, by saved name."""

import numpy as np

from bmdp_agents.learners.frontier.greedy import Policy
from bmdp_agents.learners.model import Model
from bmdp_agents.learners.pooling import pool_levels
from bmdp_agents.saving.migrations.change import Change, Fields, Table
from bmdp_agents.saving.migrations.v2_greedy import plan_greedy


def _add_greedy(fields: Fields) -> None:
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
    fields["greedy"] = plan_greedy(model, model.blank_values(-origin / unit))


CHANGES: Table = {
    "counts": Change(added={"allowed": np.zeros(0, np.int64)}),
    "frontier-learner": Change(_add_greedy, dropped="stint route search_route earning_route earning_values"),
    "ucbvi": Change(_add_greedy, dropped="route"),
    **dict.fromkeys(
        ["greedy-policy", "route", "recent-returns", "stint", "search-schedule", "policy-trial"], dict
    ),
}
