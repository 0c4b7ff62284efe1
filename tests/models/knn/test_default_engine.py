"""The default engine: its definition, the known faults of KNN, and what must never matter."""

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings, strategies as st

import knnframe as kf
from knnframe.models.knn import default_vote
from knnframe.models.knn.default_engine import find_voters
from knnframe.models.knn.engine import VoteRule
from knnframe.models.knn.kernels import KERNELS, WEIGHT_FUNCS, DistanceKernel
from knnframe.models.knn.neighborhoods import NeighborFinder
from knnframe.search.index import NeighborIndex

pytestmark = pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")


def predicted(x, y, query, type=None, mode=None, **args):
    mode = mode or ("classification" if isinstance(y[0], str) else "regression")
    fitted = kf.fit(kf.knn_spec(mode=mode, **args), "y ~ x", {"x": x, "y": y})
    return fitted.predict({"x": [query]}, type).row(0)


def test_rows_tied_at_the_kth_distance_all_vote():
    assert predicted([-1, 1], [10, 20], 0, neighbors=1) == (15,)
    assert predicted([1, -1], [20, 10], 0, neighbors=1) == (15,)
    assert predicted([3] * 5000, [10, 20] * 2500, 0, neighbors=1) == (15,)


def test_distances_that_differ_by_rounding_are_tied():
    assert predicted([0.1, 0.3], [10, 20], 0.2, neighbors=1) == (15,)


def test_ties_are_measured_from_the_kth_distance_and_do_not_chain():
    x = [1, 1 + 0.8e-9, 1 + 1.6e-9]
    assert predicted(x, [0, 10, 80], 0, neighbors=1) == (5,)
    assert predicted(x, [0, 10, 80], 0, neighbors=2) == (30,)


def test_a_tied_vote_goes_to_the_first_level_or_the_nearest():
    assert predicted([1, 2], ["b", "a"], 0, "prob", neighbors=2) == (0.5, 0.5)
    assert predicted([1, 2], ["b", "a"], 0, neighbors=2) == ("a",)
    assert predicted([1, 2], ["b", "a"], 0, neighbors=2, vote_ties="nearest") == ("b",)
    x, y = [1, 2, 3, 4, 5], ["a", "c", "b", "b", "c"]
    assert predicted(x, y, 0, neighbors=5, vote_ties="nearest") == ("c",)


def test_timestamps_do_not_cancel():
    x = [1.7e9 + 3, 1.7e9 + 1, -1.7e9, -1.7e9 - 1]
    assert predicted(x, [1, 2, 3, 4], 1.7e9, neighbors=1) == (2,)


def test_a_large_power_works_and_a_power_of_zero_is_refused():
    assert predicted([1e4, 2e4], [1, 2], 0, neighbors=1, dist_power=100) == (1,)
    with pytest.raises(kf.KnnframeError, match="dist_power"):
        kf.knn_spec(dist_power=0)


def test_exact_matches_take_the_weight():
    [value] = predicted([0, 0, 1], [2, 4, 100], 0, neighbors=3, weight_func="inv")
    assert value == pytest.approx(3, abs=1e-3)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("distance", [0, 1])
def test_equally_distant_rows_weigh_the_same(kernel, distance):
    x = [distance, -distance, distance]
    [value] = predicted(x, [10, 20, 60], 0, neighbors=2, weight_func=kernel)
    assert value == pytest.approx(30)


def test_the_bandwidth_is_the_first_distance_beyond_the_voters():
    triangular = {"weight_func": "triangular"}
    assert predicted([1, 2, 4], [10, 20, 99], 0, neighbors=2, **triangular) == (14,)
    [value] = predicted([1, 2, -2, 4], [10, 20, 30, 99], 0, neighbors=2, **triangular)
    assert value == pytest.approx((0.75 * 10 + 0.5 * 50) / 1.75)


def test_with_every_row_voting_the_bandwidth_is_twice_the_farthest():
    assert predicted([1, 2], [10, 20], 0, neighbors=2, weight_func="triangular") == (14,)


def test_tied_rows_share_the_weights_of_their_ranks():
    # Ranks weigh 2, 1 and, past K, 0. The two rows at distance 2 share 1 + 0.
    [value] = predicted([1, 2, -2], [10, 20, 40], 0, neighbors=2, weight_func="rank")
    assert value == pytest.approx((2 * 10 + 0.5 * 60) / 3)


def test_nothing_is_scaled_unless_the_recipe_says_so():
    data, new = pl.DataFrame({"a": [0, 1], "b": [0, 100], "y": ["p", "q"]}), {"a": [0], "b": [60]}
    spec, plain = kf.knn_spec(neighbors=1), kf.recipe("y ~ .", data)
    with pytest.warns(kf.KnnframeWarning, match="'b'.*swamps"):
        assert kf.workflow(plain, spec).fit(data).predict(new).item() == "q"
    assert kf.workflow(plain.step_normalize("a", "b"), spec).fit(data).predict(new).item() == "p"
    assert "a plain vote" in repr(spec)


@pytest.mark.parametrize("k", [0, -1, 2.5, True, "5", None, [1, 2]])
def test_a_bad_k_is_refused(k):
    with pytest.raises(kf.KnnframeError, match="neighbors"):
        kf.knn_spec(neighbors=k)


def test_k_may_be_a_numpy_integer_and_is_limited_only_by_the_training_rows():
    assert predicted([1, 2, 3], [3, 6, 9], 0, neighbors=np.int64(3)) == (6,)
    with pytest.raises(kf.KnnframeError, match="4 exceeds the 3 training rows"):
        predicted([1, 2, 3], [3, 6, 9], 0, neighbors=4)


def test_text_predictors_are_refused_naming_the_step(penguins):
    with pytest.raises(kf.KnnframeError, match="'island'.*step_dummy"):
        kf.fit(kf.knn_spec(), "sex ~ island + bill_len", penguins)


def test_changing_the_source_array_does_not_change_the_model():
    x = np.array([0.0, 10.0])
    fitted = kf.fit(kf.knn_spec(neighbors=1), "y ~ x", pl.DataFrame({"x": x, "y": ["a", "b"]}))
    x[:] = x[::-1].copy()
    assert fitted.predict({"x": [0.0]}).item() == "a"


@st.composite
def problems(draw):
    """Small tied data, or enough repeats to be collapsed; classes or numbers; any kernel."""
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    rows, columns = draw(st.sampled_from([3, 12, 60, 700])), draw(st.integers(1, 4))
    values = rng.integers(0, draw(st.sampled_from([3, 8, 10**6])), (rows + 9, columns)) / 10
    mode = draw(st.sampled_from(["classification", "regression"]))
    y = rng.normal(size=rows + 9) if mode == "regression" else rng.choice(list("abc"), rows + 9)
    if mode == "classification":
        y[:3] = rng.permutation(list("abc"))  # a class that only the test rows have is refused
    data = pl.DataFrame(values, orient="row").with_columns(y=y)
    spec = kf.knn_spec(
        neighbors=draw(st.integers(1, min(rows, 20))),
        weight_func=draw(st.sampled_from(list(KERNELS))),
        dist_power=draw(st.sampled_from([2, 2, 1, 3])),
        mode=mode,
        vote_ties=draw(st.sampled_from(["first", "nearest"])),
    )
    return spec, data[:rows], data[rows:]


def predictions(spec, training, new):
    augmented = kf.fit(spec, "y ~ .", training).augment(new)
    return augmented.select(pl.selectors.starts_with(".pred"))


def assert_close(left, right):
    assert left.columns == right.columns
    for a, b in zip(left, right, strict=True):
        if a.dtype.is_float():
            np.testing.assert_allclose(a, b, rtol=0, atol=1e-9)
        else:
            assert a.to_list() == b.to_list()


def weights_by_definition(spec, distances, predictors):
    k, kernel, ordered = spec.neighbors, KERNELS[spec.kernel], np.sort(distances)
    votes = distances <= ordered[k - 1] * (1 + 1e-9)
    if spec.is_plain_vote:
        return votes * 1.0
    if isinstance(kernel, DistanceKernel):
        bandwidth = distances[~votes].min() if not votes.all() else 2 * ordered[-1] or 1
        return votes * kernel.weigh(np.clip(distances / bandwidth, 1e-6, 1 - 1e-6), k)
    by_rank = np.append(kernel.weigh(k, predictors), np.zeros(len(distances) - k))
    return np.array([by_rank[np.isclose(ordered, d, rtol=1e-9, atol=0)].mean() for d in distances])


@given(problems())
def test_predictions_follow_the_definition(problem):
    spec, training, new = problem
    got, x, y = predictions(spec, training, new), training.drop("y").to_numpy(), training["y"]
    for position, query in enumerate(new.drop("y").to_numpy()):
        distances = np.linalg.norm(x - query, spec.dist_power, axis=1)
        weights = weights_by_definition(spec, distances, x.shape[1])
        if spec.mode == "regression":
            assert got[".pred"][position] == pytest.approx(np.average(y, weights=weights), abs=1e-8)
            continue
        row = got.row(position, named=True)
        for level in set(y):
            share = np.average((y == level).to_numpy(), weights=weights)
            assert row[f".pred_{level}"] == pytest.approx(share, abs=1e-8)
        assert row[f".pred_{row['.pred_class']}"] == max(list(row.values())[1:])


@given(problems(), st.randoms(use_true_random=False))
def test_the_order_of_rows_and_columns_changes_nothing(problem, random):
    spec, training, new = problem
    rows = np.random.default_rng(random.randrange(1000)).permutation(training.height)
    shuffled = training[rows][random.sample(training.columns, training.width)]
    assert_close(predictions(spec, shuffled, new), predictions(spec, training, new))


@pytest.mark.slow
@given(problems())
def test_the_batch_size_changes_no_bit(problem):
    spec, training, new = problem
    fitted = kf.fit(spec, "y ~ .", training)
    alone = pl.concat(fitted.augment(row) for row in new.iter_slices(1))
    assert alone.equals(fitted.augment(new))


@given(problems(), st.booleans())
def test_tuning_equals_a_separate_fit_at_each_k(problem, short_of_memory):
    spec, training, new = problem
    split = kf.manual_split(pl.concat([training, new]), range(len(training), len(training) + 9))
    grid = {
        "neighbors": sorted({1, 2, 3, spec.neighbors}),
        "weight_func": sorted({"rectangular", spec.weight_func}),
    }
    tunable = spec.set_args(neighbors=kf.tune(), weight_func=kf.tune())
    with pytest.MonkeyPatch.context() as patch:
        if short_of_memory:
            patch.setattr("knnframe.models.knn.engine._NUMBERS_PER_BLOCK", 60)
            patch.setattr(default_vote, "_TOTALS_AT_ONCE", 60)
        saved = tunable.tune_grid("y ~ .", split, grid, save_pred=True).collect_predictions()
    for (k, kernel), tuned in saved.partition_by(*grid, as_dict=True).items():
        separate = predictions(spec.set_args(neighbors=k, weight_func=kernel), training, new)
        assert_close(tuned[separate.columns], separate)


def summed_over_explain(fitted, new):
    """What the listed weights make of the listed outcomes, in the columns of a prediction."""
    weight, y = pl.col(".weight"), pl.col("y")
    sums = {".pred": weight * y}
    if fitted.levels is not None:
        sums = {f".pred_{level}": weight * (y == level) for level in fitted.levels.values}
    by_row = fitted.explain(new).group_by(".row", maintain_order=True)
    return by_row.agg(**{name: terms.sum() for name, terms in sums.items()}).drop(".row")


def assert_one_vote(spec, training, new):
    split = kf.manual_split(pl.concat([training, new]), range(len(training), len(training) + 9))
    grid = {"neighbors": sorted({1, spec.neighbors, min(len(training), spec.neighbors + 4)})}
    tuned = spec.set_args(neighbors=kf.tune()).tune_grid("y ~ .", split, grid, save_pred=True)
    in_tuning = tuned.collect_predictions().filter(neighbors=spec.neighbors)
    fitted = spec.fit("y ~ .", training)
    in_fit, explained = predictions(spec, training, new), summed_over_explain(fitted, new)
    assert_close(in_tuning[in_fit.columns], in_fit)
    assert_close(explained, in_fit[explained.columns])


@pytest.mark.parametrize("kernel", WEIGHT_FUNCS)
@settings(max_examples=12)
@given(problem=problems())
def test_tuning_a_fit_and_explain_agree(kernel, problem):
    spec, training, new = problem
    if kernel == "kriging":
        assume(spec.mode == "regression")
        spec = spec.set_args(dist_power=2)
    assert_one_vote(spec.set_args(weight_func=kernel), training, new)


def test_neighbours_and_weights_need_no_outcome():
    finder = NeighborFinder(np.array([[1.0], [4.0], [2.0]]))
    voters = find_voters(finder, np.zeros((1, 1)), VoteRule(2, "triangular"))
    assert voters.training_row.tolist() == [0, 2]
    assert voters.weight == pytest.approx([0.6, 0.4])


def test_repeated_new_rows_get_their_own_predictions_back():
    rng = np.random.default_rng(0)
    data = pl.DataFrame({"x": rng.integers(0, 40, 3000)}).with_columns(y=pl.col("x") * 1.5)
    fitted = kf.fit(kf.knn_spec(neighbors=1), "y ~ x", data)
    assert fitted.predict(data)[".pred"].to_list() == data["y"].to_list()


def test_all_kernels_and_k_share_one_search_per_fold_and_power(monkeypatch, penguins):
    calls, search = [], NeighborIndex.search
    monkeypatch.setattr(NeighborIndex, "search", lambda *a, **k: calls.append(1) or search(*a, **k))
    spec = kf.knn_spec(kf.tune(), kf.tune(), kf.tune())
    grid = {"neighbors": range(1, 9), "weight_func": list(KERNELS), "dist_power": [1, 2]}
    spec.tune_grid("sex ~ bill_len + bill_dep", kf.vfold_cv(penguins, v=3, seed=1), grid)
    assert len(calls) == 3 * 2


def test_a_recipe_learns_the_same_bits_inside_a_workflow():
    data = pl.DataFrame({"x": np.random.default_rng(0).normal(size=3000), "y": ["a", "b"] * 1500})
    recipe = kf.recipe("y ~ x", data).step_normalize("x")
    assert kf.workflow(recipe, kf.knn_spec()).fit(data).recipe.tidy(1).equals(recipe.prep().tidy(1))


@pytest.mark.parametrize("engine", ["numpy", "kknn"])
@pytest.mark.parametrize("kernel", ["rectangular", "triangular", "rank"])
@pytest.mark.parametrize("digits", [0, 6])
def test_the_spread_is_that_of_the_voters(engine, kernel, digits):
    rng = np.random.default_rng(digits)
    x, y = rng.normal(size=(720, 2)).round(digits), rng.normal(size=700) + 1e7
    new = pl.DataFrame(x[700:], ["a", "b"], orient="row")
    training = pl.DataFrame({"a": x[:700, 0], "b": x[:700, 1], "y": y})
    model = kf.knn_spec(30, kernel, engine=engine).fit("y ~ .", training).model
    estimates, spreads = model.predict_with_spread(new)
    assert (estimates == model.predict(new).estimate[0]).all()
    voters = model.voters(new)
    for row, spread in enumerate(spreads):
        own = voters.new_row == row
        variance = np.cov(y[voters.training_row[own]], aweights=voters.weight[own], bias=True)
        assert spread == pytest.approx(variance**0.5, rel=1e-6)
