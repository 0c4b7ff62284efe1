"""Kriging weights, against a direct solve of the kriging system."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st
from scipy.spatial.distance import cdist

import knnframe as kf

pytestmark = pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")


def table(rows, values=10**6, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, values, (rows, columns)) / values
    return pl.DataFrame(x, orient="row").with_columns(y=x.sum(axis=1) + rng.normal(0, 0.05, rows))


def kriged(k, data, **args):
    return kf.knn_spec(k, "kriging", **args).fit("y ~ .", data)


def direct_weights(x, query, k, nugget):
    """Every voting row by itself, with a Lagrange multiplier for the sum of 1."""
    scale, distances = 4 * np.sqrt(np.mean(cdist(x, x) ** 2)), cdist([query], x)[0]
    voting = np.flatnonzero(distances <= np.sort(distances)[k - 1] * (1 + 1e-9))
    system = np.ones((len(voting) + 1,) * 2)
    system[:-1, :-1] = np.exp(-cdist(x[voting], x[voting]) / scale)
    system += np.diag([*[nugget / 4] * len(voting), -1])
    weights = np.zeros(len(x))
    weights[voting] = np.linalg.solve(system, [*np.exp(-distances[voting] / scale), 1])[:-1]
    return weights


@pytest.mark.slow
@settings(max_examples=40)
@given(
    rows=st.sampled_from([12, 60, 520]),
    values=st.sampled_from([3, 6, 10**6]),
    k=st.integers(1, 12),
    nugget=st.sampled_from([0.01, 0.25, 5]),
    seed=st.integers(0, 1000),
)
def test_weights_predictions_and_spreads_follow_the_system(rows, values, k, nugget, seed):
    data, new = table(rows, values, seed=seed), table(2, values, seed=seed + 1).drop("y")
    fitted, y = kriged(k, data, nugget=nugget), data["y"].to_numpy()
    voters, (predicted, spreads) = fitted.explain(new), fitted.model.predict_with_spread(new)
    for row, query in enumerate(new.to_numpy()):
        expected = direct_weights(data.drop("y").to_numpy(), query, k, nugget)
        own = voters.filter(pl.col(".row") == row)
        listed = np.bincount(own[".training_row"], own[".weight"], rows)
        assert listed == pytest.approx(expected, abs=1e-9)
        assert predicted[row] == pytest.approx(expected @ y, abs=1e-9)
        variance = np.average((y - np.average(y, weights=abs(expected))) ** 2, 0, abs(expected))
        assert spreads[row] == pytest.approx(variance**0.5, abs=1e-8)


def test_some_weights_are_negative():
    data, new = table(99), table(1, seed=1).drop("y")
    voters = kriged(30, data, nugget=0.01).explain(new)
    expected = direct_weights(data.drop("y").to_numpy(), new.row(0), 30, 0.01)
    np.testing.assert_allclose(voters[".weight"], expected[voters[".training_row"]], atol=1e-9)
    assert voters[".weight"].min() < 0


def test_every_k_comes_from_one_factorisation_for_each_nugget(monkeypatch):
    data, factorised, cholesky = table(80), [], np.linalg.cholesky
    monkeypatch.setattr(np.linalg, "cholesky", lambda a: factorised.append(len(a)) or cholesky(a))
    spec = kf.knn_spec(kf.tune(), kf.tune(), nugget=kf.tune())
    grid = {"neighbors": [1, 7, 20], "weight_func": ["cos", "kriging"], "nugget": [0.05, 1.0]}
    results = spec.tune_grid("y ~ .", kf.manual_split(data, range(70, 80)), grid, save_pred=True)
    assert sum(factorised) == 10 * 2
    for values, tuned in results.collect_predictions().partition_by(*grid, as_dict=True).items():
        alone = spec.set_args(**dict(zip(grid, values, strict=True))).fit("y ~ .", data[:70])
        np.testing.assert_allclose(tuned[".pred"], alone.predict(data[70:])[".pred"], atol=1e-10)


def test_batches_and_the_order_of_rows_change_no_bit():
    data, new = table(300, 8), table(20, 8, seed=1)
    fitted = kriged(10, data)
    assert pl.concat(map(fitted.predict, new.iter_slices(1))).equals(fitted.predict(new))
    np.testing.assert_allclose(kriged(10, data.reverse()).predict(new), fitted.predict(new))


@pytest.mark.parametrize("copies", [1, 3])
def test_tied_rows_merge_where_they_would_pass_200_points(copies):
    angles = np.linspace(0, np.pi, 250)
    ring = pl.DataFrame({"a": np.cos(angles), "b": np.sin(angles), "y": angles})
    data = pl.concat([pl.DataFrame({"a": [0.2], "b": [0.0], "y": [9.5]}), *[ring] * copies])
    weights = kriged(2, data).explain({"a": [0], "b": [0]})[".weight"].to_numpy()
    assert weights[1:] == pytest.approx((1 - weights[0]) / (250 * copies))
    assert 0.5 < weights[0] < 1
    few = kriged(2, data.head(200)).explain({"a": [0], "b": [0]})[".weight"]
    assert few[1:].n_unique() > 100


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_change_nothing(unit):
    data, new = table(40), table(5, seed=1)
    scaled, new_scaled = (part.with_columns(pl.exclude("y") * unit) for part in (data, new))
    np.testing.assert_allclose(kriged(9, scaled).predict(new_scaled), kriged(9, data).predict(new))


def test_degenerate_rows_still_get_a_prediction():
    same = kriged(2, {"x": [1, 1, 1], "y": [1.5, 2.5, 5.0]})
    assert same.predict({"x": [1, 1e12]})[".pred"].to_list() == pytest.approx([3, 3])
    near = kriged(3, {"x": [0.3, 0.1 + 0.2, 9], "y": [1.5, 2.5, 5.0]}, nugget=1e-300)
    assert near.predict({"x": [0.3]}).item() == pytest.approx(2, abs=1e-4)
    assert same.predict(pl.DataFrame(schema={"x": pl.Float64})).is_empty()


@pytest.mark.slow
def test_memory_does_not_grow_with_the_new_rows():
    fitted, new = kriged(200, table(300)), table(1500, seed=1)
    tracemalloc.start()
    fitted.predict(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(new) * 200**2 * 8 / 4


def test_it_prints_saves_and_stays_out_of_default_grids(tmp_path):
    data = table(40)
    fitted = kriged(9, data, nugget=0.05)
    assert "weight_func = 'kriging'\n  nugget = 0.05" in repr(fitted.spec)
    fitted.save(tmp_path / "model.knn")
    assert kf.load(tmp_path / "model.knn").predict(data).equals(fitted.predict(data))
    split = kf.manual_split(data, range(5))
    tried = kf.knn_spec(3, kf.tune()).tune_grid("y ~ .", split).collect_metrics()
    assert "kriging" not in tried["weight_func"]
    tried = kf.knn_spec(3, "kriging", nugget=kf.tune()).tune_grid("y ~ .", split).collect_metrics()
    assert set(tried["nugget"]) == {0.01, 0.05, 0.25, 1.25}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"engine": "kknn"}, 'engine="numpy"'),
        ({"mode": "classification"}, "regression"),
        ({"dist_power": 1}, "Euclidean"),
        ({"distance": "cosine"}, "Euclidean"),
        ({"neighbors": 201}, "at most 200"),
        ({"nugget": 0}, "nugget"),
        ({"nugget": 1, "weight_func": None}, "is for kriging"),
    ],
)
def test_anything_else_is_refused(arguments, message):
    with pytest.raises(kf.KnnframeError, match=message):
        kf.knn_spec(**{"weight_func": "kriging"} | arguments)


@pytest.mark.parametrize("nugget", [1, kf.tune()])
def test_a_nugget_cannot_be_set_on_another_kernel(nugget):
    with pytest.raises(kf.KnnframeError, match="is for kriging"):
        kf.knn_spec(5, "triangular").set_args(nugget=nugget)
    assert kf.knn_spec(5).set_args(weight_func="kriging", nugget=nugget).nugget == nugget
    assert kf.knn_spec(5, kf.tune()).set_args(nugget=nugget).nugget == nugget


def test_classes_are_refused_in_a_fit_and_in_tuning(iris):
    with pytest.raises(kf.KnnframeError, match="regression"):
        kf.knn_spec(5, "kriging").fit("Species ~ .", iris)
    for resamples in (kf.vfold_cv(iris, 2, seed=1), kf.loo_cv(iris)):
        with pytest.raises(kf.KnnframeError, match="regression"):
            kf.knn_spec(5, kf.tune()).tune_grid(
                "Species ~ .", resamples, {"weight_func": ["cos", "kriging"]}
            )
