"""Every figure of the two lessons, and the scripts in examples/."""

import io
import runpy
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from tests.plots.svg import Picture

EXAMPLES = Path(__file__).parent.parent / "examples"
KELP, SEX = "status ~ temp_anomaly + nitrate", "sex ~ bill_len + bill_dep"
FOUR_METRICS = kf.metric_set(kf.accuracy, kf.precision, kf.recall, kf.f_meas)
TOY = pl.DataFrame(
    {
        "x": [-5, -3, -1, 0, 1, 2, 3, 4, 6, 8, 9, 10, 12, 15],
        "y": [1, 1, 1, 1, 1, 1, 0, 1, 0, 1, 0, 0, 0, 0],
    }
)
either_engine = pytest.mark.parametrize("engine", ["knn3", "numpy"])


@pytest.fixture(scope="module")
def stations(kelp):
    return kf.manual_split(kelp, pl.col("set") == "test")


@pytest.fixture(scope="module")
def scaled(penguins):
    return kf.scale(penguins, "bill_len", "bill_dep")


def held_out(spec, formula, split):
    return spec.fit(formula, split.training()).augment(split.testing())


def holdout(data, seed):
    kf.set_seed(seed)
    return kf.manual_split(data, kf.sample(333, 111))


def table(predictions):
    return kf.conf_mat(predictions, "sex").to_numpy().tolist()


def tuned(resamples):
    knn = kf.workflow(SEX, kf.nearest_neighbor(neighbors=kf.tune()))
    return knn.tune_grid(resamples, {"neighbors": range(1, 21)}, kf.metric_set(kf.accuracy))


def test_kelp_all_the_neighbours_give_the_majority_class(stations):
    assert set(held_out(kf.knn_spec(210), KELP, stations)[".pred_class"]) == {"healthy"}


def test_kelp_six_tied_votes_go_to_the_first_level(stations):
    tied = held_out(kf.knn_spec(10), KELP, stations).filter(pl.col(".pred_healthy") == 0.5)
    assert tied[".pred_class"].to_list() == ["degraded"] * 6


def test_kelp_four_outcomes_and_their_matrix(stations):
    scored = held_out(kf.knn_spec(10), KELP, stations)
    types = kf.outcome_type(scored, "status", event="healthy")[".outcome_type"]
    assert dict(types.value_counts().rows()) == {"TP": 49, "FN": 11, "FP": 20, "TN": 10}
    matrix = kf.conf_mat(scored, "status", event="healthy", truth_in_rows=True, positive_first=True)
    assert matrix.to_numpy().tolist() == [[49, 11], [20, 10]]


def test_kelp_metrics_beside_the_null_model(stations):
    models = kf.workflow_set(KELP, {"knn": kf.knn_spec(10), "null": kf.null_model()})
    with pytest.warns(kf.KnnframeWarning, match="No candidate beats the baseline"):
        results = models.workflow_map(stations, metrics=FOUR_METRICS, event="healthy")
    wide = results.collect_metrics(type="wide").select("accuracy", "precision", "recall", "f_meas")
    assert wide.to_numpy().round(3).tolist() == [[0.656, 0.71, 0.817, 0.76], [0.667, 0.667, 1, 0.8]]


def test_kelp_always_saying_healthy_has_recall_one(stations):
    always = stations.testing().with_columns(guess=pl.lit("healthy"))
    assert kf.recall(always, "status", "guess", event="healthy")[".estimate"].item() == 1


def test_kelp_errors_against_k(stations):
    curve = kf.workflow(KELP, kf.knn_spec()).error_curve(stations, [1, 5, 10, 25, 50, 210])
    assert curve["wrong"].to_list() == [0, 40, 49, 34, 55, 31, 50, 32, 53, 29, 71, 30]
    assert curve["n"].to_list() == [210, 90] * 6


def test_kelp_a_small_k_varies_more(stations):
    parts = kf.workflow(KELP, kf.knn_spec()).bias_variance(stations, [1, 9, 51], seed=1)
    assert parts["variance"].is_sorted(descending=True)


def test_penguins_worked_example():
    picture = Picture(kf.knn_spec(3).fit("y ~ x", TOY).plot_neighbors({"x": 3.5}))
    voters = [mark.get("aria-label").split(";")[0] for mark in picture.layers("symbol")[1]]
    assert voters == ["x: 3", "x: 4", "x: 2"]
    assert picture.notes == "Votes: 2 for class 1, 1 for class 0. Prediction: class 1."
    assert kf.knn_spec(1).fit("y ~ x", TOY).predict({"x": 3}).item() == 0
    chances = kf.logistic_reg().fit("y ~ x", TOY).predict({"x": 3.5}, type="prob")
    assert round(chances[".pred_1"].item(), 5) == 0.72088


def test_penguins_scaling(scaled):
    first = scaled.select("bill_len", "bill_dep").head(3).to_numpy().round(3)
    assert first.tolist() == [[-0.895, 0.78], [-0.822, 0.119], [-0.675, 0.424]]


@either_engine
def test_penguins_in_sample(scaled, engine):
    scored = kf.knn_spec(5, engine=engine).fit(SEX, scaled).augment(scaled)
    assert scored[".pred_male"].head(6).to_list() == pytest.approx([0.8, 0, 0.6, 0.4, 0.8, 0])
    assert table(scored) == [[146, 18], [19, 150]]


@pytest.mark.parametrize(
    ("spec", "right"), [(kf.logistic_reg(), 83), (kf.knn_spec(7, engine="knn3"), 86)]
)
def test_penguins_synthetic_data(spec, right):
    kf.set_seed(123)
    x, y = kf.runif(100), kf.runif(100)
    data = pl.DataFrame({"x": x, "y": y, "label": x + y + kf.rnorm(100, 0, 0.3) > 1})
    assert (spec.fit("label ~ .", data).predict(data).to_series() == data["label"]).sum() == right


def test_penguins_logistic_holdout(penguins):
    assert table(held_out(kf.logistic_reg(), SEX, holdout(penguins, 123))) == [[43, 20], [9, 39]]


@either_engine
def test_penguins_knn_holdout_also_coded_as_numbers(scaled, engine):
    spec = kf.knn_spec(5, engine=engine)
    scored = held_out(spec, SEX, holdout(scaled, 123))
    assert table(scored) == [[46, 12], [6, 47]]
    coded = scaled.with_columns((pl.col("sex") == "male").cast(pl.Int64))
    ones = held_out(spec, SEX, holdout(coded, 123))[".pred_class"]
    assert ones.to_list() == (scored[".pred_class"] == "male").to_list()
    assert np.bincount(ones).tolist() == [58, 53]


@pytest.mark.parametrize(
    ("seed", "right", "best"),
    [
        (123, "86 86 86 90 89 89 92 93 93 93 94 94 94 95 95 95 95 95 96 96", [19, 20]),
        (12345, "89 89 89 94 95 95 96 94 95 95 95 96 96 94 94 95 95 94 94 95", [7, 12, 13]),
        (1105, "90 90 90 97 97 96 96 96 96 96 97 97 97 97 96 96 96 96 96 98", [20]),
    ],
)
def test_penguins_k_on_one_split(scaled, seed, right, best):
    results = tuned(holdout(scaled, seed))
    assert " ".join(f"{mean * 111:.0f}" for mean in results.collect_metrics()["mean"]) == right
    assert results.show_best(n=len(best))["neighbors"].to_list() == best


def test_penguins_cross_validation(scaled):
    kf.set_seed(123)
    results = tuned(kf.create_folds(scaled, "sex", 10))
    assert " ".join(f"{mean:.4f}"[1:] for mean in results.collect_metrics()["mean"]) == (
        ".8045 .8014 .8014 .8318 .8377 .8347 .8376 .8347 .8408 .8408 "
        ".8438 .8496 .8467 .8467 .8437 .8437 .8437 .8437 .8437 .8466"
    )
    assert results.select_best()["neighbors"].item() == 12


def run_example(script, folder):
    """A script's variables and what it printed, as on Windows and without the export extra."""
    screen = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    with pytest.MonkeyPatch.context() as patch, pl.Config():
        patch.setattr(sys, "argv", [script, str(folder)])
        patch.setattr(sys, "stdout", screen)
        patch.setitem(sys.modules, "vl_convert", None)
        variables = runpy.run_path(str(EXAMPLES / f"{script}.py"), run_name="__main__")
    return variables, screen.buffer.getvalue().decode("cp1252")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "pages", "printed"),
    [
        ("quickstart", 1, "with the best K, 22"),
        ("lesson_kelp", 10, "healthy        49        11"),
        ("lesson_penguins", 10, "Best K on 10 folds: 12"),
        ("churn_decision", 3, "Positive class: yes"),
        ("house_price", 2, "Its five nearest comparables"),
    ],
)
def test_the_examples_run_without_the_export_extra(script, pages, printed, tmp_path):
    assert printed in run_example(script, tmp_path / "charts")[1]
    assert [path.suffix for path in (tmp_path / "charts").iterdir()] == [".html"] * pages


@pytest.mark.slow
def test_churn_the_tuned_threshold_costs_less_than_a_majority_vote(tmp_path):
    found, _ = run_example("churn_decision", tmp_path)
    assert (found["customers"]["churn"] == "yes").mean() == pytest.approx(1 / 8, abs=0.02)
    threshold = found["best"]["threshold"].item()
    assert threshold == pytest.approx(1 / (1 + 5), abs=0.05)  # the best for true probabilities

    majority, tuned_rule = found["rules"].rows(named=True)
    assert tuned_rule["cost"] < 0.8 * majority["cost"]
    assert tuned_rule["recall"] > majority["recall"] + 0.2
    assert tuned_rule["accuracy"] < majority["accuracy"]

    scored = found["final"].collect_predictions()
    called, left = scored[".pred_yes"] >= threshold, scored["churn"] == "yes"
    missed, needless = (left & ~called).mean(), (called & ~left).mean()
    assert tuned_rule["cost"] == pytest.approx(5 * missed + needless)
    _, lower, estimate, upper = found["intervals"].row(0)
    assert lower < estimate == pytest.approx(tuned_rule["cost"])
    assert estimate < upper < majority["cost"]


def test_house_price_is_validated_on_later_sales_and_prints_its_coverage(tmp_path):
    found, printed = run_example("house_price", tmp_path)
    for part in [*found["windows"], found["split"]]:
        assert part.training()["sold"].max() < part.testing()["sold"].min()
    parts = dict(found["parts"].select("terms", "value").rows())
    assert parts["area"] > parts["district"] > parts["age"] > 0.01 > parts["door_number"]

    price, lower, upper = found["quote"].row(0)
    true_value = 120 * 3.4 * (1 - 30 / 300) * 1.06**3
    assert lower < min(price, true_value) <= max(price, true_value) < upper < 1.5 * lower
    assert found["comparables"]["district"].to_list() == ["harbour"] * 5
    assert found["comparables"]["area"].is_between(100, 140).all()

    rows = found["tested"].select(".pred_lower", "price", ".pred_upper").rows()
    coverage = np.mean([low <= paid <= high for low, paid, high in rows])
    assert f"held {coverage:.0%} of the next year's prices" in printed
    assert 0.75 < coverage < 0.9
    assert (found["by_quarter"]["too_low_by"] > 0).all()  # the market has risen
