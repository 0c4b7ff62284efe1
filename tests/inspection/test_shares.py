"""`explain` gives a share for each original column, and stays small."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.inspection import explain, shares

each_engine = pytest.mark.parametrize("engine", ["numpy", "kknn", "knn3", "class"])


def table(rows=50, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "g": rng.choice([*"abcd"], rows),
            "e": rng.normal(size=(rows, 3)),
            "x": rng.normal(size=rows),
            "y": rng.choice([*"pq"], rows),
        }
    )


def shares_in(votes):
    return votes.select(pl.selectors.starts_with(".share_"))


def peak_mb(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


@each_engine
def test_a_share_is_the_squared_distance_made_by_changing_one_column(engine):
    data, new = table(), table(1, seed=1)
    recipe = kf.recipe("y ~ .", data).step_dummy("g", one_hot=True)
    fitted = kf.knn_spec(40, engine=engine).fit(recipe, data)
    votes = fitted.explain(new)

    def coordinates(rows):
        baked = fitted.extract_recipe().bake(rows)
        return np.hstack([baked["e"].to_numpy(), baked.drop("e", "y").to_numpy()])

    unit = coordinates(data).std(axis=0, ddof=1) if engine == "kknn" else 1
    neighbors, asking = data[votes[".training_row"]], new[[0] * votes.height]
    gaps = [coordinates(asking.with_columns(neighbors[n])) - coordinates(new) for n in "gex"]
    terms = np.array([((gap / unit) ** 2).sum(axis=1) for gap in gaps])
    assert shares_in(votes).columns == [".share_g", ".share_e", ".share_x"]
    assert pytest.approx(terms / terms.sum(axis=0)) == shares_in(votes).to_numpy().T
    assert [name for name in votes.columns if name in data.columns] == ["y", "g", "x"]


@pytest.mark.parametrize("engine", ["kknn", "knn3"])
def test_a_formulas_dummies_count_together(engine):
    votes = kf.knn_spec(40, engine=engine).fit("y ~ g + x", table()).explain({"g": ["a"], "x": [0]})
    assert shares_in(votes).columns == [".share_g", ".share_x"]
    assert ((votes[".share_g"] > 0) == (votes["g"] != "a")).all()


def test_components_and_interactions_keep_shares_of_their_own():
    recipe = kf.recipe("y ~ .", table()).step_dummy("g").step_interact("x:g_b")
    votes = kf.knn_spec().fit(recipe.step_pca("e", num_comp=2), table()).explain(table(3, seed=1))
    assert shares_in(votes).columns == [f".share_{n}" for n in ("g", "x", "x_x_g_b", "PC1", "PC2")]
    assert shares_in(votes).sum_horizontal().to_numpy() == pytest.approx(1)


def test_a_learned_distance_shares_with_the_predictors_outside_it():
    data, new = table(200), table(1, seed=1)
    fitted = kf.knn_spec(9).fit(kf.recipe("y ~ .", data).step_learn_distance("g", "e"), data)
    votes = fitted.explain(new)

    def coordinates(rows):
        return fitted.extract_recipe().bake(rows).drop("y").to_numpy()

    neighbors, asking = data[votes[".training_row"]], new[[0] * votes.height]
    gaps = [coordinates(asking.with_columns(neighbors[n])) - coordinates(new) for n in "gex"]
    terms = (np.array(gaps) ** 2).sum(axis=2)
    assert pytest.approx(terms / terms.sum(axis=0), abs=1e-4) == shares_in(votes).to_numpy().T


@pytest.mark.slow
@each_engine
@pytest.mark.parametrize("new", [None, table(40, seed=1)], ids=["training", "new"])
def test_top_shares_and_blocks_only_leave_things_out(engine, new, monkeypatch):
    fitted = kf.knn_spec(7, engine=engine).fit("y ~ e + x", table())
    whole = fitted.explain(new)
    monkeypatch.setattr(explain, "_VOTERS_AT_ONCE", 30)
    monkeypatch.setattr(shares, "_CELLS_AT_ONCE", 20)
    assert fitted.explain(new, top=2).equals(whole.filter(pl.col(".rank") <= 2))
    assert fitted.explain(new, shares=False).equals(whole.drop(".share_e", ".share_x"))


@pytest.mark.parametrize("options", [{"top": 0}, {"top": 1.5}, {"top": True}, {"shares": "no"}])
def test_bad_options_are_named(options):
    with pytest.raises(kf.KnnframeError, match=next(iter(options))):
        kf.knn_spec().fit("y ~ x", table()).explain(**options)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["numpy", "knn3"])
def test_no_array_of_neighbours_by_prepared_columns_is_held(engine):
    rng = np.random.default_rng(0)
    data = pl.DataFrame({"e": rng.normal(size=(300, 200)), "y": rng.normal(size=300)})
    fitted = kf.knn_spec(200, engine=engine).fit("y ~ e", data)
    assert peak_mb(lambda: fitted.explain(data)) < 40  # that array alone takes 92


def test_a_table_that_ties_make_too_large_is_refused_first_and_top_mends_it():
    rows = np.arange(15_000)
    data = pl.DataFrame({"a": rows % 3, "b": rows // 3 % 3, "y": np.linspace(0, 1, 15_000)})
    fitted = kf.knn_spec().fit("y ~ .", data)

    def refused():
        with pytest.raises(kf.KnnframeError, match=r"about 1,666 tied.*top=5"):
            fitted.explain()

    assert peak_mb(refused) < 10
    assert fitted.explain(data.head(200), top=5).height == 1000
