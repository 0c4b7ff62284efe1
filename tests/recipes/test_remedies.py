"""A recipe's errors offer remedies that work, and harmless recipes are not refused."""

import datetime
import re

import polars as pl
import pytest

import knnframe as kf

WHOLE = pl.DataFrame({"g": [*"abcabc"], "x": [1, 2, 3, 5, 8, 9], "y": [1.5, 2, 3, 4, 6, 5]})
GAPPY = WHOLE.with_columns(g=pl.Series([None, *"bcabc"]))


@pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")
@pytest.mark.parametrize(
    "spec", [kf.knn_spec(2), kf.nearest_neighbor(neighbors=2), kf.linear_reg()]
)
@pytest.mark.parametrize("later", ["step_center", "step_normalize", "step_pca"])
@pytest.mark.parametrize("training", [GAPPY, WHOLE], ids=["in training", "in new data"])
def test_a_gap_in_dummies_is_traced_to_the_text(spec, later, training):
    def predict(start):
        recipe = getattr(start.step_dummy("g"), later)(kf.all_predictors())
        return spec.fit(recipe, training).predict(GAPPY)

    start = kf.recipe("y ~ .", training)
    with pytest.raises(kf.KnnframeError, match=r"'g' is missing in 1 row.*step_unknown\('g'\)"):
        predict(start)
    assert predict(start.step_unknown("g"))[".pred"].is_finite().all()
    assert predict(start.step_impute_mode("g"))[".pred"].is_finite().all()


@pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")
@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime])
@pytest.mark.parametrize("engine", ["numpy", "kknn", "knn3"])
def test_a_date_is_sent_to_step_date(dtype, engine):
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(100 * n) for n in range(6)]
    data, spec = WHOLE.with_columns(g=pl.Series(days).cast(dtype)), kf.knn_spec(1, engine=engine)
    remedy = ".step_date('g', keep_original_cols=False), then .step_dummy(kf.all_nominal_pred"
    with pytest.raises(kf.KnnframeError, match=re.escape(remedy)) as caught:
        spec.fit("y ~ .", data)
    assert "row ID" not in str(caught.value)
    recipe = kf.recipe("y ~ .", data).step_date("g", keep_original_cols=False)
    fitted = spec.fit(recipe.step_dummy(kf.all_nominal_predictors()), data)
    assert fitted.predict(data)[".pred"].to_list() == pytest.approx(data["y"].to_list())
    assert fitted.explain(data).columns[-2:] == [".share_g", ".share_x"]


@pytest.mark.parametrize(
    ("levels", "names"),
    [
        (["A+", "A-", "B+"], ["g_A+", "g_A-", "g_B."]),
        (["<50", ">50"], ["g_<50", "g_>50"]),
        (["a b", "a.b", "a-b"], ["g_a b", "g_a.b", "g_a-b"]),
    ],
)
def test_levels_that_r_would_name_alike_keep_their_spelling(levels, names):
    baked = kf.recipe("~ g", {"g": levels}).step_dummy("g", one_hot=True).prep().bake()
    assert [baked[name].arg_max() for name in names] == list(range(baked.width))
