import math
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bmdp_agents.benchmark import aggregate_table, improvement_table, skyline_table, write_report
from bmdp_agents.benchmark.report import aggregate, markup, tables
from bmdp_agents.benchmark.report.figures import learning_curves
from bmdp_agents.benchmark.report.intervals import mean_with_interval, median_with_interval
from bmdp_agents.benchmark.report.scaling import scaling
from bmdp_agents.benchmark.report.skyline import skyline_rows
from bmdp_agents.benchmark.report.summary import mean_curve
from bmdp_agents.benchmark.results.store import Store
from tests.agents.benchmark.made_up import row

runs = st.lists(st.sampled_from([0.0, 0.5, 1.0, 3.0]), min_size=1, max_size=6).map(np.array)


def test_ratios_are_paired_by_seed_and_unsolved_runs_stay_in():
    results = row([20, 30, 90, None, 50]) + row([10, 30, 20, 10, None], "latent")
    (found,) = skyline_table(results, within=[1, 2, 5]).to_dict("records")  # 2, 1, 4.5, inf and at most 0.5
    assert [found[key] for key in ("agent", "ratio", "pairs", "skyline_solved")] == ["decoding", 2, 5, 4]
    assert [found[f"within_{factor}"] for factor in (1, 2, 5)] == [2, 3, 4]
    assert skyline_table(results, "decoding").ratio.tolist() == [0.5]
    with pytest.raises(ValueError, match="did you mean 'latent'"):
        skyline_table(results, "latnet")


def test_a_seed_that_neither_solved_favours_neither():
    results = row([None, 20, 5, None]) + row([None, 10, 10, None], "latent")
    assert [skyline_table(results, each).ratio.item() for each in ("latent", "decoding")] == [1.25, 1.25]
    assert skyline_table(row([None]) + row([None], "latent")).ratio.item() == math.inf


def test_a_ratio_that_a_budget_cut_short_is_more_than_what_was_reached():
    (cells,) = tables.against_skyline(
        skyline_rows(row([20, None, None]) + row([10] * 3, "latent"), None, []), []
    ).body
    assert cells[3:5] == ["more than 10.00", "2.00 to more than 10.00"]


def test_ticks_are_round_and_coinciding_lines_differ_in_dashes_and_markers():
    (axes,) = learning_curves(row([70]) + row([70], "latent") + row([70], "told")).axes
    assert axes.get_xticks().tolist() == [1, 3, 10, 30]
    assert len({line.get_markevery() for line in axes.lines[:3]}) == 3
    assert [line.is_dashed() for line in axes.lines[:3]] == [False, True, True]


def test_budgets_in_steps_and_in_episodes_are_compared_in_episodes():
    in_steps = [replace(result, unit="steps", solved_at=5 * result.solved_at) for result in row([30])]
    assert skyline_table(in_steps + row([10], "latent")).ratio.tolist() == [3]


def test_intervals_match_the_normal_approximation_and_the_range_of_five_runs():
    samples = np.random.default_rng(1).normal(size=400)
    mean, low, high = mean_with_interval(samples)
    assert (mean - low, high - mean) == pytest.approx([1.96 * samples.std() / 20] * 2, rel=0.1)
    assert median_with_interval(np.array([1, 2, 3, 4, math.inf])) == (3, 1, math.inf)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.tuples(runs, runs), min_size=1, max_size=3))
def test_the_aggregates_follow_their_definitions(tasks):
    ours, theirs = zip(*tasks, strict=True)
    level = [x[: min(map(len, ours))] for x in ours]
    repeated = [np.tile(x, k + 1) for k, x in enumerate(level)]  # more seeds must not weigh more
    for each in (level, repeated):
        assert aggregate.interquartile_mean(each)[0] == pytest.approx(
            stats.trim_mean(np.concatenate(level), 0.25)
        )
    wins = [stats.mannwhitneyu(x, y, alternative="greater").statistic / x.size / y.size for x, y in tasks]
    assert aggregate.probability_of_improvement(ours, theirs)[0] == pytest.approx(np.mean(wins))
    shares, low, high = aggregate.performance_profile(ours, np.array([0, 0.5]))
    assert shares == pytest.approx([np.mean([np.mean(x > level) for x in ours]) for level in (0, 0.5)])
    assert (low <= shares + 1e-9).all() and (shares <= high + 1e-9).all()


def test_the_aggregates_and_their_intervals_match_rliable():
    """The expected values are those that rliable 1.2.0 gave for these ten runs on each of four tasks."""
    rng = np.random.default_rng(0)
    ours, theirs = (
        list((rng.exponential(mean, (10, 4)).round(1) * (rng.random((10, 4)) > 0.2)).T) for mean in (1.0, 0.6)
    )
    profile = [0.75, 0.55, 0.325], [0.6, 0.4, 0.2], [0.875, 0.7, 0.475]
    for found, expected in [
        (aggregate.interquartile_mean(ours), (0.67, 0.4, 0.99)),
        (aggregate.probability_of_improvement(ours, theirs), (0.55875, 0.425, 0.681)),
        (aggregate.performance_profile(ours, np.array([0, 0.5, 1])), profile),
    ]:
        np.testing.assert_allclose(found[0], expected[0])
        np.testing.assert_allclose(found[1:], expected[1:], atol=0.03)  # the resamples differ


def test_the_bootstrap_keeps_runs_within_their_tasks():
    assert aggregate.interquartile_mean([np.zeros(4), np.ones(12)]) == pytest.approx((0.5, 0.5, 0.5))


def test_agents_are_compared_on_the_tasks_that_they_share():
    results = row([20, None, 20, 20]) + row([10] * 4, "latent") + row([10], "latent", horizon=9)
    found = aggregate_table(results).set_index(["score", "agent"])
    assert found.iqm.efficiency.to_dict() == {"decoding": 0.5, "latent": 1} and set(found.tasks) == {1}
    assert improvement_table(results).probability.tolist() == [0, 3 / 8]


def test_runs_with_other_library_versions_are_named():
    results = row([10, 20, 30]) + row([10], "latent")
    assert not tables.odd_versions(results).body
    results[1].versions = results[1].versions | {"numpy": "1.0"}
    assert tables.odd_versions(results).body == [
        ["lock", "5", "decoding", "1", "numpy", "1.0", np.__version__]
    ]


def test_the_regret_curve_ends_with_its_shortest_run():
    points, mean, _, _ = mean_curve(row([10, 40]), "regret")
    assert points.tolist() == [1, 10] and mean[0] == 1


def test_a_plot_against_an_environments_argument():
    results = (
        row([10], noise=0.1) + row([40], noise=0.3) + row([7], task="other") + row([8], noise=0.1, dim=9)
    )
    first, second = sorted(scaling(results, "noise").axes, key=lambda axes: axes.get_title())[::-1]
    assert (first.get_title(), second.get_title()) == ("lock, H=5", "lock dim=9, H=5")
    assert first.lines[0].get_xydata().tolist() == [[0.1, 10], [0.3, 40]]
    with pytest.raises(ValueError, match="did you mean 'noise'"):
        scaling(results, "nosie")


def test_a_plot_against_an_agents_argument_has_other_agents_as_level_lines():
    results = row([10], args={"decoder": "a$"}) + row([40], args={"decoder": "b"}) + row([7], "latent")
    (axes,) = scaling(results, "decoder").axes
    assert [list(line.get_ydata()) for line in axes.lines][:2] == [[10, 40], [7, 7]]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["a$", "b"]


def test_labels_stay_text_in_latex_and_in_vector_figures(tmp_path):
    label = r"[50% & $x_1$] \input{a}"
    assert r"{[}50\% \& \$x\_1\${]} \textbackslash{}input\{a\}" in markup.latex(
        *tables.overview(row([5], label=label))
    )
    for result in row([10, None], label=label) + row([5, 6], "latent"):
        Store(tmp_path).save(result)
    written = {path.name: path for path in write_report(tmp_path)}
    for name in ("curves", "regret", "scaling", "profiles"):
        assert label in ElementTree.parse(written[f"{name}.svg"]).getroot().itertext()
        assert b"/FontFile2" in written[f"{name}.pdf"].read_bytes()  # TrueType, not outlines
    assert {"skyline.tex", "aggregate.tex", "improvement.csv", "table.tex"} <= written.keys()
