from datetime import date, datetime, timedelta

import polars as pl
import pytest

import knnframe as kf
from tests.r import reference

FROM_R = reference("date_parts")
DAYS = pl.date_range(date(2023, 1, 1), date(2024, 12, 31), eager=True)
SALES = pl.DataFrame({"day": DAYS, "sales": DAYS.dt.weekday() // 6 * 10 + DAYS.dt.month() / 8})


@pytest.mark.parametrize("case", FROM_R["cases"])
def test_columns_values_and_levels_are_rs(case):
    t = pl.from_epoch(pl.Series(FROM_R["seconds"], dtype=pl.Int64)).dt.replace_time_zone("UTC")
    t = t.dt.date() if case["zone"] == "date" else t.dt.convert_time_zone(case["zone"])
    data = pl.DataFrame({"t": t, "s": t.reverse(), "y": 1})
    prepared = kf.recipe("y ~ .", data).step_date("t", "s", **case["args"]).prep()
    baked = prepared.bake(data)
    assert baked.columns == case["names"]
    for name, values in case["columns"].items():
        assert baked[name].to_list() == pytest.approx(values, abs=1e-12), name
    for name, levels in dict(case["levels"]).items():
        assert baked[name].dtype == pl.Enum(levels)
    assert prepared.tidy(1).drop("id").to_dict(as_series=False) == case["tidy"]


def test_a_time_before_1970_has_its_own_day_of_the_week():
    landing = pl.DataFrame({"t": [datetime(1969, 7, 20, 20, 17)]})
    assert kf.recipe("~ t", landing).step_date("t").prep().bake()["t_dow"].item() == "Sun"


def test_a_date_left_among_the_predictors_gets_a_remedy_that_works():
    plain, spec = kf.recipe("sales ~ day", SALES), kf.knn_spec(3)
    for recipe in (plain, plain.step_date("day").step_dummy(kf.all_nominal_predictors())):
        with pytest.raises(kf.KnnframeError, match=r"step_date\('day', keep_original_cols=False"):
            kf.workflow(recipe, spec).fit(SALES)
    dropped = plain.step_date("day", keep_original_cols=False)
    as_id = plain.update_role("day", new_role="id").step_date("day")
    for recipe in (dropped, as_id):
        fitted = kf.workflow(recipe.step_dummy(kf.all_nominal_predictors()), spec).fit(SALES)
        predicted = fitted.predict(SALES.select("day"))[".pred"]
        assert predicted.to_list() == pytest.approx(SALES["sales"].to_list())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.step_date("day", features="months"), "Did you mean 'month'"),
        (lambda r: r.step_date("day", features=[]), "one or more"),
        (lambda r: r.step_date("day").step_date("day").prep(), "named 'day_dow'"),
        (lambda r: r.step_date("day").prep(SALES.cast({"day": pl.String})), "str.to_datetime"),
        (lambda r: r.step_date("day").prep().bake({"day": [timedelta(1)]}), "'day' has type Dur"),
    ],
)
def test_mistakes_get_a_plain_message(call, message):
    with pytest.raises(kf.KnnframeError, match=message):
        call(kf.recipe("sales ~ day", SALES))


def test_new_times_are_read_in_the_training_rows_time_zone():
    midnights = pl.col("day").cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo")
    local = SALES.with_columns(midnights)
    prepared = kf.recipe("sales ~ day", local).step_date("day", keep_original_cols=False).prep()
    in_utc = local.with_columns(pl.col("day").dt.convert_time_zone("UTC"))
    assert prepared.bake(in_utc)["day_dow"][0] == "Sun"
    assert prepared.bake(in_utc).equals(prepared.bake(local))
