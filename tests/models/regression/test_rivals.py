"""Linear regression, logistic regression and the null model."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.models.outcome import Outcome, outcome_levels
from knnframe.recipes.treatment_coding import TreatmentCoding
from tests.r import reference

R = reference("rivals")
SPECS = {"linear": kf.linear_reg(), "logistic": kf.logistic_reg()}
CASES = [(family, case) for family in SPECS for case in R[family]]


def train(spec, data, outcome, predictors):
    levels = outcome_levels(data[outcome], spec.mode)
    chosen = data[predictors] if predictors else pl.DataFrame(height=data.height)
    return spec.train(chosen, Outcome.of(data[outcome], levels))


def assert_close(ours, theirs):
    ours, theirs = np.array(ours, dtype=float), np.array(theirs, dtype=float)
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-300)


@pytest.fixture(scope="module")
def data(penguins):
    return penguins.with_columns(
        late=pl.col("year") > 2007, bill_sum=pl.col("bill_len") + pl.col("bill_dep"), constant=3
    )


@pytest.mark.parametrize(("family", "case"), CASES)
def test_fits_match_r(data, family, case):
    expected = R[family][case]
    data = data.head(expected["rows"])
    model = train(SPECS[family], data, expected["outcome"], expected["predictors"])
    tidy, glance = model.tidy(), model.glance()
    assert (tidy.columns, glance.columns) == (list(expected["tidy"]), list(expected["glance"]))
    assert tidy["term"].to_list() == expected["tidy"]["term"]
    for name in tidy.columns[1:]:
        assert_close(tidy[name], expected["tidy"][name])
    figures = glance.to_numpy().T  # JSON has no infinity
    assert_close(np.where(np.isinf(figures), np.nan, figures), list(expected["glance"].values()))
    for level, limits in zip((0.95, 0.8), expected["limits"], strict=True):
        table = model.tidy(conf_int=True, conf_level=level)
        assert_close(table.select("conf.low", "conf.high"), limits)
    answers = model.predict(data[np.minimum(R["shown"], data.height - 1)])
    ours = answers.estimate if family == "linear" else answers.probabilities[0]
    assert_close(ours, list(expected["predictions"].values()))


def test_odds_ratios_match_r(data):
    model = train(kf.logistic_reg(), data, "sex", ["bill_len", "bill_dep"])
    table = model.tidy(exponentiate=True, conf_int=True)
    assert table.columns == list(R["odds"])
    assert_close(table.drop("term").to_numpy().T, list(R["odds"].values())[1:])


def test_null_model_matches_r(data):
    answers = train(kf.null_model(), data, "species", ["bill_len"]).predict(data.head(2))
    assert (R["null"]["class"], answers.estimate.tolist()) == ("Adelie", [[0, 0]])
    assert_close(answers.probabilities[0, :, 1], R["null"]["shares"])
    answers = train(kf.null_model(), data, "body_mass", []).predict(data.head(1))
    assert answers.estimate.item() == R["null"]["mean"]


def test_an_even_split_goes_to_the_first_level_for_null_and_the_second_for_logistic():
    data = pl.DataFrame({"y": ["b", "a"]})
    assert train(kf.null_model(), data, "y", []).predict(data).estimate.tolist() == [[0, 0]]
    model = train(kf.logistic_reg(), data, "y", [])
    assert model.solution.coefficients == pytest.approx([0])
    exactly_even = replace(model, solution=replace(model.solution, coefficients=np.zeros(1)))
    assert exactly_even.predict(data).estimate.tolist() == [[1, 1]]


@pytest.mark.parametrize(("family", "outcome"), [("linear", "body_mass"), ("logistic", "sex")])
def test_a_row_gets_the_same_bits_alone_and_after_pickling(data, family, outcome):
    model = train(SPECS[family], data, outcome, ["island", "bill_len", "bill_dep", "flipper_len"])
    copy = pickle.loads(pickle.dumps(model))
    field = "estimate" if family == "linear" else "probabilities"
    batch = getattr(model.predict(data), field)
    for rows in (slice(0, 0), slice(7, 8), slice(100, 117)):
        assert np.array_equal(getattr(copy.predict(data[rows]), field), batch[..., rows])


def test_separation_warns_and_still_classifies():
    data = pl.DataFrame({"x": range(1, 7), "y": list("aaabbb")})
    with pytest.warns(kf.KnnframeWarning, match="separate the classes of 'y'"):
        model = train(kf.logistic_reg(), data, "y", ["x"])
    assert model.predict(data).estimate.tolist() == [[0, 0, 0, 1, 1, 1]]
    assert model.tidy(conf_int=True)["estimate"].to_list() == pytest.approx([-165.3, 47.2], 0.01)


def test_logistic_needs_two_classes(data):
    with pytest.raises(kf.KnnframeError, match="have 3: 'Adelie'.*knn_spec"):
        train(kf.logistic_reg(), data, "species", ["bill_len"])
    with pytest.raises(kf.KnnframeError, match="have 1: 'male'"):
        train(kf.logistic_reg(), data.filter(sex="male"), "sex", ["bill_len"])


def test_a_level_that_no_row_has_gets_probability_zero(data):
    declared = data.with_columns(pl.col("sex").cast(pl.Enum(["female", "unknown", "male"])))
    three = train(kf.logistic_reg(), declared, "sex", ["bill_len"]).predict(data)
    two = train(kf.logistic_reg(), data, "sex", ["bill_len"]).predict(data)
    assert np.array_equal(three.probabilities, np.insert(two.probabilities, 1, 0, axis=1))
    assert np.array_equal(three.estimate, 2 * two.estimate)


def test_new_rows_that_break_a_collinearity_are_doubted(data):
    model = train(kf.linear_reg(), data, "body_mass", ["bill_len", "bill_dep", "bill_sum"])
    with pytest.warns(kf.KnnframeWarning, match="no coefficient for 'bill_sum'"):
        model.predict(data.with_columns(bill_sum=1.0))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_change_only_the_slope(unit):
    data = pl.DataFrame({"x": np.array([1, 2, 3]) * unit, "y": [3.5, 5.5, 7.5]})
    assert_close(train(kf.linear_reg(), data, "y", ["x"]).tidy()["estimate"], [1.5, 2 / unit])


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["unused", "a", "b"])])
def test_names_are_literal_and_unused_levels_get_no_term(dtype):
    data = pl.DataFrame({"^a.*$": pl.Series(list("aabb"), dtype=dtype), "y": [1.0, 2, 4, 5]})
    model = train(kf.linear_reg(), data, "y", ["^a.*$"])
    assert model.tidy()["term"].to_list() == ["(Intercept)", "^a.*$b"]
    assert_close(model.predict(data).estimate, [[1.5, 1.5, 4.5, 4.5]])
    with pytest.raises(kf.KnnframeError, match="has 'c'"):
        model.predict(pl.DataFrame({"^a.*$": ["c"]}))


def test_a_formula_gives_r_terms(data):
    expected = R["logistic"]["text"]
    tidy = kf.fit(kf.logistic_reg(), "sex ~ " + " + ".join(expected["predictors"]), data).tidy()
    assert tidy["term"].to_list() == expected["tidy"]["term"]
    assert_close(tidy["estimate"], expected["tidy"]["estimate"])


def test_coding_follows_r():
    data = pl.DataFrame({"*": ["b", "a", "c"], "flag": [True, False, True], "x": [1, 2, 3]})
    coding = TreatmentCoding.learn(data)
    assert coding.names == ("*b", "*c", "flagTRUE", "x")
    assert coding.sources == ("*", "*", "flag", "x")
    assert coding.matrix(data).tolist() == [[1, 0, 1, 1], [0, 0, 0, 2], [0, 1, 1, 3]]
    with pytest.raises(kf.KnnframeError, match="has 'c'.*step_novel"):
        TreatmentCoding.learn(data.head(2)).matrix(data)
    with pytest.raises(kf.KnnframeError, match="missing in 3 rows"):
        coding.matrix(data.with_columns(x=float("nan")))
    with pytest.raises(kf.KnnframeError, match="'id'.*the limit is"):
        TreatmentCoding.learn(pl.DataFrame({"id": map(str, range(10_002))}))


def test_a_fit_lists_its_coefficients():
    data = pl.DataFrame({"x": [0, 1, 2, 3], "twice": [0, 2, 4, 6], "y": [1.5, -0.5, -2.5, -4.5]})
    assert train(kf.linear_reg(), data, "y", ["x", "twice"]).details() == [
        "Coefficients:",
        "  (Intercept)        1.5",
        "  x                   -2",
        "  twice        collinear",
    ]


def test_a_long_list_of_coefficients_is_cut_short():
    data = pl.DataFrame(np.random.default_rng(1).normal(size=(60, 41)))
    lines = train(kf.linear_reg(), data, "column_0", data.columns[1:]).details()
    assert (len(lines), lines[-1]) == (32, "  and 11 more; tidy() lists them all")
