import pickle

import polars as pl
import polars.selectors as cs
import pytest

import knnframe as kf
from knnframe.core.selectors import as_selector

TABLE = pl.DataFrame(
    {"Ab": [1], "a.c": [1.0], "*": ["t"], "-n": [True], "id": ["i"], "y": [2]}
).to_dict()
ROLES = dict.fromkeys(TABLE, "predictor") | {"id": "id", "y": "outcome"}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (kf.everything(), list(TABLE)),
        (kf.all_predictors(), ["Ab", "a.c", "*", "-n"]),
        (kf.all_numeric_predictors(), ["Ab", "a.c"]),
        (kf.all_nominal_predictors(), ["*"]),
        (kf.all_outcomes(), ["y"]),
        (kf.all_numeric(), ["Ab", "a.c", "y"]),
        (kf.all_nominal(), ["*", "id"]),
        (kf.starts_with("a"), ["Ab", "a.c"]),
        (kf.starts_with("a", ignore_case=False), ["a.c"]),
        (kf.ends_with(["D", "b"]), ["id", "Ab"]),
        (kf.contains("."), ["a.c"]),
        (kf.matches("^A.$"), ["Ab"]),
        (["y", ("*", "-n"), "y"], ["y", "*", "-n"]),
        ([kf.all_numeric(), -kf.all_outcomes()], ["Ab", "a.c"]),
        ([kf.all_numeric(), "-Ab"], ["a.c", "y"]),
        ([-kf.all_predictors(), "-y"], ["id"]),
        (kf.all_numeric() - ["Ab", "y"], ["a.c"]),
        (kf.all_numeric() & ~kf.starts_with("a"), ["y"]),
        ("y" | kf.all_nominal(), ["y", "*", "id"]),
        (["y", "Ab"] - kf.all_outcomes(), ["Ab"]),
        (kf.all_predictors() & cs.numeric(), ["Ab", "a.c"]),
        ([cs.string(), pl.col("y")], ["*", "id", "y"]),
    ],
)
def test_selection(columns, expected):
    selector = pickle.loads(pickle.dumps(as_selector(columns)))
    assert selector.resolve(TABLE, ROLES) == expected


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: "ab", "Did you mean 'Ab'"),
        (lambda: kf.everything() - "ab", "Did you mean 'Ab'"),
        (lambda: "all_predictors()", r"kf.all_predictors\(\)"),
        (lambda: 1, "by name"),
        (lambda: cs.numeric() - pl.col("y"), "computes values"),
        (lambda: cs.by_name("absent"), "absent"),
        (lambda: kf.matches("("), "not a regular expression"),
        (lambda: kf.starts_with(1), "must be text"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(kf.KnnframeError, match=message):
        as_selector(mistake()).resolve(TABLE, ROLES)
