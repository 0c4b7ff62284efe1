"""What must hold for any data, checked against definitions and scikit-learn."""

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings, strategies as st
from polars.testing import assert_frame_equal
from scipy.stats import rankdata
from sklearn import metrics as sk

import knnframe as kf
from knnframe.core.levels import Levels
from knnframe.scoring.metric import score_arrays
from knnframe.scoring.metric_set import BUILT_IN
from knnframe.scoring.observed import TruthAndPredictions

pytestmark = pytest.mark.filterwarnings("ignore:.*(undefined|left out):knnframe.KnnframeWarning")

approx = pytest.approx
FOR_CLASSES = kf.metric_set(
    [m for m in BUILT_IN.values() if m.kind != "numeric" and not m.two_classes_only]
)
FOR_NUMBERS = kf.metric_set([m for m in BUILT_IN.values() if m.kind == "numeric"])
AWKWARD = [0.0, -0.0, 5e-324, 1e-300, 2.0**-255, 1e-20, 0.3, 0.1 + 0.2, 0.5, 1 - 2.0**-53, 1.0]
few = settings(max_examples=20)


def value(metric, data, *columns, **options):
    return metric(data, "y", *columns, **options)[".estimate"].item()


@st.composite
def predictions(draw, most_classes=2):
    """Classes 0, 1, ..., each truly present, with probabilities from a few votes."""
    classes = draw(st.integers(2, most_classes))
    code = st.integers(0, classes - 1)
    truth = [*range(classes), *draw(st.lists(code, max_size=25))]
    guess = draw(st.lists(code, min_size=len(truth), max_size=len(truth)))
    voters = draw(st.sampled_from([1, 4, 1024]))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    shares = rng.multinomial(voters, [1 / classes] * classes, len(truth)).T / voters
    columns = {f".pred_{position}": share for position, share in enumerate(shares)}
    return pl.DataFrame({"y": truth, ".pred_class": guess, **columns})


amounts = st.lists(st.tuples(st.integers(1, 999), st.integers(-999, 999)), min_size=2).map(
    lambda rows: pl.DataFrame(np.array(rows) / 7, ["y", ".pred"], orient="row")
)


def ordered_share(positives, negatives):
    return np.mean([(p > n) + (p == n) / 2 for p in positives for n in negatives])


@given(predictions())
def test_the_four_counts_sum_to_n(data):
    tn, fp, fn, tp = sk.confusion_matrix(data["y"], data[".pred_class"]).ravel()
    counts = kf.conf_mat(data, "y").to_numpy()
    assert counts.tolist() == [[tn, fn], [fp, tp]]
    assert counts.sum() == len(data)
    types = kf.outcome_type(data, "y")[".outcome_type"]
    assert [(types == name).sum() for name in ("TN", "FP", "FN", "TP")] == [tn, fp, fn, tp]


@given(predictions())
def test_f1_is_the_harmonic_mean_of_precision_and_recall(data):
    y, guess = data["y"].to_numpy(), data[".pred_class"].to_numpy()
    assume((y & guess).any())
    precision, recall = y[guess == 1].mean(), guess[y == 1].mean()
    assert value(kf.precision, data) == approx(precision)
    assert value(kf.recall, data) == approx(recall)
    assert value(kf.f_meas, data) == approx(2 / (1 / precision + 1 / recall))
    assert value(kf.f_meas, data, beta=2) == approx(sk.fbeta_score(y, guess, beta=2))


@given(predictions())
def test_always_positive_has_recall_one_and_precision_of_the_prevalence(data):
    data = data.with_columns(always=1)
    assert value(kf.recall, data, "always") == 1
    assert value(kf.precision, data, "always") == approx(data["y"].mean())


@given(predictions(), st.data())
def test_auc_is_the_share_of_rightly_ordered_pairs(data, more):
    score = st.sampled_from(AWKWARD) | st.floats(0, 1)
    p = np.array(more.draw(st.lists(score, min_size=len(data), max_size=len(data))))
    y = data["y"].to_numpy()
    data = pl.DataFrame({"y": y, ".pred_1": p})
    for event in (0, 1):
        assert value(kf.roc_auc, data, event=event) == approx(ordered_share(p[y == 1], p[y == 0]))
    assert value(kf.average_precision, data) == approx(sk.average_precision_score(y, p))
    assert value(kf.average_precision, data, event=0) == approx(
        sk.average_precision_score(1 - y, -p)
    )


@given(predictions(10), st.integers(0, len(AWKWARD) - 1), st.integers(0, 99))
def test_hand_till_is_the_mean_over_pairs_of_classes(data, smallest, seed):
    y, classes = data["y"].to_numpy(), data.width - 2
    assume(classes > 2)
    p = np.random.default_rng(seed).choice([0.0, *AWKWARD[smallest:]], (classes, len(y)))
    pairs = [(i, j) for i in range(classes) for j in range(classes) if i != j]
    expected = np.mean([ordered_share(p[i, y == i], p[i, y == j]) for i, j in pairs])
    data = data.with_columns(pl.Series(f".pred_{i}", p[i]) for i in range(classes))
    assert value(kf.roc_auc, data) == approx(expected)


@given(predictions())
def test_auc_is_the_area_under_the_curve_and_survives_increasing_transforms(data):
    p = data[".pred_1"].to_numpy()
    expected = sk.roc_auc_score(data["y"], p)
    for event in (0, 1):
        curve = kf.roc_curve(data, "y", ".pred_1", event=event)
        assert np.trapezoid(curve["sensitivity"], curve["specificity"]) == approx(expected)
    for scores in (p**3, np.exp(9 * p), 5 * p - 3, rankdata(p)):
        assert value(kf.roc_auc, data.with_columns(score=scores), "score") == approx(expected)


@given(predictions(5))
def test_accuracy_error_rate_and_micro_averages(data):
    right = (data["y"] == data[".pred_class"]).mean()
    assert value(kf.accuracy, data) == approx(right)
    assert value(kf.error_rate, data) == approx(1 - right)
    assert value(kf.precision, data, estimator="micro") == approx(right)
    assert value(kf.recall, data, estimator="micro") == approx(right)


@given(predictions())
def test_swapping_the_event_swaps_sens_with_spec_and_ppv_with_npv(data):
    y, guess = data["y"].to_numpy(), data[".pred_class"].to_numpy()
    assume(guess.min() < guess.max())
    for event in (0, 1):
        found, right = np.mean(guess[y == event] == event), np.mean(y[guess == event] == event)
        assert value(kf.sens, data, event=event) == approx(found)
        assert value(kf.spec, data, event=1 - event) == approx(found)
        assert value(kf.ppv, data, event=event) == approx(right)
        assert value(kf.npv, data, event=1 - event) == approx(right)


@given(predictions())
def test_j_follows_balanced_accuracy_and_mcc_is_a_correlation(data):
    y, guess = data["y"].to_numpy(), data[".pred_class"].to_numpy()
    balanced = sk.balanced_accuracy_score(y, guess)
    assert value(kf.bal_accuracy, data) == approx(balanced)
    assert value(kf.j_index, data) == approx(2 * balanced - 1)
    correlation = approx(np.corrcoef(y, guess)[0, 1]) if guess.std() else None
    assert value(kf.mcc, data) == correlation


@few
@given(predictions(5))
def test_many_classes_agree_with_scikit_learn(data):
    y, guess, p = data["y"], data[".pred_class"], data[:, 2:].to_numpy()
    assume(p.shape[1] > 2 and guess.n_unique() > 1)
    assert value(kf.kap, data) == approx(sk.cohen_kappa_score(y, guess))
    assert value(kf.mcc, data) == approx(sk.matthews_corrcoef(y, guess))
    assert value(kf.mn_log_loss, data) == approx(sk.log_loss(y, p))
    assert value(kf.brier_class, data) == approx(sk.brier_score_loss(y, p, scale_by_half=True))
    for ours, theirs in (("macro", "macro"), ("macro_weighted", "weighted")):
        precision = sk.precision_score(y, guess, average=theirs, zero_division=np.nan)
        assert value(kf.precision, data, estimator=ours) == approx(precision)
        area = sk.roc_auc_score(y, p, multi_class="ovr", average=theirs)
        assert value(kf.roc_auc, data, estimator=ours) == approx(area)


@given(amounts)
def test_regression_metrics_agree_with_scikit_learn_and_rmse_is_at_least_mae(data):
    y, guess = data["y"], data[".pred"]
    assert value(kf.rmse, data) == approx(sk.root_mean_squared_error(y, guess))
    assert value(kf.mae, data) == approx(sk.mean_absolute_error(y, guess))
    assert value(kf.rmse, data) >= value(kf.mae, data) * (1 - 1e-12)
    assert value(kf.mape, data) == approx(100 * sk.mean_absolute_percentage_error(y, guess))
    assume(y.n_unique() > 1 and guess.n_unique() > 1)
    assert value(kf.rsq_trad, data) == approx(sk.r2_score(y, guess))
    assert value(kf.rsq, data) == approx(np.corrcoef(y, guess)[0, 1] ** 2)


@few
@given(predictions(4), amounts, st.integers(0, 99))
def test_shuffling_rows_changes_no_metric(classes, numbers, seed):
    for chosen, data in ((FOR_CLASSES, classes), (FOR_NUMBERS, numbers)):
        shuffled = data.sample(fraction=1, shuffle=True, seed=seed)
        assert_frame_equal(chosen(shuffled, "y"), chosen(data, "y"), rel_tol=1e-9, abs_tol=1e-12)


@few
@given(predictions(4), st.permutations("wxyz"))
def test_renaming_the_classes_and_the_event_changes_no_metric(data, letters):
    names = dict(enumerate(letters[: data.width - 2]))
    renamed = data.with_columns(pl.col("y", ".pred_class").replace_strict(names)).rename(
        {f".pred_{code}": f".pred_{name}" for code, name in names.items()}
    )
    result = FOR_CLASSES(renamed, "y", event=names[1] if len(names) == 2 else None)
    assert_frame_equal(result, FOR_CLASSES(data, "y"), rel_tol=1e-9, abs_tol=1e-12)


@few
@given(predictions(4), amounts, st.integers(0, 99))
def test_by_equals_a_call_per_group(classes, numbers, seed):
    levels = pl.Enum([str(code) for code in range(classes.width - 2)])
    classes = classes.with_columns(pl.col("y", ".pred_class").cast(pl.String).cast(levels))
    for chosen, data in ((FOR_CLASSES, classes), (FOR_NUMBERS, numbers)):
        data = data.with_columns(g=np.random.default_rng(seed).integers(0, 3, len(data)))
        together = chosen(data, "y", by="g")
        assert set(together["g"]) == set(data["g"])
        for (group,), rows in data.group_by("g"):
            assert together.filter(g=group).drop("g").equals(chosen(rows, "y"))


@pytest.mark.parametrize(("classes", "rows"), [(2, 31), (10, 200), (3, 9_000), (3, 40_000)])
def test_a_score_has_the_same_bits_alone_as_among_other_candidates(classes, rows):
    rng = np.random.default_rng(rows)
    truth = rng.permutation(rows) % classes
    p = rng.dirichlet(np.ones(classes), (9 if rows < 10_000 else 2, rows)).transpose(0, 2, 1)
    p[0], p[0, 0, 0] = p[0].round(1), 1e-310
    levels = Levels.of(pl.Series(range(classes)))
    together = score_arrays(
        FOR_CLASSES.metrics, TruthAndPredictions(truth, p.argmax(axis=1), p, levels, 0)
    )
    numeric = score_arrays(
        FOR_NUMBERS.metrics, TruthAndPredictions(truth + 1.0, p[:, 0], None, None, 0)
    )
    for candidate in range(len(p)):
        one = p[[candidate]].copy()
        alone = score_arrays(
            FOR_CLASSES.metrics, TruthAndPredictions(truth, one.argmax(axis=1), one, levels, 0)
        )
        np.testing.assert_array_equal(alone[:, 0], together[:, candidate])
        alone = score_arrays(
            FOR_NUMBERS.metrics, TruthAndPredictions(truth + 1.0, one[:, 0], None, None, 0)
        )
        np.testing.assert_array_equal(alone[:, 0], numeric[:, candidate])
    auc = together[FOR_CLASSES.metrics.index(kf.roc_auc), -1]
    labels, scores = (truth, p[-1].T) if classes > 2 else (truth == 0, p[-1, 0])
    assert auc == approx(sk.roc_auc_score(labels, scores, multi_class="ovo"), abs=1e-12)
    assert numeric[0, -1] == approx(sk.root_mean_squared_error(truth + 1, p[-1, 0]))


@given(predictions(), st.sampled_from([0, 1]))
def test_error_cost_with_unit_costs_is_the_error_rate(data, event):
    assert value(kf.error_cost, data, event=event) == value(kf.error_rate, data)


@given(predictions(), st.sampled_from([0, 1]), st.floats(0, 100), st.floats(0, 100))
def test_error_cost_is_the_mean_of_the_rows_costs(data, event, miss, alarm):
    rows = data.select("y", ".pred_class").rows()
    costs = [0 if y == guess else miss if y == event else alarm for y, guess in rows]
    found = value(kf.error_cost, data, event=event, false_negative=miss, false_positive=alarm)
    assert found == approx(np.mean(costs))
