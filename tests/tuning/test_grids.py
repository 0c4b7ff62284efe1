import itertools
from typing import get_args

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import knnframe as kf
from knnframe.core.placeholders import Tunable
from knnframe.models.knn.kernels import WEIGHT_FUNCS
from knnframe.models.knn.knn_spec import ENGINES, KernelName, KnnEngineName
from knnframe.rcompat.stream import current_stream
from knnframe.tuning.designs import space_filling
from knnframe.tuning.grids import resolve_grid
from tests.r import reference

R = reference("grids")
K, KERNEL, POWER = kf.knn_spec(kf.tune(), kf.tune(), kf.tune()).tunables
RECIPE = kf.recipe("~ x", {"x": [1.0]})
DEPTH = Tunable("max_depth", "max_depth", "sklearn_spec")


def assert_same_grid(grid, expected):
    assert_frame_equal(grid, pl.DataFrame(expected, strict=False), check_dtypes=False, rel_tol=1e-9)


def test_regular_grids_match_r():
    defaults = kf.neighbors(), kf.dist_power(), kf.threshold()
    assert_same_grid(kf.grid_regular(*defaults, levels=2), R["defaults"])
    steps = kf.over_ratio(), kf.under_ratio(), kf.freq_cut(), kf.unique_cut(), kf.num_comp()
    assert_same_grid(kf.grid_regular(*steps, levels=2), R["steps"])
    mixed = kf.neighbors((2, 9)), kf.weight_func(), kf.dist_power([0.5, 3])
    assert_same_grid(kf.grid_regular(*mixed, levels=[3, 12, 4]), R["mixed"])
    for case in R["regular"]:
        grid = kf.grid_regular(kf.neighbors((1, case["high"])), levels=case["levels"])
        assert grid["neighbors"].to_list() == case["values"], case


@pytest.mark.parametrize("case", R["random"])
def test_random_grids_match_r(case):
    kf.set_seed(case["seed"])
    grid = kf.grid_random(kf.neighbors((3, 40)), kf.weight_func(), kf.dist_power(), size=6)
    assert_same_grid(grid, case["grid"])
    assert kf.runif(1)[0] == case["after"]


@pytest.mark.parametrize("case", R["integer"], ids=lambda case: f"{case['id']}-{case['size']}")
def test_integer_grids_match_r(case):
    kf.set_seed(case["seed"])
    grid = resolve_grid(
        case["size"], tuple(t for t in (K, KERNEL, POWER) if t.id == case["id"]), 100
    )
    assert_same_grid(grid, {case["id"]: case["values"]})
    assert kf.runif(1)[0] == case["after"]


@pytest.mark.parametrize("case", R["whole_runs"])
def test_integer_grids_are_what_rs_tune_grid_tries(case):
    kf.set_seed(case["size"])
    assert sorted(resolve_grid(case["size"], (K,), 16)["neighbors"]) == case["values"]
    assert kf.runif(1)[0] == case["after"]


def test_an_integer_grid_for_several_parameters_is_spread_out_and_draws_nothing():
    before = current_stream().fingerprint()
    grid = resolve_grid(9, (K, KERNEL, POWER), 100)
    assert current_stream().fingerprint() == before
    assert [column.n_unique() for column in grid] == [9, 9, 9]
    quadrants = zip(grid["neighbors"] > 8, grid["dist_power"] > 1.05, strict=True)
    assert len(set(quadrants)) == 4


def test_chosen_values_of_k_fit_the_folds():
    assert resolve_grid(None, (K,), 200)["neighbors"].to_list() == list(range(1, 16))
    assert resolve_grid(None, (K,), 4)["neighbors"].to_list() == [1, 2, 3, 4]
    assert resolve_grid(1000, (K,), 4)["neighbors"].to_list() == [1, 2, 3, 4]


def test_no_grid_crosses_usual_values():
    (pca,) = RECIPE.step_pca("x", num_comp=kf.tune("pcs")).tunables
    grid = resolve_grid(None, (pca, K, KERNEL, POWER), 200)
    assert grid.columns == ["pcs", "neighbors", "weight_func", "dist_power"]
    assert grid.height == 4 * 15 * 10 * 2


@pytest.mark.parametrize(
    "values",
    [[5, 1, 5], (5.0, 1.0), range(5, 0, -4), np.array([5, 1], np.uint8), pl.Series([5.0, 1.0])],
)
def test_values_of_k_come_back_distinct_as_int64(values):
    expected = pl.DataFrame({"neighbors": [5, 1]})
    frame = pl.DataFrame({"neighbors": values})
    for grid in ({"neighbors": values}, frame, frame.lazy(), frame.to_pandas()):
        assert_frame_equal(resolve_grid(grid, (K,), 100), expected)


def test_a_dict_is_crossed_in_the_tunables_order():
    grid = {"dist_power": [1, 1.5], "weight_func": "cos", "neighbors": [3, 1]}
    rows = resolve_grid(grid, (K, KERNEL, POWER), 100).rows()
    assert rows == [(3, "cos", 1), (1, "cos", 1), (3, "cos", 1.5), (1, "cos", 1.5)]


def test_other_models_arguments_keep_their_types():
    for values, dtype in [([1.0], pl.Float64), ([1], pl.Int64), ([True], pl.Boolean)]:
        assert resolve_grid({"max_depth": values}, (DEPTH,), 9).dtypes == [dtype]


@pytest.mark.parametrize(
    ("step", "name", "parameter"),
    [
        ("step_pca", "num_comp", kf.num_comp()),
        ("step_pca", "threshold", kf.threshold()),
        ("step_corr", "threshold", kf.threshold()),
        ("step_other", "threshold", kf.threshold((0, 0.1))),
        ("step_nzv", "freq_cut", kf.freq_cut()),
        ("step_nzv", "unique_cut", kf.unique_cut()),
        ("step_impute_knn", "neighbors", kf.neighbors()),
        ("step_upsample", "over_ratio", kf.over_ratio()),
        ("step_downsample", "under_ratio", kf.under_ratio()),
    ],
)
def test_a_step_declares_the_range_of_its_parameter(step, name, parameter):
    marked = getattr(RECIPE, step)("x", **{name: kf.tune()}).tunables
    assert_frame_equal(resolve_grid(300, marked, 2), space_filling([parameter], 300))
    assert resolve_grid(None, marked, 2)[name].is_between(parameter.low, parameter.high).all()


def test_kernel_and_engine_types_list_what_exists():
    assert get_args(KernelName) == tuple(WEIGHT_FUNCS)
    assert get_args(KnnEngineName) == tuple(ENGINES)


def test_columns_can_have_any_name():
    grid = kf.grid_regular(kf.neighbors(range(1, 4), id="^k$"), p=kf.dist_power(), levels=(3, 1))
    marked = kf.knn_spec(kf.tune("^k$"), dist_power=kf.tune("p")).tunables[::-1]
    expected = {"p": [1, 1, 1], "^k$": [1, 2, 3]}
    for given in (grid, expected):
        assert resolve_grid(given, marked, 9).to_dict(as_series=False) == expected


@pytest.mark.parametrize(
    ("grid", "marked", "message"),
    [
        ({"neighbours": [1]}, (K,), "Did you mean 'neighbors'"),
        ({"neighbors": [1], "dist_power": [1]}, (K,), "Remove it"),
        ({"neighbors": [1]}, (K, POWER), "no values for 'dist_power'"),
        ({"neighbors": []}, (K,), "at least one"),
        (pl.DataFrame({"neighbors": []}), (K,), "at least one"),
        ({"neighbors": [1, None]}, (K,), "missing value"),
        ({"dist_power": [np.nan]}, (POWER,), "missing value"),
        ({"dist_power": [np.inf]}, (POWER,), "must be a number"),
        ({"neighbors": [1, True]}, (K,), "not True"),
        ({"neighbors": np.array([True])}, (K,), "not True"),
        ({"neighbors": [1, 2.5]}, (K,), "not 2.5"),
        ({"neighbors": range(3)}, (K,), "not 0"),
        ({"neighbors": 10**30}, (K,), "ordinary size"),
        ({"neighbors": kf.neighbors()}, (K,), "grid_regular"),
        ({"max_depth": [1, object()]}, (DEPTH,), "holds only numbers"),
        ({"neighbors": range(1, 10**30)}, (K,), "the limit is"),
        ({"neighbors": itertools.count(1)}, (K,), "the limit is"),
        ({"neighbors": range(1, 999), "max_depth": range(999)}, (K, DEPTH), "the limit is"),
        (10**9, (K,), "the limit is"),
        (True, (K,), "whole number"),
        (range(1, 9), (K,), "must be a dict"),
        (None, (DEPTH,), "no usual range"),
        (5, (K, DEPTH), "no usual range"),
        (None, (), "fit_resamples"),
        (None, (K, Tunable("neighbors", "neighbors", "step_impute_knn")), "its own name"),
    ],
)
def test_bad_grids_get_a_plain_message(grid, marked, message):
    with pytest.raises(kf.KnnframeError, match=message):
        resolve_grid(grid, marked, 100)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kf.neighbors(5), "lowest and the highest"),
        (lambda: kf.neighbors((9, 1)), "lowest and the highest"),
        (lambda: kf.neighbors((0, 5)), "from 1 up"),
        (lambda: kf.dist_power((0, 2)), "above 0"),
        (lambda: kf.weight_func(["gausian"]), "Did you mean 'gaussian'"),
        (lambda: kf.grid_regular(), "needs a parameter"),
        (lambda: kf.grid_regular(kf.neighbors), "call it"),
        (lambda: kf.grid_regular(kf.neighbors(), 5), "levels="),
        (lambda: kf.grid_regular(kf.neighbors(), kf.neighbors()), "Name them apart"),
        (lambda: kf.grid_regular(kf.neighbors(), levels=[2, 3]), "one for each"),
        (lambda: kf.grid_regular(kf.neighbors(), levels={"neighbor": 3}), "Did you mean"),
        (lambda: kf.grid_regular(kf.dist_power(), kf.threshold(), levels=9999), "the limit is"),
        (lambda: kf.grid_random(kf.neighbors(), size=10**9), "the limit is"),
    ],
)
def test_bad_parameters_get_a_plain_message(call, message):
    with pytest.raises(kf.KnnframeError, match=message):
        call()
