import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from bellwork_sim.testing.simulators import SIMULATORS

# Elaboration makes millions of objects, and the collector would keep walking all of them.
gc.set_threshold(100_000)

settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None)
settings.load_profile("quick")


@pytest.fixture(params=SIMULATORS)
def simulator(request):
    return request.param


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("BELLWORK_DATA"):
        pytest.skip("BELLWORK_DATA does not name the folder of outside data")
    return Path(os.environ["BELLWORK_DATA"]).resolve()
