"""The faults that steps could commit, each with its right answer."""

import itertools
import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import knnframe as kf

VERSION_1 = Path(__file__).parents[2] / "saving" / "saved" / "version1"


def rec(**columns):
    return kf.recipe("~ .", pl.DataFrame(columns, strict=False))


def baked(recipe, **columns):
    new = pl.DataFrame(columns, strict=False) if columns else None
    return recipe.prep().bake(new).to_dict(as_series=False)


@pytest.mark.parametrize(
    "steps",
    [[], ["step_dummy"], ["step_unknown"], ["step_impute_mode", "step_dummy"], ["step_other"]],
)
def test_an_unseen_level_is_an_error_that_names_it(steps):
    recipe = rec(g=["a", "b"])
    for step in steps:
        recipe = getattr(recipe, step)("g")
    with pytest.raises(kf.KnnframeError, match=r"'g' has 'c'.*step_novel\('g'\)"):
        baked(recipe, g=["c", None])


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["c", "b"])])
@pytest.mark.parametrize("steps", list(itertools.permutations(["step_novel", "step_unknown"])))
@pytest.mark.parametrize("name", ["g", "^g.*$"])
def test_unseen_and_missing_stay_distinct_in_any_order(steps, dtype, name):
    recipe = rec(**{name: ["a", "b"]})
    for step in steps:
        recipe = getattr(recipe, step)(name)
    new = {name: pl.Series(["c", None, "b"], dtype=dtype)}
    assert baked(recipe, **new) == {name: ["new", "unknown", "b"]}


def test_an_unseen_level_is_harmless_once_pooled_or_removed():
    recipe = rec(g=["a", "a", "a", "b"], x=[1, 2, None, 4])
    new = {"g": ["c"], "x": [None]}
    assert baked(recipe.step_other("g", threshold=0.3), **new)["g"] == ["other"]
    assert baked(recipe.step_impute_mode("g").step_rm("g"), **new) == {"x": [None]}
    assert baked(recipe.step_impute_knn("x").step_novel("g"), **new) == {"g": ["new"], "x": [7 / 3]}


def test_levels_come_from_the_rows_given_to_prep_unless_declared():
    for dtype, levels in [(pl.String, ["a", "B"]), (pl.Enum(["c", "B", "a"]), ["c", "B", "a"])]:
        data = pl.DataFrame({"g": ["B", "a", "c"]}, {"g": dtype})
        assert kf.recipe("~ g", data).prep(data[:2]).bake()["g"].dtype == pl.Enum(levels)


def test_dummy_geometry():
    def distances(**options):
        rows = rec(g=["a", "b", "c"]).step_dummy("g", **options).prep().bake().rows()
        return [math.dist(*pair) for pair in itertools.combinations(rows, 2)]

    assert distances() == [1, 1, math.sqrt(2)]
    assert distances(one_hot=True) == [math.sqrt(2)] * 3
    assert baked(rec(g=["a", "b", "c"]).step_dummy("g"), g=["b"]) == {"g_b": [1], "g_c": [0]}


def test_dummies_of_missing_text_are_missing_with_a_warning():
    with pytest.warns(kf.KnnframeWarning, match="'g' is missing.*step_unknown"):
        assert baked(rec(g=["a", "b", None]).step_dummy("g")) == {"g_b": [0, 1, None]}


@pytest.mark.parametrize("step", ["step_normalize", "step_scale", "step_range"])
def test_a_constant_column_is_not_blown_up(step):
    with pytest.warns(kf.KnnframeWarning, match="'x'.*step_zv"):
        (value,) = baked(getattr(rec(x=[0.1] * 3), step)("x"), x=[0.2])["x"]
    assert 0 < value <= 0.2
    tiny = baked(getattr(rec(x=[1e-20, 2e-20, 3e-20]), step)("x"))["x"]
    assert tiny[2] - tiny[0] == pytest.approx(1 if step == "step_range" else 2)


def test_normalize_divides_truly():
    x = np.random.default_rng(0).normal(size=1000)
    prepared = rec(x=x).step_normalize("x").prep()
    mean, sd = prepared.tidy(1)["value"]
    assert prepared.bake()["x"].to_list() == [(value - mean) / sd for value in x]


@pytest.mark.parametrize("dtype", [pl.UInt8, pl.Float32, pl.Decimal(5, 1)])
def test_every_kind_of_number_is_read_as_float64(dtype):
    x = pl.Series([1, 2, 3]).cast(dtype)
    assert baked(rec(x=x).step_normalize(kf.all_numeric())) == {"x": [-1, 0, 1]}


def test_booleans_count_as_zero_and_one_when_chosen():
    recipe = rec(b=[True, True, False, None])
    assert baked(recipe.step_range("b")) == {"b": [1, 1, 0, None]}
    assert recipe.step_impute_mode("b").prep().bake()["b"].to_list() == [True, True, False, True]
    assert recipe.step_range(kf.all_numeric()).prep().bake()["b"].dtype == pl.Boolean


def test_nan_is_missing():
    recipe = rec(x=[1.0, math.nan, 4.0, None])
    assert baked(recipe.step_impute_median("x")) == {"x": [1, 2.5, 4, 2.5]}
    assert baked(recipe.step_center("x")) == {"x": [-1.5, None, 1.5, None]}
    assert baked(recipe.step_naomit("x")) == {"x": [1, 4]}


def test_knn_imputation_does_not_depend_on_the_batch():
    recipe = rec(a=[0, 1, 10], b=[0, 10, 3], x=[1, 2, 3]).step_impute_knn("x", neighbors=1)
    assert baked(recipe, a=[0], b=[3], x=[None])["x"] == [1]
    assert baked(recipe, a=[0, 1000], b=[3, 0], x=[None, None])["x"][0] == 1


def test_linear_imputation_passes_over_redundant_predictors():
    recipe = rec(a=[1, 2, 3, 4], twice=[2, 4, 6, 8], flat=[5] * 4, x=[3, 5, None, 9])
    assert baked(recipe.step_impute_linear("x"))["x"] == pytest.approx([3, 5, 7, 9])


@pytest.mark.parametrize("step", ["step_impute_knn", "step_impute_linear"])
def test_a_row_with_nothing_to_impute_from_stays_missing(step):
    recipe = getattr(rec(a=[1, 3], x=[2, 2]), step)("x")
    with pytest.warns(kf.KnnframeWarning, match="could not fill 'x'"):
        filled = baked(recipe, a=[None, 2], x=[None, None])["x"]
    assert filled == [None, pytest.approx(2)]


def test_components_of_long_data_match_a_plain_decomposition():
    x = np.random.default_rng(0).normal(size=(100_001, 3)) * [3, 2, 1] + 1
    recipe = rec(a=x[:, 0], b=x[:, 1], c=x[:, 2]).step_pca(kf.all_predictors())
    expected = x @ np.linalg.svd(x, full_matrices=False)[2].T
    np.testing.assert_allclose(abs(recipe.prep().bake().to_numpy()), abs(expected), atol=1e-9)


def test_component_names_are_padded_from_ten_up():
    x = np.random.default_rng(0).normal(size=(11, 20))
    recipe = rec(**{f"x{i}": values for i, values in enumerate(x)})
    assert recipe.step_pca(kf.everything(), num_comp=10).prep().predictors[::9] == ("PC01", "PC10")
    assert recipe.step_pca(kf.everything(), num_comp=0).prep().predictors == recipe.predictors


def test_near_zero_variance_at_the_cut():
    recipe = rec(stays=[0] * 95 + [1] * 5, goes=[0] * 96 + [1] * 4).step_nzv(kf.everything())
    assert recipe.prep().predictors == ("stays",)


IMBALANCED = pl.DataFrame({"x": range(13), "y": ["b"] * 8 + ["a"] * 3 + [None] * 2})


@pytest.mark.parametrize(
    ("step", "options", "sizes"),
    [
        ("step_upsample", {}, (8, 8, 8)),
        ("step_upsample", {"over_ratio": 0.6}, (4, 8, 4)),
        ("step_downsample", {}, (3, 3, 2)),
        ("step_downsample", {"under_ratio": 2}, (3, 6, 2)),
    ],
)
def test_resampling_balances_training_rows_only(step, options, sizes):
    prepared = getattr(kf.recipe("y ~ x", IMBALANCED), step)("y", **options).prep()
    assert prepared.bake()["y"].to_list() == ["a"] * sizes[0] + ["b"] * sizes[1] + [None] * sizes[2]
    assert prepared.bake().equals(IMBALANCED[prepared.training_rows])
    assert prepared.bake(IMBALANCED).equals(IMBALANCED)


def test_resampling_draws_its_seed_when_added_and_nothing_later():
    data = IMBALANCED[:11]
    kf.set_seed(3)
    prepared = kf.recipe("y ~ x", data).step_downsample("y").prep()
    after = kf.runif(1)
    kf.set_seed(3)
    seed = int(kf.sample(100_000, 1)[0]) + 1
    kf.recipe("y ~ x", data).step_rm("x")
    assert kf.runif(1) == after
    assert list(prepared.training_rows) == [8, 9, 10, *kf.sample(8, 3, prob=[1] * 8, seed=seed)]


def test_resampling_takes_the_rows_of_themis():
    recipe = kf.recipe("y ~ x", pl.DataFrame({"x": range(1, 16), "y": list("aaaaaaaabbbbccc")}))
    kf.set_seed(1)
    down = recipe.step_downsample("y")
    assert down.steps[0].id == "downsample_MaH8w"
    assert baked(down)["x"] == [2, 7, 4, 10, 9, 11, 13, 14, 15]
    assert baked(recipe.step_downsample("y", seed=42))["x"] == [1, 8, 3, 9, 11, 12, 13, 14, 15]
    kf.set_seed(1)
    added = [10, 12, 10, 10, 12, 10, 10, 9, 13, 14, 14, 15, 15, 15, 14, 14]
    assert baked(recipe.step_upsample("y"))["x"] == [*range(1, 9), *added]


def test_resampling_from_a_version_1_file_keeps_its_own_rows():
    recipe = kf.load(VERSION_1 / "numpy.knn").extract_recipe()
    [step] = [step for step in recipe.steps if step.name == "step_upsample"]
    classes = pl.Series("sex", ["female"] * 3)
    expected = kf.sample(3, step.learned.target, replace=True, seed=step.learned.seed)
    assert step.learned.rows({"sex": classes}, 3).tolist() == expected.tolist()


@pytest.mark.parametrize("step", ["step_zv", "step_nzv"])
def test_a_filter_keeps_an_array_that_varies_and_a_lopsided_outcome(step):
    arrays = {"varies": np.arange(100.0).reshape(50, 2), "flat": np.ones((50, 2))}
    recipe = kf.recipe("y ~ .", pl.DataFrame({**arrays, "y": ["a"] * 49 + ["b"]}))
    assert getattr(recipe, step)(kf.everything()).prep().bake().columns == ["varies", "y"]


def test_integer_codes_are_listed_and_only_seen_truth_values_have_one():
    recipe = rec(g=["b", "a"], flag=[True, True]).step_integer("g", "flag")
    assert baked(recipe, g=["a", "z"], flag=[True, False]) == {"g": [1, 0], "flag": [1, 0]}
    key = recipe.prep().tidy(1)["value"][0].to_list()
    assert key == [{"value": "a", "integer": 1}, {"value": "b", "integer": 2}]


def test_the_degree_of_a_polynomial_is_tuned():
    x = np.linspace(-2, 2, 40)
    data = pl.DataFrame({"x": x, "y": x**3})
    model = kf.workflow(kf.recipe("y ~ x", data).step_poly("x", degree=kf.tune()), kf.linear_reg())
    results = model.tune_grid(kf.vfold_cv(data, 4, seed=1))
    assert results.select_best(metric="rmse")["degree"].item() == 3


def test_dates_polynomials_and_codes_are_saved(tmp_path):
    data = (
        kf.datasets.penguins()
        .drop_nulls()
        .with_columns(day=pl.date("year", pl.col("flipper_len") % 12 + 1, 1))
    )
    recipe = (
        kf.recipe("sex ~ day + bill_len + island", data)
        .step_date("day", features=["dow", "decimal"], keep_original_cols=False)
        .step_integer("island", "day_dow")
        .step_poly("bill_len")
        .step_normalize(kf.all_predictors())
    )
    fitted = kf.workflow(recipe, kf.knn_spec(5)).fit(data)
    fitted.save(tmp_path / "model.knn")
    loaded = kf.load(tmp_path / "model.knn")
    assert loaded.predict(data, type="prob").equals(fitted.predict(data, type="prob"))
    assert repr(loaded) == repr(fitted)


def test_an_absent_class_does_not_empty_the_others():
    data = IMBALANCED[:11].cast({"y": pl.Enum(["a", "absent", "b"])})
    assert kf.recipe("y ~ x", data).step_downsample("y").prep().bake().height == 6


@pytest.mark.parametrize(("step", "rows"), [("step_naomit", 11), ("step_upsample", 24)])
def test_skip_false_reaches_bake_but_never_prediction(step, rows):
    prepared = getattr(kf.recipe("y ~ x", IMBALANCED), step)("y", skip=False).prep()
    assert prepared.bake(IMBALANCED).height == rows
    assert prepared.bake_predictors(IMBALANCED[["x"]]).equals(IMBALANCED[["x"]])
    with pytest.raises(kf.KnnframeError, match="no column 'y'"):
        prepared.bake(IMBALANCED[["x"]])


def test_scale():
    data = pl.DataFrame({"x": [1, 2, 3], "g": list("abc"), "flat": [4, 4, 4]})
    with pytest.warns(kf.KnnframeWarning, match="'flat'"):
        assert kf.scale(data.lazy()).rows() == [(-1, "a", 0), (0, "b", 0), (1, "c", 0)]
    assert kf.scale(data[:0], "x").schema["x"] == pl.Float64


WIDE = {f"x{i}": [1.0, 2.0] for i in range(200)}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: rec(x=[0, 1]).step_log("x").step_normalize("x"), r"step_log.*'x' has 1 value"),
        (lambda: rec(x=[1, 2]).step_log("x", base=1), "`base` cannot be 1"),
        (lambda: rec(x=[1, 2]).step_log("x", offset=1, signed=True), "not both"),
        (lambda: rec(x=[1, math.inf]).step_range("x"), "'x' has 1 infinite"),
        (lambda: rec(x=[1, math.inf]).step_impute_mean("x"), "'x' has 1 infinite"),
        (lambda: rec(x=[1e308, -1e308]).step_range("x"), "'x' gives numbers too large"),
        (lambda: rec(a=[1e200], b=[1e200]).step_interact("a:b"), "'a_x_b' gives numbers too"),
        (lambda: rec(x=[1, 2]).step_range("x", min=1, max=1), "`min`.*below"),
        (lambda: rec(x=[math.nan]).step_normalize("x"), "'x' has no values"),
        (lambda: rec(x=[1, None]).step_pca("x"), "'x' has 1 missing.*step_impute_mean"),
        (lambda: rec(x=["1", "2"]).step_normalize("x"), "'x' is text"),
        (lambda: rec(x=[1, 2]).step_dummy("x"), r"'x' has type Int64.*cast\(pl.String\)"),
        (lambda: rec(g=["a", "b"], g_b=[1, 2]).step_dummy("g"), "named 'g_b'"),
        (lambda: rec(x=[1, 2], PC1=[1, 2]).step_pca("x"), "named 'PC1'"),
        (lambda: rec(g=["new"]).step_novel("g"), "already has.*`new_level`"),
        (lambda: rec(g=list(map(str, range(10_002)))).step_dummy("g"), "'g'.*10,001 columns"),
        (lambda: rec(**WIDE).step_interact("(.)^200"), "the limit is 10,000"),
        (lambda: rec(g=["a"], x=[1]).step_interact("g:x"), "'g' is text.*step_dummy"),
        (lambda: rec(a=[1], b=[1]).step_interact("a + b"), "columns to multiply"),
        (lambda: rec(a=[1], b=[1]).step_interact("a:log(b)"), r"log\(b\) is not a selector"),
        (lambda: rec(a=[1], b=[1]).step_interact("a:"), "column is missing"),
        (lambda: rec(x=[1, None]).step_impute_knn("x"), "no other column"),
        (lambda: rec(a=[1, None], x=[None, 1]).step_impute_linear("x"), "No training row"),
        (lambda: rec(a=[1], b=[1]).step_interact("a", terms="a:b"), "formula once"),
        (lambda: rec(x=[1, 2, 2]).step_poly("x"), "2 distinct values.*needs 3"),
        (lambda: rec(x=[1e200, 0, -1e200]).step_poly("x"), "too large"),
        (lambda: rec(x=[1]).step_poly("x", options={"simple": True}), "`options` can only"),
        (lambda: rec(y=[0.5, 1]).step_upsample("y"), "not classes"),
        (lambda: rec(y=["a", "b"]).step_upsample("y", over_ratio=9e8), "Lower `over_ratio`"),
        (lambda: rec(y=["a", "b"]).step_downsample("y", under_ratio=0.1), "leaves no rows"),
        (lambda: kf.scale(pl.DataFrame({"x": [1]}), kf.all_predictors()), "only in a recipe"),
        (
            lambda: kf.recipe("y ~ x", IMBALANCED).step_impute_knn("x", impute_with="y"),
            "include the outcome 'y'",
        ),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(kf.KnnframeError, match=message):
        mistake().prep()
