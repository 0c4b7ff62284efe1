"""Charts of probabilities, thresholds and large or odd grids."""

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.plots.curve_charts import threshold_chart
from tests.plots.gallery import DATA, FOLDS, SEX, SPLIT, THRESHOLDS, drawn, fit, tuned
from tests.plots.svg import Picture, is_inside, place, rings

LINE = pl.DataFrame({"x": [1, 2, 4, 8], "c": list("aaab")})


def with_threshold(spec, threshold, formula=SEX, event="male"):
    post = kf.tailor().adjust_probability_threshold(threshold)
    return kf.workflow(formula, spec, post).set_event(event)


@pytest.mark.parametrize(("threshold", "end"), [(0.1, 0.24), (0.4, 0.48), (0.7, 1)])
def test_a_rare_classs_threshold_chart_ends_soon_after_its_scores(threshold, end):
    scores = pl.DataFrame({"y": [0, 0, 1, 0, 1], ".pred_1": [0.0, 0.05, 0.1, 0.15, 0.2]})
    chart = threshold_chart(kf.pr_curve(scores, "y"), threshold).to_dict()
    assert chart["layer"][0]["encoding"]["x"]["scale"]["domain"] == pytest.approx([0, end])


@pytest.mark.slow
@pytest.mark.parametrize("threshold", [0.2, 0.5])
def test_the_boundary_lies_at_the_threshold_on_the_positive_classs_shades(threshold):
    fitted = with_threshold(kf.logistic_reg(), threshold).fit(DATA)
    chart = fitted.plot_boundary(type="prob")
    picture, chances = Picture(chart), fitted.augment(DATA)[".pred_male"]
    (*shades, _, called_male), points = picture.marks("line"), picture.marks("symbol")
    levels = chart.layer[0].data["class"]
    for point, chance in zip(points[::5], chances[::5], strict=True):
        if abs(chance - threshold) > 0.02:
            assert is_inside(called_male, place(point)) == (chance >= threshold)
        [at] = [at for at, shade in enumerate(shades) if is_inside(shade, place(point))]
        assert levels[at] == pytest.approx(chance, abs=0.04)
    assert f"threshold for male is a probability of {threshold}" in picture.notes
    assert "Probability of male" in picture.texts("legend-title")


@pytest.mark.slow
def test_one_of_many_classes_can_be_the_one_shaded():
    assert "Probability of the likeliest class" in Picture(drawn("likeliest")).texts("legend-title")
    chart = fit("species ~ bill_len + bill_dep").plot_boundary(type="prob", event="Gentoo")
    assert "Probability of Gentoo" in Picture(chart).texts("legend-title")
    assert len(Picture(fit("species ~ bill_len").plot_boundary(type="prob")).marks("line")) == 3


def test_a_regression_on_two_columns_has_a_surface_unless_one_is_chosen():
    fitted = kf.linear_reg().fit("body_mass ~ bill_len + flipper_len", DATA)
    chart = fitted.plot_boundary()
    picture, levels = Picture(chart), chart.layer[0].data["class"]
    step = (levels.max() - levels.min()) / len(levels)
    for point, value in zip(
        picture.marks("symbol")[::9], fitted.predict(DATA)[::9, 0], strict=True
    ):
        [at] = [at for at, s in enumerate(picture.marks("line")) if is_inside(s, place(point))]
        assert levels[at] == pytest.approx(value, abs=step)
    assert Picture(fitted.plot_boundary(x="bill_len")).texts("axis-title")[1] == "body_mass"
    with pytest.raises(kf.KnnframeError, match="`type` cannot be 'prob'"):
        fitted.plot_boundary(type="prob")


@pytest.mark.slow
def test_the_default_axes_are_the_predictors_that_matter(iris):
    workflow = kf.workflow("Species ~ .", kf.knn_spec())
    explorer = Picture(workflow.explore_k(kf.initial_split(iris, seed=1), [5, 9]))
    assert explorer.texts("axis-title")[:2] == ["Petal.Length", "Petal.Width"]
    assert len(explorer.marks("line")) == 3 + 2  # the regions, and the errors
    partner = Picture(workflow.fit(iris).plot_boundary(y="Sepal.Width")).texts("axis-title")
    assert partner == ["Petal.Length", "Sepal.Width"]
    x = np.random.default_rng(0).normal(size=(200, 40))
    wide = pl.DataFrame(x, orient="row").with_columns(y=x[:, 17] + x[:, 33] + x[:, 0] / 9)
    fitted = kf.linear_reg().fit("y ~ .", wide)
    assert Picture(fitted.plot_boundary(y="column_33")).texts("axis-title")[0] == "column_17"


def test_an_amount_gets_a_scale_of_colours_and_not_a_class_for_each_value():
    assert len(Picture(drawn("amounts")).texts("legend-label")) < 8
    line = Picture(kf.plot_classes(DATA, "body_mass ~ bill_len"))
    assert line.texts("axis-title") == ["bill_len", "body_mass"]


@pytest.mark.filterwarnings("ignore:The spread of")
def test_zoom_can_be_switched_off():
    fitted, new = fit("sex ~ bill_dep + body_mass"), {"bill_dep": 17, "body_mass": 4000}
    assert Picture(fitted.plot_neighbors(new)).counts("symbol")[0] < SPLIT.training().height
    whole = Picture(fitted.plot_neighbors(new, zoom=False))
    assert whole.counts("symbol")[0] == SPLIT.training().height
    assert "Zoomed" not in whole.notes


@pytest.mark.parametrize(
    ("threshold", "event", "words"),
    [
        (
            0.25,
            "b",
            "b. The threshold decided, not the majority: the probability of b, 0.25, reaches",
        ),
        (0.3, "b", "a. The probability of b, 0.25, is below the threshold of 0.3."),
        (
            0.8,
            "a",
            "b. The threshold decided, not the majority: the probability of a, 0.75, is below",
        ),
    ],
)
def test_the_vote_says_when_a_threshold_decided(threshold, event, words):
    fitted = with_threshold(kf.knn_spec(4), threshold, "c ~ x", event).fit(LINE)
    notes = Picture(fitted.plot_neighbors({"x": 3})).notes
    assert notes.startswith(f"Votes: 3 for a, 1 for b. Prediction: {words}")


@pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")
class TestGrids:
    def test_k_by_threshold_is_a_map_with_the_chosen_cell_ringed(self):
        results = tuned(range(1, 51), THRESHOLDS)
        best = results.select_best(metric="error_rate")
        picture = Picture(kf.autoplot(results, metric="recall", rank_metric="error_rate"))
        assert picture.counts("rect") == [1000]
        words = f"K = {best['neighbors'][0]}, threshold = {best['threshold'][0]}"
        assert f"the best by error_rate, {words}" in picture.notes
        [ring] = picture.marks("symbol")
        across, down = place(ring)
        assert across == pytest.approx(440 * (best["neighbors"][0] - 0.5) / 50)
        assert down == pytest.approx(250 * (1.025 - best["threshold"][0]))

    def test_thresholds_take_the_axis_when_there_are_few_k(self):
        picture = Picture(tuned([5, 15], THRESHOLDS).autoplot(metric="recall"))
        assert picture.texts("axis-title") == ["threshold", "recall"]
        assert picture.texts("legend-label") == ["5", "15"]
        assert picture.texts()[0].startswith("chosen: threshold = ")

    def test_axes_stop_where_the_metric_does(self):
        chart = tuned(15, [0, 0.5, 1]).autoplot(metric="recall")
        assert chart.to_dict()["layer"][1]["encoding"]["y"]["scale"]["domain"][1] == 1
        assert max(map(float, Picture(chart).ticks("Y")[0])) == 1

    def test_pooled_scores_have_no_bars(self):
        results = kf.knn_spec(kf.tune()).tune_grid(SEX, kf.loo_cv(DATA), {"neighbors": [1, 5, 9]})
        picture = Picture(results.autoplot(metric="accuracy"))
        assert (picture.counts("symbol"), picture.counts("rule")) == ([3, 1], [1])
        assert "standard error" not in picture.notes
        assert "std_err" not in picture.svg

    def test_spelled_values_keep_the_order_given(self):
        trees = pytest.importorskip("sklearn.tree")
        spec = kf.sklearn_spec(trees.DecisionTreeClassifier(random_state=0), max_features=kf.tune())
        results = spec.tune_grid(SEX, FOLDS, {"max_features": ["sqrt", 1, None, 0.5]})
        picture = Picture(results.autoplot(metric="accuracy"))
        assert picture.ticks("X") == [["'sqrt'", "1", "None", "0.5"]]
        across = [x for x, _ in rings(picture.marks("line")[0])[0]]
        assert across == sorted(across)
        assert picture.counts("symbol") == [4, 1]
