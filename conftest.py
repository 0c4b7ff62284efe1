"""Settings shared by the tests and the docstrings' examples."""

import polars as pl
import pytest
from hypothesis import HealthCheck, settings

import knnframe as kf

collect_ignore = ["tests/typing/every_verb.py", "tests/typing/mistakes.py"]  # scripts, not tests

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _example_namespace(doctest_namespace):
    doctest_namespace.update(kf=kf, pl=pl)


@pytest.fixture(scope="session")
def penguins():
    """The 333 complete rows."""
    return kf.datasets.penguins().drop_nulls()


@pytest.fixture(scope="session")
def iris():
    return kf.datasets.iris()


@pytest.fixture(scope="session")
def kelp():
    return kf.datasets.kelp()
