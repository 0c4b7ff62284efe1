import pickle
import sys

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.core import progress
from knnframe.tuning.scores import Summary

FORMULA = "sex ~ bill_len + bill_dep"
TUNED = kf.workflow(FORMULA, kf.knn_spec(kf.tune()))


@pytest.fixture(scope="module")
def folds(penguins):
    return kf.vfold_cv(penguins, v=3, repeats=2, seed=1)


@pytest.fixture(scope="module")
def results(folds):
    metrics = kf.metric_set(kf.roc_auc, kf.kap, kf.accuracy)
    return TUNED.tune_grid(folds, {"neighbors": [150, 1, 9]}, metrics, save_pred=True)


def test_the_tables_have_the_columns_and_order_of_r(results):
    table = results.collect_metrics()
    assert table.columns == [
        "neighbors",
        ".metric",
        ".estimator",
        "mean",
        "n",
        "std_err",
        ".config",
    ]
    assert table["neighbors"].to_list() == [1] * 3 + [9] * 3 + [150] * 3
    assert table[".metric"].to_list()[:3] == ["accuracy", "kap", "roc_auc"]
    assert table[".config"][-1] == "pre0_mod3_post0"

    by_fold = results.collect_metrics(summarize=False)
    assert by_fold.columns[:4] == ["id", "id2", "neighbors", ".metric"]
    assert by_fold[".metric"].to_list()[:4] == ["kap", "accuracy", "roc_auc", "kap"]
    wide = results.collect_metrics(type="wide")
    assert wide.columns == ["neighbors", ".config", "accuracy", "kap", "roc_auc"]
    assert wide["kap"].to_list() == table.filter(pl.col(".metric") == "kap")["mean"].to_list()
    wide_folds = results.collect_metrics(summarize=False, type="wide")
    assert wide_folds.drop("neighbors", ".config", "id", "id2").to_numpy().ravel().tolist() == (
        by_fold[".estimate"].to_list()
    )


def test_each_fold_equals_a_fit_by_hand(results, folds):
    scores = [
        kf.accuracy(kf.fit(kf.knn_spec(9), FORMULA, s.training()).augment(s.testing()), "sex")
        for s in folds
    ]
    by_hand = pl.concat(scores)[".estimate"]
    row = results.show_best("accuracy").filter(neighbors=9).row(0, named=True)
    assert row["mean"] == pytest.approx(by_hand.mean())
    assert (row["n"], row["std_err"]) == (6, pytest.approx(by_hand.std() / 6**0.5))


def test_predictions_line_up_with_the_data(results, penguins):
    saved = results.collect_predictions(parameters={"neighbors": 9})
    assert saved.columns == [
        *(".pred_class", ".pred_female", ".pred_male", "id", "id2", "sex", ".row"),
        *("neighbors", ".config"),
    ]
    assert saved["sex"].cast(pl.String).equals(penguins["sex"].gather(saved[".row"]))
    averaged = results.collect_predictions(summarize=True).filter(neighbors=9).sort(".row")
    expected = saved.group_by(".row").agg(pl.col(".pred_male").mean()).sort(".row")
    np.testing.assert_allclose(averaged[".pred_male"], expected[".pred_male"])


def test_the_resampled_confusion_matrix_averages_the_repeats(results):
    best = results.select_best("accuracy")
    saved = results.collect_predictions(parameters=best)
    expected = kf.conf_mat(saved, "sex").to_numpy() / 2
    assert results.conf_mat_resampled(best)["Freq"].to_list() == expected.ravel().tolist()
    assert (results.conf_mat_resampled(best, tidy=False).to_numpy() == expected).all()
    with pytest.raises(kf.KnnframeError, match="3 candidates"):
        results.conf_mat_resampled()


def with_summary(results, means, std_err=0.02):
    copy = pickle.loads(pickle.dumps(results))
    mean = np.tile(means, (3, 1))
    vars(copy.scores)["summary"] = Summary(mean, np.full((3, 3), 6), np.full((3, 3), std_err))
    return copy


def test_selection(results):
    scored = with_summary(results, [0.90, 0.89, 0.80])
    assert scored.select_best("accuracy").row(0) == (1, "pre0_mod1_post0")
    assert scored.select_by_one_std_err(metric="accuracy")["neighbors"].item() == 9
    assert scored.select_by_one_std_err("neighbors", metric="kap")["neighbors"].item() == 1
    assert (
        scored.select_by_one_std_err(kf.desc("neighbors"), metric=kf.kap)["neighbors"].item() == 9
    )
    assert with_summary(results, [np.nan, 0.8, 0.8]).select_best("kap")["neighbors"].item() == 9
    with pytest.raises(kf.KnnframeError, match="undefined for every candidate"):
        with_summary(results, [np.nan] * 3).select_best("kap")
    with pytest.raises(kf.KnnframeError, match="Did you mean 'accuracy'"):
        results.select_best("acuracy")


def test_metrics_know_their_direction(folds):
    results = TUNED.tune_grid(folds, {"neighbors": [1, 15]})
    assert results.select_best("brier_class")["neighbors"].item() == 15
    with pytest.warns(kf.KnnframeWarning, match="roc_auc is used"):
        assert results.show_best()[".metric"].unique().item() == "roc_auc"


def test_equal_scores_in_another_order_give_equal_means():
    scores = np.random.default_rng(0).integers(20, 34, 10) / 33
    shuffles = np.stack([np.random.default_rng(s).permutation(scores) for s in range(50)], axis=1)
    assert len(set(Summary.of(shuffles[:, None]).mean[0])) == 1


def test_with_no_grid_every_k_to_15_that_fits_is_tried(folds):
    assert TUNED.tune_grid(folds).scores.candidates["neighbors"].to_list() == list(range(1, 16))
    data = pl.DataFrame({"x": range(10), "y": np.arange(10) ** 1.5})
    small = kf.knn_spec(kf.tune()).tune_grid("y ~ x", kf.vfold_cv(data, 5, seed=1), metrics="rmse")
    assert small.collect_metrics()["neighbors"].max() == 8


def test_a_k_above_the_analysis_rows_is_refused_before_any_work(monkeypatch):
    monkeypatch.setattr("knnframe.tuning.run.run_folds", None)
    folds = kf.vfold_cv({"x": range(10), "y": np.arange(10) / 3}, v=5, seed=1)
    with pytest.raises(kf.KnnframeError, match="9 exceeds the 8 analysis rows"):
        kf.knn_spec(kf.tune()).tune_grid("y ~ x", folds, {"neighbors": [3, 9]})


def test_a_failed_fold_raises_and_is_named(penguins):
    data = penguins.with_columns(penguins["island"].clone().scatter(0, "Atlantis"))
    recipe = kf.recipe("sex ~ island + bill_len", data).step_dummy("island")
    with pytest.raises(kf.KnnframeError, match=r"In Fold\d: .*Atlantis.*step_novel"):
        kf.workflow(recipe, kf.knn_spec()).fit_resamples(kf.vfold_cv(data, v=3, seed=1))


def test_a_class_absent_from_a_fold_keeps_its_column():
    data = pl.DataFrame({"x": [0, 1, 5, 9, 10, 2], "y": list("aabcca")})
    split = kf.manual_split(data.cast({"y": pl.Enum(list("abc"))}), [2, 5])
    with pytest.warns(kf.KnnframeWarning, match="Only the test rows have 'b'"):
        final = kf.knn_spec(1).last_fit("y ~ x", split, "accuracy")
    assert final.collect_predictions()[:, 1:4].rows() == [(0.5, 0, 0.5), (1, 0, 0)]


def test_undefined_folds_are_left_out_with_one_warning(penguins):
    data = penguins.sort("sex")[135:195]  # 30 of each sex, so each pair below is of one sex
    pairs = [kf.manual_split(data, [row, row + 1]) for row in range(0, 60, 2)]
    with pytest.warns(kf.KnnframeWarning, match="In 30 of 30 resamples.*roc_auc") as caught:
        results = kf.knn_spec(3).fit_resamples(FORMULA, pairs)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    table = results.collect_metrics()
    assert table["n"].to_list() == [30, 30, 0]
    assert table["mean"].is_null().to_list() == [False, False, True]


def test_the_event_reaches_the_metrics_and_the_printout(folds):
    plain = kf.workflow(FORMULA, kf.knn_spec())
    metrics = kf.metric_set(kf.accuracy, kf.sens, kf.spec)
    female = plain.fit_resamples(folds, metrics).collect_metrics()["mean"]
    for named in ({"event": "male"}, {"event_level": "second"}):
        male = plain.fit_resamples(folds, metrics, **named)
        assert male.collect_metrics()["mean"].to_list() == female.gather([0, 2, 1]).to_list()
        assert "the positive class is 'male'" in repr(male)


def test_steps_and_model_are_tuned_together(iris):
    recipe = kf.recipe("Species ~ .", iris).step_pca(kf.all_predictors(), num_comp=kf.tune())
    workflow = kf.workflow(recipe, kf.knn_spec(kf.tune("k")))
    folds = kf.vfold_cv(iris, v=3, seed=1)
    table = workflow.tune_grid(folds, {"num_comp": [2, 1], "k": [7, 3]}, "kap").collect_metrics()
    assert table["k", "num_comp", ".config"].rows()[1:3] == [
        (7, 1, "pre1_mod2_post0"),
        (3, 2, "pre2_mod1_post0"),
    ]
    alone = workflow.finalize_workflow({"k": 7, "num_comp": 1}).fit_resamples(folds, "kap")
    assert alone.collect_metrics()["mean"].item() == table["mean"][1]


def test_resampling_leaves_the_stream_alone_and_is_repeatable(folds):
    workflow = kf.workflow(FORMULA, kf.knn_spec(2, engine="knn3"))
    tables, after = [], []
    for _ in range(2):
        kf.set_seed(5)
        tables.append(workflow.fit_resamples(folds).collect_metrics())
        after.append(kf.runif(1).item())
    assert tables[0].equals(tables[1])
    assert after[0] == kf.runif(1, seed=5).item()


def test_a_slow_run_shows_a_bar_and_a_quick_one_does_not(capsys, monkeypatch, folds):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    TUNED.tune_grid(folds[:1])
    assert capsys.readouterr().err == ""

    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    TUNED.tune_grid(folds)
    captured = capsys.readouterr()
    assert "Resampling" in captured.err
    assert "/6" in captured.err
    assert captured.out == ""


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: TUNED.fit_resamples(f), "still tune"),
        (lambda f: TUNED.tune_grid(f.data), "vfold_cv"),
        (lambda f: TUNED.tune_grid(f, {"neighbours": [1]}), "Did you mean 'neighbors'"),
        (lambda f: TUNED.tune_grid(f, metrics=kf.rmse), "classification"),
        (lambda f: TUNED.tune_grid(f, event="mail"), "Did you mean 'male'"),
        (lambda f: TUNED.tune_grid(f, executor=2), "Executor"),
        (lambda f: TUNED.tune_grid(f).collect_predictions(), "save_pred=True"),
        (lambda f: kf.knn_spec().tune_grid(FORMULA, f, {"neighbors": [1]}), "kf.tune"),
        (lambda f: kf.knn_spec().tune_grid(f), "formula or recipe first"),
        (lambda f: TUNED.finalize_workflow(TUNED.tune_grid(f).show_best("roc_auc")), "5 rows"),
        (lambda f: TUNED.finalize_workflow({"k": 3}), "no value for 'neighbors'"),
        (lambda f: TUNED.finalize_workflow({"neighbors": 3}).last_fit(f), "one split"),
    ],
)
def test_mistakes_get_plain_messages(folds, call, message):
    with pytest.raises(kf.KnnframeError, match=message):
        call(folds)
