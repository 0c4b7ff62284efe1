import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from hypothesis import given, strategies as st
from polars.testing import assert_frame_equal

import knnframe as kf
from knnframe.core.errors import collected_warnings
from knnframe.core.limits import Limit
from knnframe.search import matching
from knnframe.workflows import join, lazy

HOMES = pl.DataFrame({"id": ["a", "b", "c"], "x": [0.0, 10, None], "g": ["n", "s", "n"]})
SHOPS = pl.DataFrame({"id": [1, 2, 3, 4], "x": [1.0, -1, 4, 9], "g": ["n", "n", "n", None]})


def plain_distance(a, b, distance, power):
    if distance == "minkowski":
        return (abs(a - b) ** power).sum() ** (1 / power)
    if distance == "cosine":  # exact zeros for one direction, as the values are whole or tenths
        a, b = (a * 10).round(), (b * 10).round()
        if not (a.any() and b.any()):
            return np.nan
        return 1 - (a @ b) / np.sqrt((a @ a) * (b @ b))
    (lat_a, lon_a), (lat_b, lon_b) = np.radians(a), np.radians(b)
    across = np.cos(lat_a) * np.cos(lat_b) * np.sin((lon_a - lon_b) / 2) ** 2
    return 2 * 6371.0088 * np.arcsin(np.sqrt(np.sin((lat_a - lat_b) / 2) ** 2 + across))


def cross_join(left, right, on, by, neighbors, within, distance, dist_power, how):
    """(left row, right row, rank, distance), from every pair in turn."""
    is_self, right, result = right is None, left if right is None else right, []
    ours, theirs = (frame[on].to_numpy().astype(float) for frame in (left, right))
    our_keys, their_keys = (
        [0] * f.height if by is None else f[by].to_list() for f in (left, right)
    )
    for i in range(left.height):
        pairs = [
            (j, plain_distance(ours[i], theirs[j], distance, dist_power))
            for j in range(right.height)
            if our_keys[i] is not None and our_keys[i] == their_keys[j] and not (is_self and i == j)
        ]
        reach = np.inf if within is None else within * (1 + 1e-9)
        pairs = [(j, d) for j, d in pairs if d <= reach]
        all_distances = np.array([d for _, d in pairs])
        pairs.sort(key=lambda pair: (all_distances * (1 + 1e-9) < pair[1]).sum())
        found = [(i, j, rank, d) for rank, (j, d) in enumerate(pairs[:neighbors], start=1)]
        result += found or [(i, None, None, None)] * (how == "left")
    return result


def random_frame(rng, rows, names, step, missing):
    x, y, group = names
    values = rng.integers(-4, 5, (2, rows)) * step
    values = np.where(rng.random(values.shape) < missing, np.nan, values)
    groups = [None if rng.random() < missing else "ab"[rng.random() < 0.2] for _ in range(rows)]
    parts = [pl.Series(x, values[0]), pl.Series(y, values[1], nan_to_null=True)]
    return pl.DataFrame({"n": np.arange(rows)}).hstack(
        [*parts, pl.Series(group, groups, pl.String)]
    )


@pytest.mark.slow
@given(
    heights=st.tuples(st.sampled_from([0, 1, 7, 30]), st.sampled_from([None, 0, 1, 9, 70])),
    names=st.sampled_from([("x", "y", "g"), ("*", "^a.*$", ""), ("group", "row", "0")]),
    step=st.sampled_from([1, 0.1]),
    missing=st.sampled_from([0, 0.15, 1]),
    is_grouped=st.booleans(),
    measure=st.sampled_from(
        [("minkowski", 2), ("minkowski", 1), ("minkowski", 0.5), ("cosine", 2), ("haversine", 2)]
    ),
    limits=st.sampled_from(
        [(1, None), (3, None), (99, None), (None, 0), (None, 5), (20, 3), (2, 1)]
    ),
    how=st.sampled_from(["left", "inner"]),
    path=st.sampled_from(["bulk", "index", "lazy"]),
    seed=st.integers(0, 1000),
)
def test_it_equals_a_cross_join(
    heights, names, step, missing, is_grouped, measure, limits, how, path, seed
):
    rng = np.random.default_rng(seed)
    left, right = (
        None if rows is None else random_frame(rng, rows, names, step, missing) for rows in heights
    )
    unit = {"minkowski": step, "cosine": 0.2, "haversine": 100 * step}[measure[0]]
    options = {
        "on": list(names[:2]),
        "by": names[2] if is_grouped else None,
        "neighbors": limits[0],
        "within": None if limits[1] is None else limits[1] * unit,
        "distance": measure[0],
        "dist_power": measure[1],
        "how": how,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(join, "_advise_on_scale", lambda sample: None)
        patch.setattr(lazy, "ROWS_PER_BATCH", 11)
        patch.setattr(matching, "_FIRST_ASKED", 2)
        if path == "index":
            patch.setattr(matching, "_MOST_SCANNED_PAIRS", 1)
            patch.setattr(matching, "_MOST_MEASURED_PAIRS", 1)
            patch.setattr("knnframe.search.duplicates._FEWEST_ROWS", 2)
            patch.setattr("knnframe.search.duplicates._FEWEST_SAMPLED_REPEATS", 1)
        got = kf.join_nearest(left.lazy() if path == "lazy" else left, right, **options)
        got = got.collect() if path == "lazy" else got

    expected = cross_join(left, right, **options)
    assert got[["n", "n_right", ".rank"]].rows() == [row[:3] for row in expected]
    assert got[".distance"].to_list() == pytest.approx([row[3] for row in expected], abs=1e-10)
    assert got[left.columns].equals(left[got["n"]])
    shown = [name for name in left.columns if name != options["by"]]
    assert got.columns == [*left.columns, *(f"{n}_right" for n in shown), ".rank", ".distance"]


def test_the_result_has_both_frames_columns():
    joined = HOMES.pipe(kf.join_nearest, SHOPS, on="x", by="g", neighbors=2, suffix="_shop")
    assert joined.columns == ["id", "x", "g", "id_shop", "x_shop", ".rank", ".distance"]
    assert joined.rows() == [
        ("a", 0, "n", 1, 1, 1, 1),
        ("a", 0, "n", 2, -1, 2, 1),
        ("b", 10, "s", None, None, None, None),
        ("c", None, "n", None, None, None, None),
    ]
    assert joined.dtypes[-2:] == [pl.Int64, pl.Float64]


def test_distances_that_differ_by_rounding_are_tied():
    right = pl.DataFrame({"x": [0.1, 0.3]})
    assert kf.join_nearest({"x": [0.2]}, right, on="x")["x_right"].item() == 0.1
    assert kf.join_nearest({"x": [0.4]}, right, on="x", within=0.1)["x_right"].item() == 0.3


def test_one_place_has_one_position_at_the_poles_and_the_date_line():
    places = {"lat": [90, 90, 10, 10, 10], "lon": [0, 77, 180, -180, 540]}
    joined = kf.join_nearest(places, on=["lat", "lon"], distance="haversine", within=0)
    assert joined["lon_right"].to_list() == [77, 0, -180, 180, 180]


@pytest.mark.parametrize("dtype", [pl.Array(pl.Float32, 2), pl.List(pl.Int64)])
def test_embeddings_may_be_arrays_or_lists(dtype):
    notes = pl.DataFrame({"v": pl.Series([[1, 0], None, [0, 0], [3, 0], [1, None]], dtype=dtype)})
    for left in (notes, notes.lazy()):
        for right in (None, notes.reverse()):
            joined = kf.join_nearest(left, right, on="v", distance="cosine").lazy().collect()
            assert joined[".distance"].to_list() == [0, None, None, 0, None]
            assert joined["v_right"][0].to_list() == [3, 0]


def test_keys_of_one_kind_are_compared_by_value():
    left = HOMES.with_columns(pl.col("g").cast(pl.Enum(["s", "n"])), k=pl.lit(1, pl.UInt8))
    right = SHOPS.with_columns(pl.col("g").cast(pl.Categorical), k=pl.Series([2, 1, 1, 1]))
    joined = kf.join_nearest(left, right, on=cs.numeric(), by=["g", "k"])
    assert joined["id_right"].to_list() == [2, None, None]


@pytest.mark.filterwarnings("ignore:Column .sex. is missing")
def test_a_prepared_recipe_measures_its_baked_predictors():
    penguins = kf.datasets.penguins()
    recipe = (
        kf.recipe("body_mass ~ bill_len + flipper_len + sex", penguins)
        .step_normalize(kf.all_numeric_predictors())
        .step_dummy("sex")
    )
    prepared = kf.knn_spec().fit(recipe, penguins.drop_nulls()).extract_recipe()
    new = penguins.drop("body_mass").head(12)
    joined = kf.join_nearest(new, penguins, on=prepared, by="species", neighbors=3)
    baked = [prepared.bake(rows).with_columns(rows["species"]) for rows in (new, penguins)]
    by_hand = kf.join_nearest(*baked, on=prepared.predictors, by="species", neighbors=3)
    assert joined[".distance"].equals(by_hand[".distance"])
    assert joined[".distance"].null_count() == new["sex"].null_count() > 0
    assert joined["body_mass"].equals(by_hand["body_mass"])
    assert joined["bill_len_right"].min() > 30


@pytest.mark.filterwarnings("error::knnframe.KnnframeWarning")
def test_a_column_that_swamps_the_rest_gets_advice():
    penguins = kf.datasets.penguins()
    with pytest.warns(kf.KnnframeWarning, match="'body_mass'.*swamps.*prepared, as `on`"):
        kf.join_nearest(penguins, on=["bill_len", "body_mass"])
    kf.join_nearest(penguins, on=["bill_len", "body_mass"], distance="cosine")


@pytest.mark.parametrize("how", ["left", "inner"])
def test_a_lazy_join_can_be_sliced_filtered_and_narrowed(monkeypatch, how):
    monkeypatch.setattr(lazy, "ROWS_PER_BATCH", 4)
    left = pl.DataFrame({"x": [*range(50, 60), *range(10)]})
    eager, streamed = (
        kf.join_nearest(rows, SHOPS.lazy(), on="x", neighbors=3, within=4, how=how)
        for rows in (left, left.lazy())
    )
    is_first = pl.col(".rank") == 1
    for query in (
        lambda rows: rows.head(2),
        lambda rows: rows.head(13).filter(is_first),
        lambda rows: rows.filter(is_first).head(3).select("id"),
        lambda rows: rows.select(pl.len()),
    ):
        assert_frame_equal(query(streamed).collect(), query(eager))


@pytest.mark.slow
@pytest.mark.parametrize("limits", [{"neighbors": 4}, {"neighbors": None, "within": 0.1}])
def test_large_and_small_groups_give_what_scipy_does(limits):
    from scipy.spatial import KDTree

    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(203), [9000, 1500, 300, *[7] * 200]))
    x = rng.random((len(groups), 3))
    frame = pl.DataFrame({"v": x, "g": groups}).with_row_index("n")
    joined = kf.join_nearest(frame, on="v", by="g", how="inner", **limits)
    apart = np.column_stack([x, 10 * groups])
    k, radius = limits["neighbors"] or 90, limits.get("within", np.inf)
    distances, rows = KDTree(apart).query(apart, range(2, k + 2), distance_upper_bound=radius)
    assert joined["n_right"].to_list() == rows[distances < np.inf].tolist()


def test_a_result_too_large_is_refused_before_any_search(monkeypatch):
    monkeypatch.setattr(matching._MatchCall, "run", None)
    rows = pl.DataFrame({"x": np.random.default_rng(0).random(40_000)})
    for neighbors, within in ((None, 0.3), (10_000, None), (10_000, 0.15)):
        with pytest.raises(kf.KnnframeError, match="Lower `within` or `neighbors`"):
            kf.join_nearest(rows, on="x", neighbors=neighbors, within=within)


@pytest.mark.parametrize("neighbors", [None, 500, 30])
def test_the_estimate_of_a_joins_size_is_a_little_low(monkeypatch, neighbors):
    rows, estimates = {"x": np.arange(6000) // 40}, []  # each row has 39 copies
    monkeypatch.setattr(matching, "JOINED_CELLS", Limit("cells", 0))
    monkeypatch.setattr(matching, "_PAIRS_PER_SAMPLE", 100)
    monkeypatch.setattr(matching._MatchCall, "check_size", lambda _, size: estimates.append(size))
    height = kf.join_nearest(rows, on="x", neighbors=neighbors, within=0).height
    assert height / 3 < estimates[0] < height


@pytest.mark.parametrize("far", [0, 1e9, 1e100])
def test_groups_far_apart_with_ties_and_a_remote_row_equal_a_cross_join(far):
    rng = np.random.default_rng(0)
    group = rng.permutation(np.repeat(np.arange(4), [20, 20, 20, 3]))
    x, y = rng.integers(5, size=(2, len(group))) + min(far, 1e9) * group
    x[np.argmax(group == 0)] += far
    rows = pl.DataFrame({"x": x, "y": y, "g": group}).with_row_index("n")
    options = {"on": ["x", "y"], "by": "g", "neighbors": 3, "within": None, "how": "left"}
    with collected_warnings():  # about the scales
        got = kf.join_nearest(rows, **options)
    expected = cross_join(rows, None, distance="minkowski", dist_power=2, **options)
    assert got[["n", "n_right", ".rank"]].rows() == [row[:3] for row in expected]


@pytest.mark.slow
def test_the_size_limit_is_exact(monkeypatch):
    rows, options = pl.DataFrame({"x": [0] * 300 + [9]}), {"neighbors": None, "within": 1}
    monkeypatch.setattr(matching, "JOINED_CELLS", Limit("cells", 300 * 299 * 4))
    assert kf.join_nearest(rows, on="x", **options).height == 300 * 299 + 1
    monkeypatch.setattr(matching, "JOINED_CELLS", Limit("cells", 300 * 299 * 4 - 1))
    with pytest.raises(kf.KnnframeError, match="cells"):
        kf.join_nearest(rows, on="x", **options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"on": "y"}, "no column 'y'"),
        ({"right": SHOPS.drop("x")}, "no column 'x' in `right`"),
        ({"right": SHOPS.drop("g"), "by": "g"}, "no column 'g' in `right`"),
        (
            {"on": "g", "right": SHOPS.cast({"g": pl.Enum(SHOPS["g"].unique().drop_nulls())})},
            "type Enum, ",
        ),
        ({"on": "g"}, "Put it in `by`"),
        ({"left": HOMES.cast({"x": pl.String})}, "Put it in `by`"),
        ({"right": SHOPS.with_columns(x=pl.date(2020, 1, 1))}, "Turn it into numbers"),
        ({"right": SHOPS.with_columns(x=float("inf"))}, "infinite"),
        ({"right": SHOPS.with_columns(x=pl.concat_arr("x", "x"))}, "1 number in `left`, but of 2"),
        ({"by": "x"}, "chooses no column"),
        ({"by": "id"}, "'id' has type String in `left`.*Int64"),
        ({"on": kf.recipe("~ x", SHOPS)}, r"rec\.prep\(\)"),
        ({"on": kf.workflow("x ~ id", kf.knn_spec())}, r"fitted\.extract_recipe\(\)"),
        ({"neighbors": None}, "Give `within` too"),
        ({"neighbors": 0}, "`neighbors` must be a whole number"),
        ({"within": -1}, "`within` must be a number at least 0"),
        ({"distance": "euclid"}, "`distance` cannot be"),
        ({"distance": "cosine", "dist_power": 1}, "no power"),
        ({"distance": "haversine"}, "two columns"),
        ({"how": "full"}, "`how` cannot be"),
        ({"suffix": ""}, "two columns named 'id'"),
        ({"left": HOMES.rename({"id": ".rank"})}, "its own column '.rank'"),
        ({"right": SHOPS.rename({"id": ".distance"})}, "its own column '.distance'"),
    ],
)
@pytest.mark.parametrize("is_lazy", [False, True])
def test_mistakes_are_named_at_once(changes, message, is_lazy):
    arguments = {"left": HOMES, "right": SHOPS, "on": "x"} | changes
    left = arguments.pop("left")
    with pytest.raises(kf.KnnframeError, match=message):
        kf.join_nearest(left.lazy() if is_lazy else left, **arguments)


def test_a_latitude_beyond_90_is_refused():
    good, swapped = {"a": [47.6], "b": [-122.3]}, {"a": [-122.3], "b": [47.6]}
    for frames, side in (((good, swapped), "right"), ((swapped, good), "left")):
        with pytest.raises(kf.KnnframeError, match=f"'a' of `{side}` goes beyond 90"):
            kf.join_nearest(*frames, on=["a", "b"], distance="haversine")
