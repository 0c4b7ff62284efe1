"""`knn` and the class engine. tests/r/course_scripts.py holds their draws to R's."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import knnframe as kf

X = np.array([[0, 0], [1, 0], [9, 9], [9, 8]])
NEW = np.array([[0, 8], [8, 8], [1, 1]])
CLASSES = ["a", "a", "b", "b"]


def named(rows):
    return pl.DataFrame(rows, schema=["p", "q"], orient="row")


@pytest.mark.parametrize("test", [np.asarray, np.ndarray.tolist, named])
@pytest.mark.parametrize("train", [np.asarray, np.ndarray.tolist, named, pd.DataFrame])
def test_frames_and_arrays_agree(train, test):
    if (train, test) == (pd.DataFrame, named):
        train = lambda rows: pd.DataFrame(rows, columns=["p", "q"])  # noqa: E731
    assert kf.knn(train(X), test(NEW), CLASSES).to_list() == ["a", "b", "a"]


@pytest.mark.parametrize("form", [list, np.array, pl.Series, pd.Series, pl.DataFrame])
@pytest.mark.parametrize("classes", [CLASSES, [7, 7, 3, 3], [True, True, False, False]])
def test_classes_come_back_as_they_were_given(form, classes):
    assert kf.knn(X, X, form(classes)).to_list() == classes


def test_frames_are_matched_by_name():
    train = {"p": [0, 9], "q": [9, 0]}
    assert kf.knn(train, {"q": [9], "other": ["z"], "p": [0]}, ["a", "b"]).item() == "a"


def test_a_vector_is_one_row_or_the_only_column():
    assert kf.knn(X, [8, 8], CLASSES).to_list() == ["b"]
    assert kf.knn(pl.Series([0, 1, 8, 9]), [8, 2], CLASSES).to_list() == ["b", "a"]


def test_no_test_rows_give_no_predictions():
    assert kf.knn(X, X[:0], CLASSES, prob=True).shape == (0, 2)


def test_nearly_tied_rows_vote_too():
    voted = kf.knn([1, 2, 2.00004, 5], [0], CLASSES, k=2, prob=True)
    assert voted.rows() == [("a", 2 / 3)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, NEW[:, :1], CLASSES), "2 columns, but `test` has 1"),
        ((named(X), named(NEW).drop("q"), CLASSES), "'q'"),
        ((named(X).with_columns(y=pl.Series(CLASSES)),) * 2 + (CLASSES,), "text in 'y'"),
        ((X, [[1, 2], [3]], CLASSES), "`test` must be rows of numbers"),
        ((X, [[1, np.nan]], CLASSES), "missing"),
        ((X, NEW, CLASSES[:3]), "each of the 4 rows"),
        ((X, NEW, "y"), "the classes themselves"),
        ((X, NEW, ["a", None, "b", "b"]), "missing in 1 row"),
        ((X, NEW, CLASSES, 5), "K of at most 4"),
    ],
)
def test_mistakes_are_explained(arguments, message):
    with pytest.raises(kf.KnnframeError, match=message):
        kf.knn(*arguments)


def test_the_engine_tunes_explains_and_saves(iris, tmp_path):
    formula, sepals = "Species ~ Sepal.Length + Sepal.Width", iris[:, :2]
    folds = kf.vfold_cv(iris, v=3, seed=1)

    def areas(engine):
        workflow = kf.workflow(formula, kf.knn_spec(kf.tune(), engine=engine))
        return workflow.tune_grid(folds, {"neighbors": [2, 6]}, kf.roc_auc).collect_metrics()

    assert areas("class").equals(areas("knn3"))
    kf.knn_spec(2, engine="class").fit(formula, iris).save(tmp_path / "model.knn")
    loaded = kf.load(tmp_path / "model.knn")
    kf.set_seed(3)
    expected = kf.knn(sepals, sepals, iris["Species"], k=2, prob=True, seed=3)
    assert loaded.predict(iris).equals(expected.drop("prob"))
    votes = loaded.explain(iris).group_by(".row", "Species").agg(pl.sum(".weight"))
    shares = votes.group_by(".row").agg(pl.max(".weight")).sort(".row")
    np.testing.assert_allclose(shares[".weight"], expected["prob"])


def test_the_engine_has_no_regression(iris):
    with pytest.raises(kf.KnnframeError, match='engine="knn3"'):
        kf.knn_spec(engine="class").fit("Sepal.Length ~ Sepal.Width", iris)


def test_no_test_rows_give_no_classes():
    assert kf.knn([1, 2], [], ["a", "b"]).to_list() == []
