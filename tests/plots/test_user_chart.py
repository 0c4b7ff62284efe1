"""`kf.chart` takes names literally, and is never blank without a word."""

import pickle
from datetime import date, time, timedelta
from decimal import Decimal

import altair as alt
import polars as pl
import pytest

import knnframe as kf
from tests.plots.svg import Picture, place

DATA = pl.DataFrame({".pred": [1.0, 2, 3, 6], "w [kg]": [4, 3, 2, 1], ".class": list("baba")})
BASE = kf.chart(DATA)
POINTS = BASE.mark_circle().encode(x=".pred", y="w [kg]")
NAMES = [".pred", "a.b", "w [kg]", "a:b", "a:Q", "it's", 'a "b"', "mean(x)", "*"]


def places(chart):
    return [place(mark) for mark in Picture(chart).marks("symbol")]


@pytest.mark.slow
@pytest.mark.parametrize("name", [*NAMES, "^a.*$", "constructor", "toString", "if", "a\\b", "a\nb"])
def test_any_name_is_drawn_as_a_plain_one_is(name):
    def draw(name, spelling):
        base = kf.chart(pl.DataFrame({name: [1, 2, 4]})).mark_circle()
        return base.encode(x=spelling, y=alt.Y(name), color=alt.Color(field=name), tooltip=[name])

    chart = draw(name, name + ":Q")
    assert places(chart) == places(draw("plain", "plain"))
    assert len(Picture(chart).fills("symbol")) == 3
    if name in NAMES:
        assert Picture(chart).texts("axis-title") == [name, name]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("chart", "counts"),
    [
        (POINTS + POINTS.mark_square(), [4, 4]),
        (alt.layer(POINTS, POINTS.mark_square()), [4, 4]),
        ((BASE.mark_circle() + BASE.mark_square()).encode(x=".pred"), [4, 4]),
        (POINTS | POINTS, [4, 4]),
        (POINTS.facet(".class"), [2, 2]),
        ((POINTS + POINTS).facet(row=".class:N"), [2, 2, 2, 2]),
        (POINTS.encode(column=".class"), [2, 2]),
        (
            POINTS.encode(x=alt.X(alt.repeat(), type="quantitative", title="x")).repeat([".pred"]),
            [4],
        ),
        (POINTS.encode(x="mean(.pred)", y=".class"), [2]),
        (POINTS.encode(x="count()", y=alt.Y(".class").sort(field=".pred")), [2]),
        (POINTS.encode(x="\\.pred:Q"), [4]),
        (POINTS.transform_filter(alt.datum[".pred"] > 2), [2]),
        (POINTS.transform_filter(alt.FieldEqualPredicate(field=".class", equal="a")), [2]),
        (POINTS.encode(y="z:Q").transform_calculate(z="datum['.pred'] * 2"), [4]),
        ((POINTS + POINTS.encode(y="z:Q")).transform_calculate(z="1"), [4, 4]),
        (POINTS.transform_fold([".pred", "w [kg]"]).encode(x="value:Q", y="key:N"), [8]),
        (
            POINTS.transform_aggregate(m="mean(.pred)", groupby=[".class"]).encode(
                x="m:Q", y=".class"
            ),
            [2],
        ),
        (pickle.loads(pickle.dumps(POINTS)), [4]),
        (POINTS.interactive(), [4]),
    ],
)
def test_names_hold_through_altairs_grammar(chart, counts):
    picture = Picture(chart)
    assert picture.counts("symbol") == counts
    assert "undefined" not in picture.svg
    assert not any("\\" in title for title in picture.texts("axis-title"))


@pytest.mark.parametrize(
    "chart",
    [
        POINTS.encode(x=".perd"),
        POINTS.encode(x=".perd:Q"),
        POINTS.encode(x="mean(.perd):Q"),
        POINTS.encode(tooltip=[".class", ".perd:Q"]),
        POINTS + POINTS.encode(x=".perd:Q"),
        POINTS.facet(".perd:N"),
        POINTS.transform_filter(alt.datum[".perd"] > 1),
        POINTS.transform_fold([".perd"]),
        POINTS.encode(color=alt.when(alt.datum[".pred"] > 1).then(".perd:Q")),
    ],
)
def test_a_misspelt_column_is_an_error(chart):
    with pytest.raises(kf.KnnframeError, match=r"no column '\.perd'.*Did you mean '\.pred'"):
        chart.to_dict()


def test_inside_a_plain_chart_an_unknown_column_is_a_warning():
    with pytest.warns(kf.KnnframeWarning, match="no column 'z'"):
        picture = Picture(alt.layer(POINTS, POINTS.encode(y="z:Q")).transform_calculate(z="1"))
    assert picture.counts("symbol") == [4, 4]


def test_any_number_of_rows_from_a_lazy_frame():
    points = kf.chart(pl.LazyFrame({".x": range(5001)})).mark_circle().encode(x=".x")
    assert Picture(points).counts("symbol") == [5001]
    assert "text/html" in (points + points.mark_square())._repr_mimebundle_()


def test_classes_keep_their_order_and_other_types_are_drawn():
    data = pl.DataFrame(
        {
            "class": pl.Series(["b", "a"], dtype=pl.Enum(["b", "a"])),
            "price": [Decimal("1.5"), Decimal("2.5")],
            "day": [date(2020, 1, 1), date(2020, 2, 1)],
            "wait": [timedelta(1), timedelta(2)],
            "hour": [time(1), time(2)],
            "ratio": [float("inf"), float("nan")],
        }
    )
    chart = kf.chart(data).mark_circle().encode(x="day", y="price", color="class", size="wait")
    assert Picture(chart).counts("symbol") == [2]
    assert Picture(chart).texts("legend-label")[:2] == ["b", "a"]
    assert "Infinity" not in chart.to_json()


@pytest.mark.parametrize("fit", ["transform_loess", "transform_regression"])
@pytest.mark.parametrize("groups", [[], [".class"]])
def test_a_smoother_draws_the_line_that_plain_names_give(fit, groups):
    def lines(data, x, y, by):
        line = kf.chart(pl.concat([data] * 2)).mark_line().encode(x=x, y=y, detail=by)
        return [
            mark.get("d") for mark in Picture(getattr(line, fit)(x, y, groupby=by)).marks("line")
        ]

    plain = DATA.rename({".pred": "x", "w [kg]": "y", ".class": "g"})
    drawn = lines(DATA, ".pred", "w [kg]", groups)
    assert drawn == lines(plain, "x", "y", ["g"] * len(groups))
    assert len(drawn) == 1 + len(groups)
    assert all("L" in path for path in drawn)
