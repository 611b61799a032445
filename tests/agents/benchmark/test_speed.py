import json
import sys

import pytest

from bmdp_agents.benchmark import speed


def test_the_long_run_is_ten_times_the_short_one(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["speed", "long-run", "--episodes", "2", "--json"])
    speed.main()
    figures = json.loads(capsys.readouterr().out)["long-run"]
    short, long = (figures[f"CPU ms an episode, {n} episodes"] for n in (2, 20))
    assert figures["CPU ms an episode, ratio"] == pytest.approx(long / short)
