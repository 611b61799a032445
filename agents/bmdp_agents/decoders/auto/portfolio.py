"""The default decoder: clusters by geometry, unless the dynamics show that other states explain more."""

from collections.abc import Collection

import numpy as np

from bmdp_agents.decoders.auto.backdrop import Backdrop
from bmdp_agents.decoders.auto.blocks import Blocks
from bmdp_agents.decoders.auto.control import Steps
from bmdp_agents.decoders.auto.geometry import Geometric, fit_geometric
from bmdp_agents.decoders.auto.guided import IDEAS, MAX_GUIDED_STATES, Guided, fit_guided
from bmdp_agents.decoders.auto.table import Table
from bmdp_agents.decoders.auto.warning import moves_smoothly, warn_of_no_blocks
from bmdp_agents.experience.sampling import balanced_sample
from bmdp_agents.protocols import NONE, Array, Experience
from bmdp_agents.saving.schema import saved

SAMPLE_ROWS = 3_000  # a fit sees this many rows, or a few for each cell if that is more
GUIDED_ROWS = 2_000
ROWS_PER_CELL = 8
SAMPLE_ENTRIES = 2**22  # and fewer if they are very wide
FIRST_CONTEST = 100  # rows; before that the dynamics have nothing to say
FEW_STATES = 4  # clean clusters this few leave nothing worth merging
LEAD = 5.0  # nats by which the guided states must win,
LEAD_OVER_CLEAN = 12.0  # or this many over clean clusters,
LEAD_SHARE = 0.1  # plus this share of the score
DECISIVE = 50.0  # nats; winning by this much settles a doubt, and after such a loss they are rarely tried
STEERED = 0.25  # clusters that owe this share of their predictability to actions are states, not variants
PREDICTABLE = 0.3  # if the same step agrees on the next cluster less often, there may be many to a state
UNDECIDED = 0.8  # a wider interval for that share leaves no chance of overturning clean clusters
WARNING_ROWS = 4_000


@saved(
    "auto-decoder",
    "without pool_levels leader clean surprised _geometric _guided _rows_seen _next_contest _warned",
    optional="_backdrop",
)
class AutoDecoder:
    """Needs no number of states, noise level or kind of data. `clean` says whether it found clean blocks.

    pool_levels: True forbids the offset that each level may otherwise add to its observations.
    without: ideas to switch off, for ablations: "dynamics" (all of them), or any of `guided.IDEAS`.
    """

    def __init__(self, pool_levels: bool = False, without: Collection[str] = ()) -> None:
        self.without = [without] if isinstance(without, str) else list(without)
        if unknown := set(self.without) - {"dynamics", *IDEAS}:
            raise ValueError(f"Unknown idea {unknown.pop()!r}. Choose from dynamics, {', '.join(IDEAS)}.")
        self.pool_levels = pool_levels
        self.leader: Geometric | Guided = Table(np.zeros((1, 1)))
        self._geometric: Geometric | None = None
        self._guided: Guided | None = None
        self._rows_seen = 0
        self._next_contest = FIRST_CONTEST
        self._warned = False
        self.clean, self.surprised = True, False

    @property
    def notices_new_states(self) -> bool:
        return isinstance(self.leader, Blocks | Table) and self.leader.clean

    def decode_one(self, observation: Array, level: int) -> int:
        return self.leader.decode_one(observation, level)

    def decode(self, observations: Array, levels: Array) -> Array:
        return self.leader.decode(observations, levels)

    def watch(self, observations: Array, levels: Array) -> Array:
        """Decode fresh observations, adding the states that they reveal."""
        self._rows_seen += len(observations)
        if isinstance(self.leader, Table):
            return self.leader.watch(observations, levels)
        self.surprised |= self._backdrop.is_broken_by(observations, levels)
        if isinstance(self.leader, Blocks):
            return self.leader.watch(observations, levels)
        return self.leader.decode(observations, levels)

    def refit(self, experience: Experience, rng: np.random.Generator) -> None:
        self._rows_seen = max(self._rows_seen, len(experience.levels))
        self.surprised = False
        n_cells = len(np.unique(experience.levels * (experience.labels.max() + 2) + experience.labels))
        size = min(
            max(SAMPLE_ROWS, ROWS_PER_CELL * n_cells), SAMPLE_ENTRIES // experience.observations.shape[1]
        )
        sample = balanced_sample(experience, max(size, 3 * n_cells // 2), rng)
        self._backdrop = backdrop = Backdrop(experience)
        columns = backdrop.varying
        contest = self._rows_seen >= self._next_contest
        if contest or not isinstance(self.leader, Guided):
            self._geometric = fit_geometric(sample, backdrop, self._geometric, self.pool_levels, rng)
        assert self._geometric is not None
        if self._may_gain(sample) if contest else isinstance(self.leader, Guided):
            self._fit_guided(balanced_sample(sample, GUIDED_ROWS, rng), columns, contest, rng)
        else:
            self.leader = self._geometric
        self.clean = self.leader.clean or (isinstance(self.leader, Blocks) and self.leader.round_in_levels)
        if self.clean and isinstance(self.leader, Guided):  # a classifier can be sure of arbitrary boundaries
            self.clean = not moves_smoothly(sample, self.decode(sample.observations, sample.levels), columns)
        if self._rows_seen >= WARNING_ROWS and not self.clean and not self._warned:
            self._warned = True
            warn_of_no_blocks()

    def _may_gain(self, sample: Experience) -> bool:
        assert self._geometric is not None
        if self._geometric.clean and 1 < self._geometric.n_states <= FEW_STATES:
            return False
        if "dynamics" in self.without or (sample.successors != NONE).sum() < FIRST_CONTEST / 4:
            return False
        if not self._geometric.separated or isinstance(self.leader, Guided):
            return True
        steering = Steps(sample).steering(self._geometric.decode(sample.observations, sample.levels))
        if steering.most - steering.least > UNDECIDED:
            return not self._geometric.clean
        return steering.least < STEERED or steering.agreement < PREDICTABLE

    def _fit_guided(
        self, sample: Experience, columns: Array, contest: bool, rng: np.random.Generator
    ) -> None:
        assert self._geometric is not None
        X, levels = sample.observations, sample.levels
        geometric = self._geometric.decode(X, levels)
        starts = [] if self._guided is None else [self._guided.decode(X, levels)]
        kernels = [False] if "kernel" in self.without else [False, True]
        if contest or self._guided is None:
            if self.leader is not self._guided or self.leader.n_states <= FEW_STATES + 1:
                starts.append(np.zeros(len(X), np.int64))
            if 1 < self._geometric.n_states <= 2 * MAX_GUIDED_STATES:
                starts.append(geometric)
        else:
            kernels = [self._guided.map.landmarks is not None]
        self._guided = guided = fit_guided(sample, columns, starts, kernels, self.without, contest, rng)
        if not contest:
            self.leader = guided
            return
        steps = Steps(sample)
        rival = max(0, steps.control(geometric))
        needed = 0 if isinstance(self.leader, Guided) else LEAD
        distinct = 0.0
        if self._geometric.clean:
            needed = LEAD_OVER_CLEAN + LEAD_SHARE * rival
            labels = guided.decode(X, levels)
            rival += max(0, steps.refinement(labels, geometric))
            lost = steps.steering(geometric, beyond=labels)
            distinct = steps.distinction(labels, geometric).least
            # Among hundreds of clusters the doubt never lifts, so a decisive lead overrules it.
            doubtful = lost.most > STEERED and guided.score < rival + DECISIVE
            # Actions may pick what it would merge, or have other effects in each part.
            if lost.least > STEERED / 10 or doubtful or distinct > 0:
                needed = np.inf
        wins = guided.n_states > 1 and guided.score > rival + needed
        self.leader = guided if wins else self._geometric
        growth = 1.6 if wins else 1.25
        if not wins and self._geometric.clean:
            growth = 8 if rival > guided.score + DECISIVE else 4 if distinct > STEERED else 2
        self._next_contest = int(growth * self._rows_seen)
