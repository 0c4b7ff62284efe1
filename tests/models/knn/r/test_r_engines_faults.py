"""Awkward input for the kknn and knn3 engines, and where they leave R on purpose."""

import pickle

import numpy as np
import polars as pl
import pytest

from knnframe.core.errors import KnnframeError
from knnframe.core.levels import Levels
from knnframe.models.knn.kernels import KERNELS
from knnframe.models.knn.knn_spec import knn_spec
from knnframe.models.outcome import Outcome

both_engines = pytest.mark.parametrize("engine", ["kknn", "knn3"])
every_kernel = pytest.mark.parametrize("kernel", KERNELS)


def frame(x):
    return pl.DataFrame(
        x if isinstance(x, dict) else {"x": pl.Series(x, dtype=pl.Float64)}, strict=False
    )


def train(x, y, k=1, kernel=None, power=2, engine="kknn"):
    levels = Levels.of_text("abc") if isinstance(y[0], str) else None
    outcome = Outcome.of(pl.Series("y", list(y)), levels)
    return knn_spec(k, kernel, power, engine=engine).train(frame(x), outcome)


def estimates(model, new):
    return model.predict(frame(new)).estimate[0].tolist()


@both_engines
@pytest.mark.parametrize("far_rows", [0, 5000])
def test_a_large_offset_does_not_cancel(engine, far_rows):
    x = [1.7e9 + 3, 1.7e9 + 1, *(-1.7e9 - np.arange(far_rows))]
    assert estimates(train(x, range(len(x)), engine=engine), [1.7e9]) == [1]


def test_a_high_power_neither_overflows_nor_vanishes():
    model = train([-1, 0, 1], [10, 20, 30], k=2, kernel="inv", power=100)  # the sd is 1
    far = model.voters(frame([1e4]))
    assert far.training_row.tolist() == [2, 1]
    assert far.distance.tolist() == [9999, 1e4]
    assert model.voters(frame([1e-5])).distance[0] == 1e-5
    assert estimates(train([1e-5, 2e-5, 4e-5, 9], range(4), power=100), [1.9e-5]) == [1]


@both_engines
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_tiny_and_huge_units(engine, unit):
    model = train(np.array([1, 2, 4]) * unit, [10, 20, 40], engine=engine)
    assert estimates(model, [2.2 * unit]) == [20]


@every_kernel
@pytest.mark.parametrize("power", [0.001, 2, 1000])
@pytest.mark.parametrize("k", [2, 4])
def test_extreme_settings_give_probabilities(kernel, power, k):
    x = {"x": [0, 0.1, 0.1, 0.3], "z": [1, 2, 2, 9], "w": [4, 3, 3, 1], "t": list("uvvw")}
    new = {"x": [0.1, 1e308, -1e308], "z": [2, 0, 5], "w": [3, 0, 0], "t": list("vuw")}
    shares = train(x, "abca", k, kernel, power).predict(frame(new)).probabilities[0]
    np.testing.assert_allclose(shares.sum(axis=0), 1)


@both_engines
def test_huge_outcomes_do_not_overflow(engine):
    model = train([0, 1, 2], [1.5e308] * 3, k=3, engine=engine)
    assert estimates(model, [0]) == pytest.approx([1.5e308])


def test_exact_matches_take_the_inverse_weight():
    model = train([0, 0, 1, 2], [2, 4, 100, 0], k=3, kernel="inv")
    assert estimates(model, [0]) == pytest.approx([3], abs=1e-3)


@pytest.mark.parametrize("kernel", ["triangular", "biweight", "triweight"])
def test_tiny_weights_still_give_the_mean(kernel):
    assert estimates(train([1, 1, 1, 9], [7, 7, 7, 0], 2, kernel), [0]) == pytest.approx([7])


def test_triangular_weights():
    assert estimates(train([1, 2, 4], [10, 20, 99], 2, "triangular"), [0]) == pytest.approx([14])


@pytest.mark.parametrize("power", [0.5, 1, 2, 3])
@pytest.mark.parametrize("kernel", ["rectangular", "triangular"])
def test_every_row_votes_once_when_k_is_n(kernel, power):
    model = train([1, 2, 2, 4], [1, 10, 100, 1000], 4, kernel, power)
    assert estimates(model, [0]) == pytest.approx([1111 / 4])
    assert model.voters(frame([0])).training_row.tolist() == [0, 1, 2, 3]


def test_a_tied_plain_vote_goes_to_the_class_whose_last_voter_is_nearer():
    assert estimates(train([1, 2, 3, 4, 9], "abbaa", 4, "rectangular"), [0]) == [1]
    assert estimates(train([1, 2, 3, 4, 9], "baabb", 4, "rectangular"), [0]) == [0]


def test_knn3s_tolerance_depends_on_the_order_of_the_rows():
    def share_of_a(x, y, k):
        return train(x, y, k, engine="knn3").predict(frame([0])).probabilities[0, 0, 0]

    assert share_of_a([1, 1.00004, 5], "abb", k=1) == 1
    assert share_of_a([1, 2, 2.00004, 5], "aabb", k=2) == 2 / 3


@both_engines
@pytest.mark.parametrize("rows", [0, 1, 3])
@pytest.mark.parametrize(("x", "k"), [([5], 1), ([1, 2, 3], 1), ([1, 2, 3], 3)])
def test_shapes(engine, rows, x, k):
    model, new = train(x, "aca"[: len(x)], k, engine=engine), frame([0] * rows)
    predictions = model.predict(new)
    assert predictions.estimate.tolist() == [[0] * rows]
    assert predictions.probabilities.shape == (1, 3, rows)
    assert model.voters(new).shares(np.arange(rows * k)).shape == (rows * k, 1)


@both_engines
def test_an_absent_class_has_no_probability(engine):
    shares = train([1, 9], "ac", engine=engine).predict(frame([2, 8])).probabilities[0]
    assert shares.tolist() == [[1, 0], [0, 0], [0, 1]]


@both_engines
@pytest.mark.parametrize(
    ("value", "words"), [(None, "missing"), (np.nan, "missing"), (np.inf, "inf")]
)
def test_incomplete_rows_are_refused(engine, value, words):
    with pytest.raises(KnnframeError, match=words):
        train([1, value, 3], "abc", engine=engine)
    with pytest.raises(KnnframeError, match=words):
        train([1, 2, 3], "abc", engine=engine).predict(frame([1, value, 3]))


@both_engines
def test_an_unseen_level_is_refused(engine):
    with pytest.raises(KnnframeError, match="'w'.*step_novel"):
        train({"t": ["u", "v"]}, "ab", engine=engine).predict(frame({"t": ["w"]}))


@both_engines
def test_no_predictors_are_refused(engine):
    empty = frame([1, 2]).drop("x")
    with pytest.raises(KnnframeError, match="No predictors"):
        knn_spec(1, engine=engine).train(empty, Outcome("y", np.zeros(2), None))


@both_engines
def test_text_with_one_level_leaves_all_rows_equally_near(engine):
    model = train({"t": ["u", "u"]}, [1, 3], 2, "rectangular", engine=engine)
    assert estimates(model, {"t": ["u"]}) == [2]


@pytest.mark.parametrize("constant", [[0.1] * 3, [0.3, 0.1 + 0.2, 0.3]])
def test_kknn_ignores_a_constant_column(constant):
    model = train({"c": constant, "x": [1e-20, 2e-20, 3e-20]}, [1, 2, 3])
    voters = model.voters(frame({"c": [0.2], "x": [2.9e-20]}))
    assert voters.training_row.tolist() == [2]
    assert voters.shares(np.arange(1)).tolist() == [[0, 1]]


def test_a_text_predictors_indicators_have_one_share():
    model = train({"t": list("uvw"), "x": [-1, 0, 1]}, [1, 2, 3], k=3)
    voters = model.voters(frame({"t": ["u"], "x": [-1]}))
    # Each indicator has variance 1/3 and weight 1/3, so differing text adds 2 to the square.
    np.testing.assert_allclose(voters.distance**2, [0, 3, 6])
    np.testing.assert_allclose(
        voters.shares(np.arange(3)), [[0, 0], [2 / 3, 1 / 3], [1 / 3, 2 / 3]]
    )


def test_5000_equal_rows():
    x, y = [1] * 5000 + [2], [*range(5000), -1]
    assert estimates(train(x, y, 3, engine="knn3"), [0, 1]) == [2499.5] * 2
    assert estimates(train(x, y, 3, "rectangular"), [0, 1]) == [1] * 2


@both_engines
def test_a_model_survives_pickling(engine):
    model = train(np.arange(5000), range(5000), engine=engine)
    assert estimates(model, [7.2]) == estimates(pickle.loads(pickle.dumps(model)), [7.2]) == [7]
