import numpy as np
import pytest
from hypothesis import given, strategies as st

from knnframe.search import gower
from tests.search.test_index import SHAPES


def assert_shortlisting_changes_no_donor(*problem):
    with np.errstate(all="ignore"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(gower, "_DONORS_TO_REPAY_AN_INDEX", 1)
        patch.setattr(gower, "_ROWS_TO_REPAY_AN_INDEX", 1)
        patch.setattr(gower, "_ROWS_PER_SHORTLIST", 1)  # so that no row gains from another's list
        shortlisted = gower.nearest_donors(*problem)
        patch.setattr(gower, "_ROWS_TO_REPAY_AN_INDEX", 10**9)
        patch.setattr(gower, "find_duplicates", lambda rows: None)
        assert (shortlisted == gower.nearest_donors(*problem)).all()


@pytest.mark.parametrize("digits", [0, 1, 9])
@pytest.mark.parametrize("missing", [0, 0.05, 0.5])
def test_shortlisting_changes_no_donor_among_copies_and_ties(digits, missing):
    rng = np.random.default_rng(digits)
    values = np.vstack([rng.normal(size=(2, 1600)).round(digits), rng.integers(0, 3, (1, 1600))])
    values[rng.random(values.shape) < missing] = np.nan
    ranges = np.array([7.0, 6.5, np.nan])
    assert_shortlisting_changes_no_donor(values[:, :600], values[:, 600:], ranges, 5)


@given(
    shape=st.sampled_from(list(SHAPES)),
    numbers=st.integers(0, 5),
    levels=st.sampled_from([1, 3, 40]),
    missing=st.sampled_from([0, 0.1, 0.6, 0.97]),
    count=st.sampled_from([1, 5, 300]),
    seed=st.integers(0, 1000),
)
def test_shortlisting_changes_no_donor_on_any_numbers(shape, numbers, levels, missing, count, seed):
    rng = np.random.default_rng(seed)
    values = np.vstack([SHAPES[shape](rng, (330, 5)).T[:numbers], rng.integers(0, levels, 330)])
    ranges = np.ptp(values[:, 30:], axis=1)
    ranges[ranges == 0], ranges[-1], values[-1, 0] = 1, np.nan, -1
    values[rng.random(values.shape) < missing] = np.nan
    assert_shortlisting_changes_no_donor(values[:, :30], values[:, 30:], ranges, count)


def test_differences_that_gowers_sums_round_away_are_ties():
    donors = np.append(1.0, np.arange(50) * 1e-19)[None]
    assert_shortlisting_changes_no_donor(np.zeros((1, 1)), donors, np.ones(1), 3)


def test_a_long_table_with_few_missing_values_leaves_few_donors_to_measure():
    rng = np.random.default_rng(0)
    values = rng.random((4, 10_100))
    values[0, 100::100] = np.nan
    groups = gower._shortlists(values[:, :100], values[:, 100:], np.ones(4), 5)
    assert sum(len(rows) * len(listed) for rows, listed in groups) < 0.05 * 100 * 10_000
