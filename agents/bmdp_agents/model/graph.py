"""The picture of a model's graph, laid out and drawn by NetworkX."""

import math
from typing import Any

import networkx as nx
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bmdp_agents.model.transitions import Steps
from bmdp_agents.protocols import Array

LIKELY = 0.25  # a move is drawn if some action makes it this often, or it is that action's commonest
MAX_NODES = 200  # of a picture with a column for each level; later levels are cut off
PART_NODES = 60  # shown of a large model, whose states may have many links each
MAX_INCHES = 30
MAX_CAPTIONS = 150  # arrows that list their actions
PLAIN, START, REWARDED, SEVERAL = "#e8e8e8", "#a6d8ff", "#ffd54f", "#999999"
ACTION_COLOURS = [colormaps["tab10"](index) for index in (0, 1, 2, 3, 4, 5, 6, 8, 9)]  # without its grey

Node = tuple[int, int]  # a level and a state


def draw_graph(steps: Steps, initial: Array, states: list[int] | None, horizon: int | None) -> Figure:
    """A node for each state or, where moves depend on the level, for each level's states.

    Args:
        steps: At least one.
        initial: The share of episodes that begin in each state, [S].
        states: Those to show. None shows the main part of a model that is too large.
        horizon: The task's.
    """
    by_level = horizon is not None and not steps.same_at_all_levels()
    steps, n_states, cut = steps if by_level else steps.pooled(), len(initial), ""
    sources = steps.levels * n_states + steps.states
    if states is None:
        shown = _main_part(steps, sources, (steps.levels + by_level) * n_states + steps.successors, initial)
    else:
        shown = np.isin(steps.states, states) & np.isin(steps.successors, states)
        if len(cells := np.unique(sources[shown])) > MAX_NODES:
            last = max(1, cells[MAX_NODES] // n_states - 1)
            shown, cut = shown & (steps.levels < last), f", levels 0 to {last} of {horizon}"
    graph = _graph(steps, shown, by_level)
    graph.add_nodes_from([] if by_level else [(0, state) for state in states or ()])
    n_seen = len(np.union1d(steps.states, steps.successors))
    title = f"{len({state for _, state in graph})} of {n_seen:,} decoded states{cut}"
    for state in np.flatnonzero(initial):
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


def _main_part(steps: Steps, sources: Array, targets: Array, initial: Array) -> Array:
    """Marks the steps among a few connected nodes: a shortest way from a start to the best reward, and then
    the nodes that the most steps link to those already chosen. The most visited might not touch at all."""
    links = nx.DiGraph(list(zip(sources.tolist(), targets.tolist(), strict=True)))
    starts = set(np.flatnonzero(initial).tolist()) & set(sources.tolist())
    ways = nx.multi_source_dijkstra_path(links, starts or {int(sources[0])})
    best = np.lexsort((steps.counts, steps.rewards, np.isin(sources, list(ways))))[-1]
    chosen = np.zeros(max(links) + 1, bool)
    chosen[[*ways[int(sources[best])], targets[best]][:MAX_NODES]] = True
    for _ in range(PART_NODES - chosen.sum()):
        crossing = chosen[sources] != chosen[targets]
        if crossing.any():
            outer = np.where(chosen[sources], targets, sources)[crossing]
            chosen[np.bincount(outer, steps.counts[crossing]).argmax()] = True
    return chosen[sources] & chosen[targets]


def _graph(steps: Steps, shown: Array, by_level: bool) -> nx.DiGraph:
    pairs = steps.pairs()
    shares = steps.counts / np.bincount(pairs, steps.counts)[pairs]
    commonest = np.zeros(pairs.max() + 1)
    np.maximum.at(commonest, pairs, shares)
    drawn = shown & ((shares >= LIKELY) | (shares == commonest[pairs]))
    rewards = np.where(steps.paid > 0, steps.rewards, np.nan)
    low, high = (np.nanmin(rewards), np.nanmax(rewards)) if steps.paid.any() else (0, 0)
    graph = nx.DiGraph()
    for row in np.flatnonzero(drawn).tolist():
        level = int(steps.levels[row])
        source, target = (level, int(steps.states[row])), (level + by_level, int(steps.successors[row]))
        graph.add_node(source)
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
    places: dict[Node, Any] = {}
    for level in sorted(layers):  # each near its predecessors, so that few arrows cross
        order = sorted(
            layers[level], key=lambda node: np.mean([places[each][1] for each in graph.pred[node]] or 0)
        )
        places |= {node: (level, row - len(order) / 2) for row, node in enumerate(order)}
    return places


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
