import polars as pl
import pytest

import knnframe as kf
from knnframe.core.formulas import ROW_NAMES, parse_formula

NAMES = ["a", "y", "b.c", "cap-shape", "w [kg]", "*", "x~`"]
DATA = pl.DataFrame({name: [1] for name in NAMES})


@pytest.mark.parametrize(
    ("formula", "outcome", "predictors"),
    [
        ("y ~ b.c + a + a", "y", ["b.c", "a"]),
        ("y~.", "y", ["a", *NAMES[2:]]),
        ("y ~ b.c +\n . - `*` - (a + `cap-shape`)", "y", ["b.c", "w [kg]", "x~`"]),
        (r"`w [kg]` ~ `*` + `x~\``", "w [kg]", ["*", "x~`"]),
        ("y ~ w [kg]", "y", ["w [kg]"]),
        ("~ a", None, ["a"]),
        ("y ~ 1", "y", []),
    ],
)
def test_formulas(formula, outcome, predictors):
    parsed = parse_formula(formula, DATA)
    assert (parsed.outcome, list(parsed.predictors)) == (outcome, predictors)


@pytest.mark.parametrize("name", [ROW_NAMES, "", "Unnamed: 0"])
def test_the_dot_passes_over_row_names_unless_they_are_named(name):
    data = pl.DataFrame({name: [1], "a": [1], "y": [1]})
    parsed = parse_formula("y ~ .", data)
    assert (parsed.predictors, parsed.left_out) == (("a",), (name,))
    parsed = parse_formula(f"y ~ . + `{name}`", data)
    assert (parsed.predictors, parsed.left_out) == (("a", name), ())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ log(a)", r"step_log\('a'\)"),
        ("y ~ a*b.c", r"a \+ b.c.*step_interact\('a:b.c'\)"),
        ("y ~ a:b.c", r"step_interact\('a:b.c'\)"),
        ("y ~ I(a + 1)", "with_columns"),
        ("y ~ a^2", "with_columns"),
        ("y ~ as.factor(a)", r"pl.col\('a'\).cast\(pl.String\)"),
        ("factor(y) ~ a", r"pl.col\('y'\).cast"),
        ("log(y) ~ a", "outcome beforehand"),
        ("y + a ~ b.c", "one outcome"),
        ("y ~ a + y", "both sides"),
        ("y ~ cap-shape", "`cap-shape`"),
        ("y ~ a - 1", "intercept"),
        ("y ~ a, b.c", "not with commas"),
        ("y ~ a +", "no column after"),
        ("y ~ `a", "never closed"),
        ("y ~ bc", "Did you mean 'b.c'"),
        ("y ~ . - bc", "Did you mean 'b.c'"),
        ("Y ~ a", "Did you mean 'y'"),
        ("y = a", "needs one ~"),
        ("y ~", "needs one ~"),
        (["y", "a"], "must be text"),
    ],
)
def test_mistakes(formula, message):
    with pytest.raises(kf.KnnframeError, match=message):
        parse_formula(formula, DATA)


def test_the_index_that_pandas_wrote_is_left_out_of_the_dot():
    data = pl.DataFrame({"y": [1], "x": [1], "__index_level_0__": [7], "__index_level_1__": [7]})
    assert kf.recipe("y ~ .", data).predictors == ("x",)
