"""What every step promises."""

import dataclasses
import pickle
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st
from polars.testing import assert_frame_equal

import knnframe as kf
from knnframe.core.errors import collected_warnings

# Polars would read these names as patterns.
A, B, GAPPY, TEXT, GAPPY_TEXT, Y = "*", "w [kg]", "^a.*$", "^t.*$", "^u.*$", "^y$"
DAY = "^d.*$"
COLUMNS = {
    "step_normalize": [A, GAPPY],
    "step_center": [A, GAPPY],
    "step_scale": [A, GAPPY],
    "step_range": [A, GAPPY],
    "step_log": [A, GAPPY],
    "step_yeo_johnson": [A, GAPPY],
    "step_poly": [A, GAPPY],
    "step_integer": [TEXT, GAPPY_TEXT, GAPPY],
    "step_date": [DAY],
    "step_pca": [A, B, "twin"],
    "step_interact": [A, GAPPY],
    "step_dummy": [TEXT],
    "step_learn_distance": [A, GAPPY, TEXT, GAPPY_TEXT, "flat"],
    "step_novel": [TEXT, GAPPY_TEXT],
    "step_unknown": [TEXT, GAPPY_TEXT],
    "step_other": [TEXT, GAPPY_TEXT],
    "step_rm": [A, TEXT],
    "step_zv": [GAPPY, GAPPY_TEXT, "flat"],
    "step_nzv": [GAPPY, GAPPY_TEXT, "flat"],
    "step_corr": [A, GAPPY, "twin"],
    "step_impute_mean": [A, GAPPY],
    "step_impute_median": [A, GAPPY],
    "step_impute_mode": [TEXT, GAPPY_TEXT],
    "step_impute_knn": [GAPPY, GAPPY_TEXT],
    "step_impute_linear": [GAPPY],
    "step_naomit": [GAPPY, GAPPY_TEXT],
    "step_upsample": [Y],
    "step_downsample": [Y],
}
ROW_STEPS = {"step_naomit", "step_upsample", "step_downsample"}
FILTERS = {"step_zv", "step_nzv", "step_corr"}
every_step = pytest.mark.parametrize("step", COLUMNS)


def make_data(rows=60):
    rng = np.random.default_rng(1)
    a = rng.lognormal(size=rows)
    gappy = [None if i % 7 == 3 else np.nan if i % 7 == 5 else x for i, x in enumerate(a + 1)]
    return pl.DataFrame(
        {
            A: a,
            B: rng.normal(size=rows),
            "twin": 2 * a + rng.normal(size=rows) / 100,
            "flat": np.ones(rows),
            GAPPY: gappy,
            TEXT: ["rare", *rng.choice(["p", "q", "r"], rows - 1).tolist()],
            GAPPY_TEXT: [None if i % 9 == 3 else "uv"[i % 2] for i in range(rows)],
            DAY: [None if i == 3 else date(2024, 1, 1) + timedelta(i * 9) for i in range(rows)],
            Y: ["no" if i % 4 else "yes" for i in range(rows)],
        }
    )


DATA = make_data()


def bare_recipe(data):
    return kf.recipe(f"`{Y}` ~ .", data).update_role(DAY, new_role="id")


def recipe_with(step, data=DATA):
    options = {"impute_with": [A, B, TEXT]} if step == "step_impute_linear" else {}
    return getattr(bare_recipe(data), step)(*COLUMNS[step], **options)


def assert_same(left, right):
    assert left.schema == right.schema
    assert repr(left.rows()) == repr(right.rows())


def test_the_suite_has_every_step():
    assert {name for name in dir(kf.Recipe) if name.startswith("step_")} == set(COLUMNS)
    assert {name for name in dir(kf) if name.startswith("step_")} == set(COLUMNS)


@every_step
def test_inputs_are_unchanged(step):
    data = make_data()
    plain = bare_recipe(data)
    assert len(getattr(kf, step)(plain, *COLUMNS[step]).steps) == 1
    assert plain.steps == ()
    recipe_with(step, data).prep().bake(data)
    assert_same(data, DATA)


@every_step
def test_the_step_does_something_and_leaves_the_outcome_alone(step):
    prepared = recipe_with(step).prep()
    baked, plain = prepared.bake(), bare_recipe(DATA).prep().bake()
    assert (baked.schema, repr(baked.rows())) != (plain.schema, repr(plain.rows()))
    assert_same(baked[[Y]], DATA[[Y]][prepared.training_rows])


@every_step
def test_same_seed_same_result(step):
    results = []
    for _ in range(2):
        kf.set_seed(4)
        results.append(recipe_with(step).prep())
    assert_same(results[0].bake(), results[1].bake())
    assert_frame_equal(results[0].tidy(1), results[1].tidy(1))


@every_step
@pytest.mark.parametrize("rows", [[], [3], [5], [59, 3, 3, 12, 0]])
def test_a_subset_of_rows_bakes_to_the_same_bits(step, rows):
    prepared = recipe_with(step).prep()
    positions = np.array(rows, dtype=int)
    assert_same(prepared.bake(DATA[positions]), prepared.bake(DATA)[positions])


@every_step
def test_predicting_keeps_every_row_and_needs_no_outcome(step):
    prepared = recipe_with(step).prep()
    shuffled = DATA[[name for name in reversed(DATA.columns) if name != Y]].with_row_index()
    predictors = prepared.bake_predictors(shuffled)
    assert_same(predictors, prepared.bake(DATA)[list(prepared.predictors)])
    assert predictors.height == DATA.height
    if step not in ROW_STEPS:
        assert_same(prepared.bake(DATA), prepared.bake())


@every_step
def test_learning_from_zero_rows_or_one(step):
    with pytest.raises(kf.KnnframeError, match="no training rows"):
        recipe_with(step).prep(DATA[:0])
    if step == "step_dummy":
        with pytest.raises(kf.KnnframeError, match="only the value 'rare'"):
            recipe_with(step).prep(DATA[:1])
    elif step == "step_poly":
        with pytest.raises(kf.KnnframeError, match="has 1 distinct value"):
            recipe_with(step).prep(DATA[:1])
    else:
        with collected_warnings():
            baked = recipe_with(step).prep(DATA[:1]).bake()
        assert baked.height == 1
        assert all(np.isfinite(x) for x in baked.row(0) if isinstance(x, float))


@every_step
def test_choosing_no_columns(step):
    rec = getattr(bare_recipe(DATA), step)(*[kf.starts_with("absent")] * 2)
    if step in ("step_upsample", "step_downsample"):
        with pytest.raises(kf.KnnframeError, match="one column of classes"):
            rec.prep()
    elif step == "step_learn_distance":
        with pytest.raises(kf.KnnframeError, match="No columns were chosen"):
            rec.prep()
    else:
        assert rec.prep().bake(DATA).shape == DATA.shape
        assert rec.prep().tidy(1).schema == recipe_with(step).prep().tidy(1).schema
        assert rec.prep().tidy(1).is_empty()


@every_step
def test_pickling(step):
    rec = recipe_with(step)
    prepared = rec.prep(seed=1)
    assert_same(pickle.loads(pickle.dumps(rec)).prep(seed=1).bake(), prepared.bake())
    assert_same(pickle.loads(pickle.dumps(prepared)).bake(DATA), prepared.bake(DATA))


def leaves(value):
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, dict):
        value = list(value.items())
    elif not isinstance(value, tuple):
        return [value]
    return [leaf for item in value for leaf in leaves(item)]


@every_step
def test_what_is_learned_is_plain_data(step):
    for leaf in leaves(recipe_with(step).prep()):
        is_plain = type(leaf) in (str, int, float, bool, type(None))
        assert is_plain or isinstance(leaf, np.ndarray | pl.DataFrame | pl.DataType), leaf


@every_step
def test_the_outcome_cannot_be_changed_or_built_upon(step):
    rec = getattr(kf.recipe(f"`{A}` ~ twin + flat", DATA), step)(A, "twin")
    if step in ROW_STEPS:
        assert rec.steps[0].skip
    elif step in FILTERS:
        assert rec.prep().bake().columns == ["twin", "flat", A]
    else:
        with pytest.raises(kf.KnnframeError, match=r"outcome '\*'.*beforehand"):
            rec.prep()


@every_step
@pytest.mark.parametrize(
    "dtype",
    [
        *[pl.Boolean, pl.UInt8, pl.Int128, pl.Float32, pl.Decimal(10, 2), pl.Categorical],
        *[pl.Date, pl.Duration, pl.List(pl.Int64), pl.Null, pl.Binary, pl.Object],
    ],
    ids=str,
)
def test_every_type_works_or_is_refused_by_name(step, dtype):
    whole = pl.Series("odd", [1, 2, None, 3, 1, 2])
    if dtype == pl.Object:
        odd = pl.Series("odd", [object()] * 6, dtype=dtype)
    elif dtype in (pl.Null, pl.List):
        odd = pl.Series("odd", [None if dtype == pl.Null else [1]] * 6)
    else:
        odd = (whole.cast(pl.String) if dtype in (pl.Categorical, pl.Binary) else whole).cast(dtype)
    data = pl.DataFrame({"odd": odd, "x": [1.0, 5, 2, 4, 3, 9], "y": range(6)})
    columns = ["odd", "x"] if step in ("step_interact", "step_corr") else ["odd"]
    refusal = None
    try:
        with collected_warnings():
            baked = getattr(kf.recipe("y ~ .", data), step)(*columns).prep().bake(data)
    except kf.KnnframeError as error:
        refusal = str(error)
    assert "'odd'" in refusal if refusal else baked.height == 6


@pytest.mark.slow
@given(
    step=st.sampled_from(list(COLUMNS)),
    held_out=st.lists(st.floats(-1e6, 1e6), min_size=20, max_size=20),
    label=st.text(max_size=3),
)
def test_held_out_rows_never_change_what_is_learned(step, held_out, label):
    values = {pl.Float64(): held_out, pl.String(): [label] * 20, pl.Date(): [date(1999, 9, 9)] * 20}
    changed = pl.DataFrame({s.name: values[s.dtype] for s in DATA}, DATA.schema)
    results = []
    for data in (DATA, pl.concat([DATA[:40], changed])):
        kf.set_seed(1)
        results.append(recipe_with(step, data).prep(data[:40]))
    assert_frame_equal(results[0].tidy(1), results[1].tidy(1), check_exact=True)
    assert_same(results[0].bake(), results[1].bake())
    assert_same(results[0].bake(DATA), results[1].bake(DATA))
