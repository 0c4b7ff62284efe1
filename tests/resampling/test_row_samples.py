import numpy as np
import polars as pl
import pytest

import knnframe as kf
from tests.r import reference

ROW = np.arange(23)
DATA = pl.DataFrame(
    {"row": ROW, "g": [["b", "a", None, "b"][i % 4] for i in ROW], "h": ROW % 2, "w": ROW % 3 + 1}
)


@pytest.mark.parametrize("case", reference("stream")["slices"])
def test_rows_and_stream_state_are_dplyrs(case):
    kf.set_seed(case["seed"])
    assert kf.slice_sample(DATA, **case["args"])["row"].to_list() == case["rows"]
    assert kf.runif(1)[0] == case["after"]


def test_one_row_is_the_default_and_no_rows_give_none():
    assert kf.slice_sample(DATA, seed=1).height == 1
    assert kf.slice_sample(DATA.clear(), n=3, replace=True).equals(DATA.clear())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 1, "prop": 0.5}, "not both"),
        ({"n": 0.5}, "`n` must be a whole number"),
        ({"by": "gg"}, "Did you mean 'g'"),
        ({"n": 20, "weight_by": "h"}, "11 rows a weight above 0"),
        ({"weight_by": "g"}, "as numbers"),
        ({"n": 10**12, "replace": True}, "the limit is"),
    ],
)
def test_mistakes_get_a_plain_message(arguments, message):
    with pytest.raises(kf.KnnframeError, match=message):
        kf.slice_sample(DATA, **arguments)
