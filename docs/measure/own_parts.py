"""The table of own-parts.md."""

from bmdp_agents.benchmark import Task
from docs.measure import episodes_to_solve, print_head, print_row, print_tables
from tests.agents.toys import OptimisticQ

TASK = Task("BMDP-Lock-v0", horizon=10)


def learner() -> None:
    print_head("`OptimisticQ` on", "episodes", "solved")
    print_row("true states", *episodes_to_solve(TASK, 3000, "latent", learner=OptimisticQ))
    print_row("the default decoder", *episodes_to_solve(TASK, 3000, learner=OptimisticQ))


if __name__ == "__main__":
    print_tables(learner)
