import numpy as np
import pytest
from hypothesis import given, strategies as st

from knnframe.search import gower
from knnframe.search.shortlist import gower_shortlist
from tests.search.test_index import SHAPES


@pytest.mark.parametrize("digits", [0, 1, 9])
@pytest.mark.parametrize("gaps", [0, 0.05, 0.5])
def test_shortlisting_changes_no_donor(monkeypatch, digits, gaps):
    rng = np.random.default_rng(digits)
    values = np.vstack([rng.normal(size=(2, 1600)).round(digits), rng.integers(0, 3, (1, 1600))])
    values[rng.random(values.shape) < gaps] = np.nan
    rows, donors, ranges = values[:, :600], values[:, 600:], np.array([7.0, 6.5, np.nan])
    monkeypatch.setattr(gower_shortlist, "_FEWEST_DONORS", 100)
    monkeypatch.setattr(gower_shortlist, "_MOST_COMMON_SHARE", 1)
    groups = list(gower_shortlist.shortlists(rows, donors, ranges, 5))
    assert any(own.size for _, own, _ in groups)
    with np.errstate(all="ignore"):
        quick = gower.nearest_donors(rows, donors, ranges, 5)
        monkeypatch.setattr(gower_shortlist, "_FEWEST_ROWS", 10**9)
        monkeypatch.setattr(gower, "find_duplicates", lambda rows: None)
        assert (quick == gower.nearest_donors(rows, donors, ranges, 5)).all()


@given(
    shape=st.sampled_from(list(SHAPES)),
    numbers=st.integers(0, 5),
    levels=st.sampled_from([1, 3, 40]),
    gaps=st.sampled_from([0, 0.1, 0.6, 0.97]),
    count=st.sampled_from([1, 5, 300]),
    seed=st.integers(0, 1000),
)
def test_the_lower_bound_changes_no_donor(shape, numbers, levels, gaps, count, seed):
    rng = np.random.default_rng(seed)
    values = np.vstack([SHAPES[shape](rng, (330, 5)).T[:numbers], rng.integers(0, levels, 330)])
    ranges = np.ptp(values[:, 30:], axis=1)
    ranges[ranges == 0], ranges[-1], values[-1, 0] = 1, np.nan, -1
    values[rng.random(values.shape) < gaps] = np.nan
    problem = values[:, :30], values[:, 30:], ranges, count
    with np.errstate(all="ignore"), pytest.MonkeyPatch.context() as patch:
        plain = gower.nearest_donors(*problem)
        patch.setattr(gower_shortlist, "_FEWEST_DONORS", 100)
        patch.setattr(gower_shortlist, "_MOST_COMMON_SHARE", -1)
        assert (gower.nearest_donors(*problem) == plain).all()


def test_scattered_gaps_leave_few_donors_to_measure():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((6, 3100)) < 0.2, np.nan, rng.random((6, 3100)))
    with np.errstate(all="ignore"):
        groups = list(gower_shortlist.shortlists(values[:, :100], values[:, 100:], np.ones(6), 5))
    assert sum((own >= 0).sum() + len(rows) * len(common) for rows, own, common in groups) < 30_000
