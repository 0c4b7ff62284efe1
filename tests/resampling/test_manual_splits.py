import polars as pl
import pytest
from polars.testing import assert_frame_equal

import knnframe as kf
from knnframe.resampling.manual_splits import as_resamples
from knnframe.resampling.split import Scheme

IRIS = kf.datasets.iris()
KNN = kf.workflow("Species ~ .", kf.knn_spec(5))


def test_training_rows_keep_their_order_and_the_rest_are_tested():
    split = kf.manual_split(IRIS.head(5), train=[3, 0, 4])
    assert (split.training_rows.tolist(), split.testing_rows.tolist()) == ([3, 0, 4], [1, 2])
    assert kf.manual_split(IRIS, [9], train=[3, 0]).sizes == (2, 1)


def test_two_frames_score_as_the_split_that_they_came_from():
    split = kf.initial_split(IRIS, seed=1)
    remade = kf.make_splits(split.training(), split.testing().select(IRIS.columns[::-1]))
    assert_frame_equal(remade.testing(), split.testing())
    assert_frame_equal(*(KNN.last_fit(s).collect_metrics() for s in (split, remade)))


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        (pl.Series([1]), pl.Series([2.5]), pl.Float64),
        (pl.Series([1]), pl.Series([None], dtype=pl.String), pl.Int64),
        (pl.Series(["b"], dtype=pl.Enum(["b"])), pl.Series(["a"]), pl.Enum(["b", "a"])),
        (
            pl.Series(["b"], dtype=pl.Enum(["z", "b"])),
            pl.Series(["a"], dtype=pl.Enum(["a", "b"])),
            pl.Enum(["z", "b", "a"]),
        ),
    ],
)
def test_frames_read_apart_get_one_type(first, second, dtype):
    column = kf.make_splits({"^a.*$": first}, {"^a.*$": second}).data.get_column("^a.*$")
    assert (column.dtype, column.to_list()) == (dtype, [first[0], second[0]])


def test_a_list_of_splits_serves_as_resamples():
    folds = kf.vfold_cv(IRIS, 3, seed=1)
    apart = [kf.make_splits(fold.training(), fold.testing()) for fold in folds]
    expected = KNN.fit_resamples(folds).collect_metrics()
    for given in (list(folds), apart, kf.manual_rset(apart, ["a", "b", "c"])):
        assert_frame_equal(KNN.fit_resamples(given).collect_metrics(), expected)


def test_labels_stay_if_they_tell_the_splits_apart():
    folds = kf.vfold_cv(IRIS, 3, seed=1)
    splits = [kf.initial_split(IRIS, seed=seed) for seed in (1, 2)]
    assert [s.ids["id"] for s in as_resamples([folds[2], folds[0]])] == ["Fold3", "Fold1"]
    assert [s.ids["id"] for s in as_resamples(splits)] == ["Resample1", "Resample2"]
    assert [s.ids["id"] for s in kf.manual_rset(splits, ["b", "a"])] == ["b", "a"]
    assert as_resamples(splits).data.height == 150


@pytest.mark.parametrize(
    ("made", "scheme"),
    [
        (kf.vfold_cv(IRIS, repeats=2, seed=1), Scheme("folds", 1)),
        (kf.loo_cv(IRIS, seed=2), Scheme("folds", 2)),
        (kf.create_folds(IRIS, "Species", seed=3), Scheme("folds", 3)),
        (kf.group_vfold_cv(IRIS, "Species", seed=4), Scheme("folds", 4, group="Species")),
        (kf.initial_split(IRIS, seed=5), Scheme("holdouts", 5)),
        (kf.initial_validation_split(IRIS, seed=6).validation_set(), Scheme("holdouts", 6)),
        (kf.create_data_partition(IRIS, "Species", seed=7), Scheme("holdouts", 7)),
        (kf.mc_cv(IRIS, seed=8), Scheme("holdouts", 8)),
        (list(kf.bootstraps(IRIS, seed=9)), Scheme("bootstraps", 9)),
        ([kf.initial_split(IRIS, seed=seed) for seed in (1, 2)], Scheme("holdouts")),
        ([kf.initial_split(IRIS, seed=1), kf.initial_time_split(IRIS)], Scheme("manual")),
        (kf.manual_split(IRIS, [0]), Scheme("manual")),
    ],
)
def test_splits_say_how_they_were_drawn(made, scheme):
    assert as_resamples(made).scheme == scheme


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kf.manual_split(IRIS), "`test` or `train`"),
        (lambda: kf.manual_split(IRIS, train=[150]), "`train` holds 150"),
        (lambda: kf.manual_split(IRIS, [1, 2], train=[2, 3]), "both pick the rows 2"),
        (lambda: kf.make_splits(IRIS, IRIS.drop("Species")), "not all have 'Species'"),
        (lambda: kf.make_splits(IRIS, IRIS.clear()), "`assessment` has no rows"),
        (lambda: kf.make_splits({"a": [1]}, {"a": ["1"]}), "Cast them to one type"),
        (lambda: kf.make_splits({"analysis": [0], "assessment": [1]}, IRIS), "manual_split"),
        (lambda: kf.manual_rset(kf.manual_split(IRIS, [0])), "a list of splits"),
        (lambda: kf.manual_rset([kf.manual_split(IRIS, [0])] * 2, ["a", "a"]), "2 different"),
        (lambda: as_resamples([IRIS]), r"resamples\[0\]` must be a split"),
        (lambda: as_resamples([]), "no splits"),
    ],
)
def test_mistakes_get_a_plain_message(call, message):
    with pytest.raises(kf.KnnframeError, match=message):
        call()


def test_testing_rows_in_plain_text_keep_the_training_rows_positive_class():
    test = pl.DataFrame({"x": [1, 2, 3], "y": ["no", "no", "yes"]})
    train = test.cast({"y": pl.Enum(["yes", "no"])})
    final = kf.workflow("y ~ x", kf.knn_spec(1)).last_fit(kf.make_splits(train, test), kf.recall)
    assert final.event == "yes"
