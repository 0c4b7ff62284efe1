"""Advice and checks on rows that are unlike the training rows, and their novelty."""

import pickle
import tracemalloc
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import knnframe as kf
from knnframe.pipeline.new_data import TrainingProfile


def loans(rows, seed, start=0):
    random, number = np.random.default_rng(seed), np.arange(start, start + rows)
    income = pl.Series(random.lognormal(10, 0.5, rows))
    return pl.DataFrame(
        {
            "rate": random.uniform(5, 25, rows),
            "income": income.scatter(np.flatnonzero(random.random(rows) < 0.1), None),
            "^home.*$": random.choice(["own", "rent", "other"], rows),
            "year": 2015 + number // 100,
            "visit": number // 4,
            "opened": [date(2020, 1, 1) + timedelta(int(day)) for day in number],
            "y": random.normal(size=rows),
        }
    )


@pytest.fixture(scope="module")
def fitted():
    data = loans(600, 1)
    recipe = (
        kf.recipe("y ~ .", data)
        .step_date("opened", features="dow", keep_original_cols=False)
        .step_impute_median(kf.all_numeric_predictors())
        .step_normalize(kf.all_numeric_predictors())
        .step_novel(kf.all_nominal_predictors())
        .step_unknown(kf.all_nominal_predictors())
        .step_dummy(kf.all_nominal_predictors())
    )
    return kf.workflow(recipe, kf.knn_spec()).fit(data)


LATER = loans(120, 2, start=600)
FAULTS = [
    (pl.col("rate") / 100, "rate", "range", "'rate' is outside the training range .* in 100%"),
    (pl.col("rate") * 100, "rate", "range", "'rate' is outside"),
    (pl.col("rate").replace(LATER[7, "rate"], 999), "rate", "range", "'rate' is 999, far outside"),
    (pl.lit(None).alias("income"), "income", "missing", "'income' is missing in 100%"),
    (pl.col("rate") * np.nan, "rate", "missing", "'rate' is missing in 100%"),
    (pl.nth(2) + "ed", "^home.*$", "new_level", "is new in 100% .* such as '[a-z]+ed'"),
]


def flags(fitted, rows):
    return fitted.check_new_data(rows).filter("flagged").select("terms", "check").rows()


@pytest.mark.parametrize(("change", "name", "check", "words"), FAULTS)
def test_a_spoilt_column_is_named(fitted, change, name, check, words):
    rows = LATER.with_columns(change)
    assert flags(fitted, rows)[0] == (name, check)
    for verb in (fitted.predict, fitted.augment):
        with pytest.warns(kf.KnnframeWarning, match=words):
            assert verb(rows).height == rows.height


def test_a_lazy_frame_is_advised_once_at_its_first_odd_batch(fitted, monkeypatch):
    monkeypatch.setattr("knnframe.workflows.lazy.ROWS_PER_BATCH", 120)
    spoilt = LATER.with_columns(pl.col("rate") / 100)
    scored = fitted.augment(pl.concat([LATER, spoilt, spoilt.with_columns(rate=99.0)]).lazy())
    with pytest.warns(kf.KnnframeWarning, match="'rate' is outside") as caught:
        scored.collect()
    assert len(caught) == 1


def test_one_row_with_another_spelling_of_a_level_is_named(fitted):
    rows = LATER.with_columns(LATER["^home.*$"].alias("").scatter(7, "RENT.").alias("^home.*$"))
    assert flags(fitted, rows) == [("^home.*$", "new_level")]
    with pytest.warns(kf.KnnframeWarning, match="'RENT.', which the training rows spell 'rent'"):
        fitted.predict(rows)


def test_baked_rows_are_noticed(iris):
    recipe = kf.recipe("Species ~ .", iris).step_normalize(kf.all_numeric_predictors())
    fitted = kf.workflow(recipe, kf.knn_spec()).fit(iris)
    with pytest.warns(kf.KnnframeWarning, match=r"'Sepal.Length'.*'Petal.Width'.*bake"):
        fitted.predict(fitted.extract_recipe().bake(iris))


def test_baked_rows_are_noticed_when_they_stay_in_the_training_range():
    pixels = np.random.default_rng(1).integers(0, 17, (300, 3))
    data = pl.DataFrame(pixels, list("abc")).with_columns(y=kf.rnorm(300, seed=1))
    recipe = kf.recipe("y ~ .", data).step_range(kf.all_predictors())
    fitted = kf.workflow(recipe, kf.knn_spec()).fit(data)
    with pytest.warns(kf.KnnframeWarning, match="'a' seems to be scaled already"):
        fitted.predict(fitted.extract_recipe().bake(data.head(20)))
    fitted.predict(data.sort("a", "b", "c").head(20))


def test_time_passing_and_a_corner_of_the_data_get_no_advice(fitted):
    assert flags(fitted, LATER) == []
    for name in ("rate", "income"):
        for size in (1, 12, 40):
            fitted.predict(LATER.sort(name).head(size))
    assert flags(fitted, LATER.sort("rate").head(40)) == [("rate", "shift")]


def test_a_change_of_spread_alone_is_a_shift(fitted):
    assert flags(fitted, LATER.with_columns(rate=12 + pl.col("rate") / 5)) == [("rate", "shift")]


def test_the_table_has_shares_and_means():
    fitted = kf.null_model().fit("y ~ .", {"x": [1, 2, 6], "c": ["a", "a", "b"], "y": [1.5, 2, 4]})
    new = pl.DataFrame({"x": [0, 4, None, 5], "c": ["a", "z", "z", "b"]})
    assert kf.check_new_data(fitted, new).rows() == [
        ("x", "missing", 0, 0.25, False),
        ("x", "range", 0.5, 1 / 3, False),
        ("x", "shift", 3, 3, False),
        ("c", "missing", 0, 0, False),
        ("c", "new_level", 1 / 3, 0.5, False),
    ]
    assert fitted.check_new_data(new.clear())["new"].null_count() == 5


def test_a_column_that_is_only_removed_gets_no_advice():
    data = loans(100, 3).select("rate", "income", "y")
    fitted = kf.workflow(kf.recipe("y ~ .", data).step_rm("income"), kf.knn_spec()).fit(data)
    assert fitted.predict(data.with_columns(income=-1)).height == 100


@pytest.mark.parametrize("dtype", [pl.Int8, pl.Int128, pl.Float32, pl.Decimal(9, 2)])
def test_every_type_of_number_is_checked(dtype):
    data = pl.DataFrame({"x": pl.Series(range(10)).cast(dtype), "y": np.arange(10) / 3})
    fitted = kf.knn_spec().fit("y ~ x", pl.concat([data] * 3))
    assert fitted.predict(data).height == 10
    with pytest.warns(kf.KnnframeWarning, match="'x' is 120, far outside"):
        fitted.predict({"x": pl.Series([120]).cast(dtype)})


def test_rescaled_embeddings_are_noticed():
    random = np.random.default_rng(1)
    fitted = kf.knn_spec().fit("y ~ e", {"e": random.normal(size=(80, 9)), "y": random.random(80)})
    new = pl.DataFrame({"e": random.normal(size=(30, 9)) * 50})
    with pytest.warns(kf.KnnframeWarning, match="'e' is outside"):
        fitted.predict(new)
    assert fitted.predict(new, type="novelty").unique().rows() == [(1, "e")]


@pytest.mark.parametrize("version", ["version1", "version2"])
def test_old_files_get_the_checks(version):
    fitted = kf.load(min((Path(__file__).parents[1] / "saving/saved" / version).glob("*.knn")))
    assert flags(fitted, fitted.training) == []
    assert fitted.predict(fitted.training, type="novelty")[".novelty"].mean() < 0.5


def test_novelty_is_the_rank_of_the_mean_distance_to_five_neighbours():
    random = np.random.default_rng(1)
    old, new = random.normal(size=(60, 2)) * [1, 900], random.normal(size=(20, 2)) * [2, 900]
    fitted = kf.null_model().fit("y ~ .", {"a": old[:, 0], "b": old[:, 1], "y": old.prod(axis=1)})
    among, to = (np.sort(np.hypot(*((x[:, None] - old) / old.std(0)).T), 0) for x in (old, new))
    expected = (among[1:6].mean(0)[:, None] < to[:5].mean(0)).mean(0)
    found = fitted.predict({"a": new[:, 0], "b": new[:, 1]}, type="novelty")
    assert found[".novelty"].to_list() == expected.tolist()


def test_novelty_counts_ties_as_half():
    fitted = kf.null_model().fit("y ~ x", {"x": ["a", "b"] * 10, "y": np.arange(20) / 3})
    found = fitted.predict({"x": ["a", "z", None]}, type="novelty")
    assert found.rows() == [(0.5, None), (1, "x"), (1, "x")]


def test_novelty_names_the_column_and_is_the_same_lazily_or_pickled(fitted):
    rows = loans(600, 4)[::30].with_columns(rate=500.0, opened=date(2999, 1, 1))
    found = fitted.predict(rows, type="novelty")
    assert found.unique().rows() == [(1, "rate")]
    copy = pickle.loads(pickle.dumps(fitted))
    assert_frame_equal(copy.predict(rows.lazy(), type="novelty").collect(), found)


def test_the_check_keeps_no_copy_of_the_training_rows():
    pixels = np.random.default_rng(1).integers(0, 256, (20_000, 21), dtype=np.uint8)
    data = pl.DataFrame(pixels).with_columns(y=kf.rnorm(20_000, seed=1))
    fitted = kf.knn_spec().fit("y ~ .", data)
    tracemalloc.start()
    profile = TrainingProfile(fitted.recipe, fitted.training)
    advice = profile.advice(data.head(50))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert advice == ""
    assert kept < pixels.nbytes
