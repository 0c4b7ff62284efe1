"""The outlines of decision regions."""

import numpy as np
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays

from knnframe.inspection.region_outlines import outlines
from knnframe.plots.palette import class_colors

SIDE = 2000


def edges(row):
    points = np.array([row["across"], row["up"]], float).T
    pairs = np.hstack([points[:-1], points[1:]])
    return pairs[~np.isnan(pairs).any(axis=1)].T


def area(row):
    x0, y0, x1, y1 = edges(row)
    return (x0 * y1 - x1 * y0).sum() / 2


@given(st.integers(1, 9).flatmap(lambda n: arrays(int, (n, n), elements=st.integers(0, 3))))
def test_regions_fill_the_frame_without_gaps_or_overlaps(codes):
    assert sum(map(area, outlines(codes, "abcd").to_dicts())) == SIDE**2


def test_a_disc_is_round_and_leaves_a_hole():
    x, y = (np.indices((200, 200)) + 0.5) * 10 - SIDE / 2
    outside, disc = outlines((np.hypot(x, y) < 600).astype(int), ["out", "in"]).to_dicts()
    x0, y0, *_ = edges(disc)
    assert np.abs(np.hypot(x0 - 1000, y0 - 1000) - 600).max() < 4  # a cell is 10 wide
    assert area(outside) == SIDE**2 - area(disc)
    assert len(x0) < 300


def test_one_class_is_one_rectangle():
    [row] = outlines(np.ones((50, 50), int), ["a", "b"]).to_dicts()
    assert row["class"] == "b"
    assert len(edges(row)[0]) == 4


def test_many_classes_get_different_colours_and_keep_the_first_ones():
    assert len(set(map(str, class_colors(100)))) == 100
    assert class_colors(100)[:3] == class_colors(3)
