"""`importance` measures what shuffling a predictor costs."""

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.rcompat.stream import current_stream


@pytest.fixture(scope="module")
def data():
    signal, noise, error = np.random.default_rng(1).normal(size=(3, 200))
    amount = signal**3 + error / 5  # without the error, the signal would be a leak
    return pl.DataFrame(
        {"^noise.*$": noise, "signal": signal, "y": signal > noise / 20, "z": amount}
    )


@pytest.mark.parametrize(
    ("outcome", "metric"), [("y", None), ("y", kf.brier_class), ("z", None), ("z", "rsq")]
)
def test_worse_is_positive_whichever_way_the_metric_runs(data, outcome, metric):
    fitted = kf.knn_spec().fit(f"{outcome} ~ `^noise.*$` + signal", data.head(120))
    table = fitted.importance(data.tail(80), metric, seed=1)
    assert table.columns[:3] == ["predictor", "importance", "std_err"]
    assert table["predictor"].to_list() == ["signal", "^noise.*$"]
    assert table["importance"][0] > 0.3 > abs(table["importance"][1])


def test_it_equals_shuffling_by_hand(data):
    fitted = kf.knn_spec().fit("z ~ signal", data)

    def rmse(rows):
        return kf.rmse(fitted.augment(rows), "z")[".estimate"].item()

    kf.set_seed(4)
    mixed = [data.with_columns(data["signal"].gather(kf.sample(200, 200))) for _ in range(3)]
    drops = np.array([rmse(rows) - rmse(data) for rows in mixed])
    expected = (drops.mean(), drops.std(ddof=1) / 3**0.5, rmse(data))
    found = kf.importance(fitted, data, times=3, seed=4)
    assert found.select("importance", "std_err", "baseline").row(0) == pytest.approx(expected)


def test_a_seed_leaves_the_stream_alone(data):
    fitted, before = kf.knn_spec().fit("y ~ signal", data), current_stream().fingerprint()
    assert fitted.importance(data, times=1, seed=2)["std_err"].to_list() == [None]
    assert current_stream().fingerprint() == before


def test_text_is_shuffled_whole_and_an_unused_column_scores_zero(penguins):
    recipe = kf.recipe("species ~ island + year", penguins).step_rm("year").step_dummy("island")
    table = kf.workflow(recipe, kf.knn_spec()).fit(penguins).importance(penguins, times=2, seed=1)
    assert table["predictor"].to_list() == ["island", "year"]
    assert table["importance"][0] > table["importance"][1] == 0


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        (lambda d: d.drop("y"), {}, "no column 'y'"),
        (lambda d: d.drop("signal"), {}, "no column 'signal'"),
        (lambda d: d.head(1), {}, "two rows"),
        (lambda d: d, {"metric": "acuracy"}, "Did you mean 'accuracy'"),
        (lambda d: d, {"metric": kf.rmse}, "classification"),
        (lambda d: d, {"metric": ["kap", "mcc"]}, "one metric"),
        (lambda d: d, {"times": 0}, "`times`"),
    ],
)
def test_mistakes_are_explained(data, change, arguments, message):
    with pytest.raises(kf.KnnframeError, match=message):
        kf.knn_spec().fit("y ~ signal", data).importance(change(data), **arguments)


def test_its_chart_has_a_bar_for_each_predictor(data):
    vl_convert = pytest.importorskip("vl_convert")
    table = kf.knn_spec().fit("y ~ . - z", data).importance(data, times=2, seed=1)
    drawing = vl_convert.vegalite_to_svg(table.autoplot().to_dict())
    assert drawing.count('aria-roledescription="bar"') == 2
    assert ">^noise.*$<" in drawing


def test_a_threshold_or_a_rare_class_is_judged_by_probabilities(data):
    def metric(workflow, rows):
        return workflow.fit(rows).importance(rows, times=1, seed=1)[".metric"][0]

    knn, rare = kf.workflow("y ~ signal", kf.knn_spec()), data.with_columns(y=data["signal"] > 1)
    assert metric(knn, data) == "accuracy"
    assert metric(knn, rare) == "roc_auc"
    assert metric(knn.add_tailor(kf.tailor().adjust_probability_threshold(0.2)), data) == "roc_auc"
