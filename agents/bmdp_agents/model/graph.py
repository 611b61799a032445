"""The picture of a model's graph, laid out and drawn by NetworkX."""

import math
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bmdp_agents.model.transitions import Steps
from bmdp_agents.protocols import Array

if TYPE_CHECKING:
    from bmdp_agents.model.learned import LearnedModel

LIKELY = 0.25  # a move is drawn if some action makes it this often, or it is that action's commonest
MAX_NODES = 200  # of a picture with a column for each level; later levels are cut off
MAX_INCHES = 30
MAX_CAPTIONS = 150  # arrows that list their actions
PLAIN, START, REWARDED, SEVERAL = "#e8e8e8", "#a6d8ff", "#ffd54f", "#999999"
ACTION_COLOURS = [colormaps["tab10"](index) for index in (0, 1, 2, 3, 4, 5, 6, 8, 9)]  # without its grey

Node = tuple[int, int]  # a level and a state


def draw_graph(model: "LearnedModel", states: list[int]) -> Figure:
    """A node for each state or, where moves depend on the level, for each level's states."""
    steps = model.steps
    cells = np.unique((steps.levels * model.n_states + steps.states)[np.isin(steps.states, states)])
    by_level = model.horizon is not None and not steps.same_at_all_levels()
    title = f"{len(states)} of {np.count_nonzero(model.visits)} decoded states"
    if by_level and len(cells) > MAX_NODES:
        last = max(1, cells[MAX_NODES] // model.n_states - 1)
        steps, title = steps.where(steps.levels < last), f"{title}, levels 0 to {last} of {model.horizon}"
    graph = _graph(steps if by_level else steps.pooled(), states, by_level)
    for state in np.flatnonzero(model.initial):
        if (0, state) in graph:
            graph.nodes[0, state]["colour"] = START
    if by_level:
        rows = {state: row for row, state in enumerate(sorted({state for _, state in graph}))}
        places = _columns(graph, rows)
        size = np.ptp(list(places.values()) or [(0, 0)], axis=0) * (1.1, 0.7) + (2.5, 2.2)
    else:
        places, size = _springs(graph)
    figure = Figure((max(size[0], 6.5), size[1]), layout="constrained")
    axes = figure.add_subplot(title=title + ("; a column is a level" if by_level else ""))
    _draw(axes, graph, places, 0 if by_level else 0.15)
    columns = 4 if size[0] > 8 else 3
    figure.legend(handles=_key(graph), loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
    return figure


def _graph(steps: Steps, states: list[int], by_level: bool) -> nx.DiGraph:
    _, pairs = np.unique(np.stack(steps[:3]), axis=1, return_inverse=True)
    shares = steps.counts / np.bincount(pairs, steps.counts)[pairs]
    commonest = np.zeros(pairs.max() + 1)
    np.maximum.at(commonest, pairs, shares)
    drawn = np.isin(steps.states, states) & np.isin(steps.successors, states)
    drawn &= (shares >= LIKELY) | (shares == commonest[pairs])
    rewards = np.where(steps.paid > 0, steps.rewards, np.nan)
    low, high = (np.nanmin(rewards), np.nanmax(rewards)) if steps.paid.any() else (0, 0)
    graph = nx.DiGraph()
    graph.add_nodes_from([] if by_level else [(0, state) for state in states])
    for row in np.flatnonzero(drawn).tolist():
        level = int(steps.levels[row])
        source, target = (level, int(steps.states[row])), (level + by_level, int(steps.successors[row]))
        if source != target:
            graph.add_edge(source, target)
            graph.edges[source, target].setdefault("shares", {})[int(steps.actions[row])] = shares[row]
        if rewards[row] > (low + high) / 2:
            graph.add_node(target, colour=REWARDED)
    for *_, edge in graph.edges(data=True):  # a slip is no way to make a move that has a better one
        best = max(edge["shares"].values())
        edge["actions"] = {action for action, share in edge["shares"].items() if share > best / 2}
    return graph


def _columns(graph: nx.DiGraph, rows: dict[int, int]) -> dict[Node, Any]:
    """A state keeps its row from level to level, unless most rows would then be empty."""
    layers = {level: sorted(node for node in graph if node[0] == level) for level, _ in graph}
    if len(rows) <= 2 * max(map(len, layers.values()), default=0):
        return {node: (node[0], -rows[node[1]]) for node in graph}
    return {node: (node[0], -layers[node[0]].index(node)) for node in graph}


def _springs(graph: nx.DiGraph) -> tuple[dict[Node, Any], Array]:
    """Places whose distances follow the lengths of paths, and a size in inches that keeps nodes apart."""
    lengths = dict(nx.all_pairs_shortest_path_length(graph.to_undirected()))
    longest = max(max(row.values()) for row in lengths.values())
    lengths = {a: {b: row.get(b, longest + 2) for b in graph} for a, row in lengths.items()}
    places = nx.kamada_kawai_layout(graph, lengths, _principal_places(lengths))
    spans = np.ptp(list(places.values()), axis=0) + 1e-9
    width = min(max(0.7 * longest, 1.3 * math.sqrt(len(graph))), MAX_INCHES)
    return places, width * spans / spans.max() + (1, 2)


def _principal_places(lengths: dict[Node, dict[Node, int]]) -> dict[Node, Any]:
    """Classical scaling. From a circle, which is NetworkX's own start, grids and trees end up folded."""
    squares = np.array([list(row.values()) for row in lengths.values()], float) ** 2
    squares -= squares.mean(0)
    values, vectors = np.linalg.eigh(np.pad(squares.mean(1, keepdims=True) - squares, (0, 1)) / 2)
    points = vectors[:-1, -2:] * np.sqrt(values[-2:].clip(0))
    points += np.random.default_rng(0).normal(0, 0.01, points.shape)  # twins would never part
    return dict(zip(lengths, points[:, ::-1], strict=True))


def _colour(actions: set[int]) -> Any:
    return (
        ACTION_COLOURS[min(actions)] if len(actions) == 1 and min(actions) < len(ACTION_COLOURS) else SEVERAL
    )


def _draw(axes: Axes, graph: nx.DiGraph, places: dict[Node, Any], bend: float) -> None:
    nx.draw_networkx(
        graph,
        places,
        ax=axes,
        labels={node: node[1] for node in graph},
        font_size=9,
        node_size=340,
        node_color=[colour for _, colour in graph.nodes(data="colour", default=PLAIN)],
        edgecolors="#555555",
        edge_color=[_colour(actions) for *_, actions in graph.edges(data="actions")],
        width=1.3,
        connectionstyle=f"arc3,rad={bend}",
    )
    captions = {
        (source, target): ",".join(map(str, sorted(actions)))
        for source, target, actions in graph.edges(data="actions")
        if _colour(actions) == SEVERAL and len(actions) <= 4
    }
    if len(captions) <= MAX_CAPTIONS:
        box = {"color": "white", "pad": 0.5}
        nx.draw_networkx_edge_labels(
            graph,
            places,
            captions,
            0.22,  # of the way, where few arrows between columns cross
            7,
            bbox=box,
            ax=axes,
            rotate=False,
            connectionstyle=f"arc3,rad={bend}",
        )
    axes.set_axis_off()


def _key(graph: nx.DiGraph) -> list[Any]:
    used = {_colour(actions) for *_, actions in graph.edges(data="actions")}
    names: dict[Any, str] = {colour: f"action {action}" for action, colour in enumerate(ACTION_COLOURS)}
    names[SEVERAL] = "several actions, as listed"
    key: list[Any] = [
        Line2D([], [], color=colour, label=name) for colour, name in names.items() if colour in used
    ]
    return [
        *key,
        Patch(color=START, label="start"),
        Patch(color=REWARDED, label="entered with a high reward"),
    ]
