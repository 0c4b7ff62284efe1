"""The arithmetic behind the learned distance, each part against a slower, plainer route."""

import numpy as np
import polars as pl
import pytest

from knnframe.core.levels import Levels
from knnframe.recipes.steps.learned_distance.examples import Examples
from knnframe.recipes.steps.learned_distance.ridge_score import ridge_score
from knnframe.recipes.steps.learned_distance.weight_descent import VotingRows


@pytest.mark.parametrize(("rows", "outcomes"), [(30, 1), (300, 3)])
def test_the_gradient_matches_finite_differences(rows, outcomes):
    rng = np.random.default_rng(0)
    voting = VotingRows(*(rng.normal(size=(rows, n)) for n in (6, outcomes, outcomes, outcomes)))
    weights = np.array([0.5, 1.2, 0, 2.0, 0.1, 0.8, 1.5])  # a hidden axis; the score's is last

    def loss(log_changes):
        changed = weights * np.exp(log_changes)
        return voting.loss(changed[:-1], changed[-1])[0]

    _, axis_gradient, score_gradient = voting.loss(weights[:-1], weights[-1])
    differences = [(loss(step) - loss(-step)) / 2e-6 for step in 1e-6 * np.eye(7)]
    assert np.count_nonzero(differences) == 6
    np.testing.assert_allclose([*axis_gradient, score_gradient], differences, atol=1e-8)


@pytest.mark.parametrize("width", [5, 60])
def test_left_out_scores_match_fitting_again_without_the_row(width):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, width))
    y = x[:, :1] + rng.normal(size=(40, 1))
    x, y = x - x.mean(0), y - y.mean(0)
    score = ridge_score(x, y, np.zeros(width, int))
    penalty = (x.T @ (y - score.fitted) / score.coefficients).mean()  # from the normal equations
    for row in range(3):
        others, outcomes = np.delete(x, row, 0), np.delete(y, row, 0)
        centred = others - others.mean(0)
        coefficients = np.linalg.solve(
            centred.T @ centred + penalty * np.eye(width), centred.T @ outcomes
        )
        expected = outcomes.mean() + (x[row] - others.mean(0)) @ coefficients
        np.testing.assert_allclose(score.left_out[row], expected, rtol=1e-6)


def examples_of(labels):
    series = pl.Series("y", labels)
    return Examples.of(series, Levels.of(series))


def test_a_sample_keeps_every_row_of_a_rare_class():
    sample = examples_of(["a"] * 990 + ["b"] * 10).at_most(100, np.random.default_rng(0))
    assert np.bincount(sample.outcome).tolist() == [90, 10]
    assert sample.rows[-10:].tolist() == list(range(990, 1000))


def test_copies_go_but_rows_that_are_alike_by_chance_stay():
    examples = examples_of(["a", "b", "a", "b", "a", "b"])
    copied, alike = pl.Series([1, 2, 1, 2, 3, 2]), pl.Series([1, 1, 1, 2, 2, 2])
    assert examples.without_copies([copied]).rows.tolist() == [0, 1, 4]
    assert examples.without_copies([alike]).rows.tolist() == [0, 1, 2, 3, 4, 5]
