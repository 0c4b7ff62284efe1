"""Leave-one-out by one search gives what a fit for each row gives."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st

import knnframe as kf
from knnframe.models.knn import engine
from knnframe.models.knn.kernels import KERNELS
from knnframe.models.knn.leave_one_out import is_one_search, predict_left_out
from knnframe.models.outcome import Outcome, outcome_levels
from knnframe.models.predictions import Predictions
from knnframe.search import duplicates
from tests.search.test_index import SHAPES

pytestmark = pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")

LEFT_OUT_SHAPES = SHAPES | {
    "rare flags": lambda rng, size: (rng.random(size) < 0.06).astype(float),
    "one wild row": lambda rng, size: (
        rng.normal(size=size) * np.where(np.arange(size[0]) == 1, 1e12, 1)[:, None]
    ),
    "near copies": lambda rng, size: rng.integers(0, 3, size) + rng.integers(0, 3, size) * 1e-15,
    "close ties": lambda rng, size: rng.integers(0, 3, size) + rng.integers(0, 4, size) * 1e-8,
    "far offset": lambda rng, size: rng.integers(0, 9, size) + 1e14,
}


class Folds:
    """Fits on all the rows but one, and notes which rows it was asked about."""

    def __init__(self, specs, x, y, centred, scaled):
        self.specs, self.centred, self.scaled, self.asked = specs, centred, scaled, []
        self.x, y = pl.DataFrame(x, orient="row"), pl.Series("y", y)
        self.outcome = Outcome.of(
            y, outcome_levels(y, "regression" if y.dtype.is_float() else None)
        )

    def fold(self, row):
        others = np.delete(np.arange(self.x.height), row)
        recipe = kf.recipe("y ~ .", self.x[others].with_columns(y=0.5))
        for name, centre, scale in zip(self.x.columns, self.centred, self.scaled, strict=True):
            if centre or scale:
                step = (
                    kf.step_center if not scale else kf.step_normalize if centre else kf.step_scale
                )
                recipe = step(recipe, name)
        baked = recipe.prep().bake(self.x).select(self.x.columns)
        training = baked[others], self.outcome.of_rows(others)
        return Predictions.in_order(
            list(self.specs[0].predict_candidates(self.specs, *training, baked[[row]]))
        )

    def at_once(self):
        def by_fold(row):
            self.asked.append(row)
            return self.fold(row)

        given = self.specs, self.x, self.outcome, self.centred, self.scaled, by_fold
        return Predictions.in_order(list(predict_left_out(*given)))

    def assert_equal(self, rows=None):
        rows = np.arange(self.x.height) if rows is None else rows
        got = self.at_once().of_rows(rows)
        expected = Predictions.side_by_side([self.fold(row) for row in rows.tolist()])
        np.testing.assert_allclose(got.estimate, expected.estimate, atol=1e-6)
        if expected.probabilities is not None:
            np.testing.assert_allclose(got.probabilities, expected.probabilities, atol=1e-6)


@given(
    shape=st.sampled_from(list(LEFT_OUT_SHAPES)),
    rows=st.integers(2, 45),
    flags=st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=4),
    k=st.integers(1, 12),
    kernel=st.sampled_from([*KERNELS, *["kriging"] * 4]),
    power=st.sampled_from([2, 2, 1, 0.5, 3]),
    classes=st.booleans(),
    collapses=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_it_equals_a_fit_for_each_row(
    shape, rows, flags, k, kernel, power, classes, collapses, seed
):
    if kernel == "kriging":
        power, classes = 2, False
    rng = np.random.default_rng(seed)
    x = LEFT_OUT_SHAPES[shape](rng, (rows, len(flags)))
    y = rng.choice(["a", "b", "c"], rows) if classes else rng.normal(size=rows)
    specs = [
        kf.knn_spec(min(k, rows - 1), kernel, power, vote_ties="nearest"),
        kf.knn_spec(min(2, rows - 1)),
        kf.knn_spec(1, dist_power=power),
    ]
    with pytest.MonkeyPatch.context() as patch:
        if collapses:
            patch.setattr(duplicates, "_FEWEST_ROWS", 2)
            patch.setattr(duplicates, "_FEWEST_SAMPLED_REPEATS", 0)
        Folds(specs, x, y, *zip(*flags, strict=True)).assert_equal()


@pytest.mark.parametrize("shape", ["gaussian", "cauchy", "small integers", "rare flags", "offset"])
def test_few_rows_of_a_larger_table_need_a_fit(shape):
    rng = np.random.default_rng(1)
    x, y = LEFT_OUT_SHAPES[shape](rng, (1500, 4)), rng.normal(size=1500)
    specs = [kf.knn_spec(3), kf.knn_spec(20, "triangular")]
    folds = Folds(specs, x, y, [True] * 4, [True] * 4)
    folds.assert_equal(np.concatenate([np.abs(x).argmax(axis=0), np.arange(0, 1500, 30)]))
    assert len(folds.asked) <= 15


def test_a_row_that_alone_varies_a_column_gets_one_fit(monkeypatch):
    monkeypatch.setattr(engine, "_NUMBERS_PER_BLOCK", 1)
    x = np.column_stack([np.random.default_rng(2).normal(size=30), np.arange(30) == 7, [3] * 30])
    specs = [kf.knn_spec(k, dist_power=power) for k in (1, 4) for power in (1, 2)]
    folds = Folds(specs, x, np.arange(30.0), [True] * 3, [True] * 3)
    folds.assert_equal()
    assert folds.asked == [7]


@pytest.mark.parametrize("rescales", [False, True])
def test_a_row_s_own_outcome_leaves_no_trace(rescales):
    rng = np.random.default_rng(3)
    x, y = rng.integers(0, 3, (900, 2)).astype(float), rng.normal(size=900)
    flags = [[rescales] * 2] * 2
    before = Folds([kf.knn_spec(5)], x, y, *flags).at_once().estimate[0]
    y[400] = 1e30
    after = Folds([kf.knn_spec(5)], x, y, *flags).at_once().estimate[0]
    assert before[400] == after[400]
    assert after.max() > 1e20


def test_cosine_distance_is_one_search_unless_columns_are_rescaled():
    rng = np.random.default_rng(4)
    specs = [kf.knn_spec(k, "triangular", distance="cosine") for k in (1, 6)]
    x = rng.integers(1, 4, (40, 3)).astype(float)
    Folds(specs, x, rng.normal(size=40), [False] * 3, [False] * 3).assert_equal()
    assert is_one_search(specs, rescales=False)
    assert not is_one_search(specs, rescales=True)
    assert not is_one_search([kf.nearest_neighbor()], rescales=False)


def test_k_must_leave_room_for_the_row_itself():
    folds = Folds([kf.knn_spec(3)], np.eye(3), np.arange(3.0), [False] * 3, [False] * 3)
    with pytest.raises(kf.KnnframeError, match="at most 2"):
        folds.at_once()


def test_a_row_s_own_scale_reaches_past_its_first_shortlist():
    rng = np.random.default_rng(5)
    x = np.column_stack(
        [rng.choice([-1, 1], 300) + rng.normal(size=300) * 0.03, rng.normal(size=300)]
    )
    x[0] = 28, 0  # without this row, the first column counts for almost twice as much
    folds = Folds([kf.knn_spec(30)], x, rng.normal(size=300), [True] * 2, [True] * 2)
    folds.assert_equal(np.array([0]))
    assert not folds.asked


@pytest.mark.parametrize("offset", [2e7, 1e9])
def test_ties_that_rounding_decides_are_left_to_the_fold(offset):
    rng = np.random.default_rng(6)
    x, y = np.arange(40.0)[:, None] + offset, rng.normal(size=40)
    Folds([kf.knn_spec(1), kf.knn_spec(3)], x, y, [False], [True]).assert_equal()


def test_kriging_and_cosine_in_one_grid_each_keep_their_distance():
    rng = np.random.default_rng(0)
    specs = [kf.knn_spec(3, "kriging"), kf.knn_spec(3, distance="cosine")]
    Folds(
        specs, rng.normal(size=(12, 2)), rng.normal(size=12), [False] * 2, [False] * 2
    ).assert_equal()
