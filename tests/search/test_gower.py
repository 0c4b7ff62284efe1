import numpy as np
import pytest

from knnframe.search import gower
from knnframe.search.shortlist import gower_shortlist


@pytest.mark.parametrize("digits", [0, 1, 9])
@pytest.mark.parametrize("gaps", [0, 0.05, 0.5])
def test_shortlisting_changes_no_donor(monkeypatch, digits, gaps):
    rng = np.random.default_rng(digits)
    values = np.vstack([rng.normal(size=(2, 1600)).round(digits), rng.integers(0, 3, (1, 1600))])
    values[rng.random(values.shape) < gaps] = np.nan
    rows, donors, ranges = values[:, :600], values[:, 600:], np.array([7.0, 6.5, np.nan])
    monkeypatch.setattr(gower_shortlist, "_FEWEST_DONORS", 100)
    groups = list(gower_shortlist.shortlists(rows, donors, ranges, 5))
    assert len(groups) > 1
    with np.errstate(all="ignore"):
        quick = gower.nearest_donors(rows, donors, ranges, 5)
        monkeypatch.setattr(gower_shortlist, "_FEWEST_ROWS", 10**9)
        monkeypatch.setattr(gower, "find_duplicates", lambda rows: None)
        assert (quick == gower.nearest_donors(rows, donors, ranges, 5)).all()
