import gc
import signal

import pytest


@pytest.fixture(autouse=True)
def _hear_ctrl_c():
    """A background job starts out ignoring it. No test may leave a handler of its own behind."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.fixture(autouse=True)
def _spare_the_collector():
    """Each benchmark run ends in a full collection, which takes long if it visits torch's objects too."""
    gc.collect()
    gc.freeze()
