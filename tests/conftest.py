import gc

import pytest


@pytest.fixture(autouse=True)
def _spare_the_collector():
    """Each benchmark run ends in a full collection, which takes long if it visits torch's objects too."""
    gc.collect()
    gc.freeze()
