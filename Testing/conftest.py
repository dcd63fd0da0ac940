import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public multi-rater data."""
    folder = os.environ.get("SEGCONSENSUS_TEST_DATA")
    if not folder:
        pytest.skip("SEGCONSENSUS_TEST_DATA does not name the folder of real test data")
    return Path(folder)


@pytest.fixture(scope="session")
def demo_inputs(tmp_path_factory):
    """A folder with the demo's ct.nrrd, rater1..3.seg.nrrd and algorithm.seg.nrrd. Read only."""
    import SegConsensusLib as sc

    folder = tmp_path_factory.mktemp("demo")
    sc.demo().write(folder)
    return folder
