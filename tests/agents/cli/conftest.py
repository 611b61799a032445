import json
import shlex
import sys

import pytest

from bmdp_agents.cli import main

OWN_PARTS = """
import signal
from bmdp_agents.learners import OracleQ

class Learner(OracleQ):
    pass

class Interrupting(OracleQ):
    stop = signal.SIGINT

    def update(self, episode):
        if self.visits.sum() == 30:
            signal.raise_signal(self.stop)
        super().update(episode)

class Terminating(Interrupting):
    stop = signal.SIGTERM
"""


@pytest.fixture
def bmdp(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_parts.py").write_text(OWN_PARTS)

    def run(line, status=0):
        try:
            code = main(shlex.split(line))
        except SystemExit as stop:
            code = stop.code
        printed = capsys.readouterr()
        assert code == status, printed.err
        return json.loads(printed.out) if "--json" in line and not status else printed

    yield run
    sys.modules.pop("own_parts", None)
