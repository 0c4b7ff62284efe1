"""A frame's `.event` column names the positive class for everything that scores it."""

import polars as pl
import pytest

import knnframe as kf

PLAIN = pl.DataFrame(
    {
        "y": list("aaaabbbbbb"),
        ".pred_class": list("aaabaabbbb"),
        ".pred_a": [0.9, 0.8, 0.6, 0.4, 0.6, 0.7, 0.4, 0.2, 0.1, 0],
    }
)


def carrying(event, data=PLAIN):
    return data.with_columns(pl.lit(event).alias(".event"))


def recalls(data, **options):
    return pytest.approx(kf.recall(data, "y", **options)[".estimate"].to_list())


@pytest.mark.parametrize(
    "score",
    [
        kf.recall,
        kf.average_precision,
        kf.metric_tweak("cost", kf.error_cost, false_negative=5),
        kf.metric_set(kf.precision, kf.pr_auc),
        kf.roc_curve,
        kf.pr_curve,
        lambda *given, **options: kf.conf_mat(*given, **options).summary(),
        lambda *given, **options: kf.outcome_type(*given, **options).select(".outcome_type"),
    ],
)
def test_the_column_counts_as_event_unless_the_call_names_one(score):
    data = carrying("b")
    assert score(data, "y").equals(score(PLAIN, "y", event="b"))
    assert not score(data, "y").equals(score(PLAIN, "y", event="a"))
    assert score(data, "y", event="a").equals(score(PLAIN, "y", event="a"))
    assert score(data, "y", event_level="first").equals(score(PLAIN, "y", event_level="first"))


def test_metrics_takes_an_unnamed_probability_for_the_carried_class():
    data = carrying("b").with_columns(p=1 - pl.col(".pred_a")).drop(".pred_a")
    assert kf.metrics(data, "y", ".pred_class", "p")[".estimate"][-1] == pytest.approx(5 / 6)


def test_a_sets_own_event_wins():
    assert kf.metric_set(kf.recall, event="a")(carrying("b"), "y")[".estimate"].item() == 0.75


@pytest.mark.parametrize(("positive", "negative"), [("b", "a"), (7, 3), (0, 1), (False, True)])
def test_it_survives_a_filter_that_leaves_no_positive_row(positive, negative):
    data = carrying(positive, pl.DataFrame({"y": [negative], ".pred_class": [negative]}))
    assert kf.conf_mat(data, "y").positive == positive
    assert kf.outcome_type(data, "y")[".outcome_type"].item() == "TN"


def test_it_holds_in_every_group():
    data = pl.concat([carrying("b").with_columns(model=name) for name in (1, 2)])
    assert recalls(data, by="model") == [2 / 3, 2 / 3]


@pytest.mark.parametrize("other", [carrying("a"), PLAIN])
@pytest.mark.parametrize("by", [None, "model"])
def test_stacked_frames_that_disagree_are_refused_until_the_call_decides(other, by):
    parts = [carrying("b").with_columns(model=1), other.with_columns(model=2)]
    data = pl.concat(parts, how="diagonal")
    with pytest.raises(kf.KnnframeError, match="different positive classes.*event="):
        kf.recall(data, "y", by=by)
    assert recalls(data, by=by, event="b") == [2 / 3] * (2 if by else 1)
    assert recalls(data.filter(model=2)) == [0.75]


def test_naming_the_default_class_agrees_with_naming_none():
    assert recalls(pl.concat([carrying("a"), PLAIN], how="diagonal")) == [0.75]


def test_rows_that_have_no_prediction_have_no_say():
    data = pl.concat([carrying("b"), pl.DataFrame({"y": ["a"]})], how="diagonal")
    with pytest.warns(kf.KnnframeWarning, match="left out 1 row"):
        assert recalls(data) == [2 / 3]


def test_a_class_that_the_truth_lacks_is_refused():
    with pytest.raises(kf.KnnframeError, match="'.event' names the positive class 'yes'"):
        kf.recall(carrying("yes"), "y")


def test_a_curve_has_the_column_only_if_a_class_was_named():
    assert kf.pr_curve(PLAIN, "y").columns == [".threshold", "recall", "precision"]
    assert kf.pr_curve(carrying("b"), "y")[".event"].unique().to_list() == ["b"]
