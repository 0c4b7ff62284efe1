"""Files at the command line, and messages that its user can act on."""

import inspect
import re
import shlex

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import knnframe as kf
from knnframe.cli.options import READING_OPTIONS, parse_options

QUICK = ("--folds", 2, "--neighbors", 3)
ROWS = [f"{n / 7:.2f},{n % 5}.5,{'ab'[n > 19]}" for n in range(40)]
PYTHON = re.compile(r"\bkf\.|\bpl\.|\w\(\)|step_|\.\w+\(|`\w+`|(?<![-\w])\w+=|\b[Cc]ast\b|recipe")


def test_every_argument_of_read_data_has_an_option():
    arguments = set(inspect.signature(kf.read_data).parameters) - {"path"}
    assert arguments == set(READING_OPTIONS) <= set(vars(parse_options(["tune", "a", "b"])))


@pytest.mark.parametrize(
    ("lines", "option"),
    [
        (["x,z,y", "mm,kg,kind", *ROWS], "--drop-lines"),
        (["x,z,y", *ROWS, "n.d.,1.5,a"], "--missing"),
        (["x,z,y", *ROWS, "--,1.5,a"], "--missing"),
        (["x,z,y", *ROWS, "111.43,100,Total"], "--footer"),
        (["x,z,y", *ROWS, "1.5,2.5"], "--fill"),
    ],
)
def test_the_option_that_a_message_offers_works_as_typed(tune, analysed, tmp_path, lines, option):
    (path := tmp_path / "data.csv").write_text("\n".join(lines))
    status, _, err = tune(path, "y ~ .")
    assert status == 2
    offered = re.findall(rf"{option}(?:=\S+| [1-9]\d*|(?= to))", err.rstrip(".\n"))
    options = shlex.split(" ".join(offered))
    found, script = analysed(path, "y ~ .", *QUICK, *options)
    assert script["data"].dtypes == [pl.Float64, pl.Float64, pl.String]
    assert found["test"][0][".estimator"] == "binary"


def test_a_missing_column_lists_the_sheets(tune, tmp_path, penguins):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        pl.DataFrame({"about": ["Penguins"]}).write_excel(book, "Read me")
        penguins.write_excel(book, "Data")
    error = tune(path, "sex ~ bill_len")[2]
    assert "sheets 'Read me', 'Data', and the first was read. Pass --sheet to choose." in error
    assert tune(path, "sex ~ bill_len", "--sheet", "Data", *QUICK)[0] == 0


@pytest.mark.slow
def test_an_object_of_an_r_file_is_picked_by_name(tune, analysed, tmp_path, iris):
    import rdata

    frame = iris.to_pandas()
    frame["Species"] = iris["Species"].cast(pl.String).to_pandas().astype(object)
    frame.columns = frame.columns.astype(object)
    rdata.write_rda(path := tmp_path / "two.rda", {"few": frame.head(3), "flowers": frame})
    assert "--name" in tune(path, "Species ~ .")[2]
    found, _ = analysed(path, "Species ~ .", "--name", "flowers", *QUICK)
    assert found["tuning"] == analysed("iris", "Species ~ .", *QUICK)[0]["tuning"]


@pytest.fixture(scope="module")
def awkward():
    x = np.random.default_rng(0).normal(size=200)
    return pl.DataFrame({"x": x, "z": np.cos(x * 99)}).with_columns(
        y=pl.when(pl.col("x") > 0).then(pl.lit("up")).otherwise(pl.lit("down")),
        rare=pl.when(pl.int_range(200) < 4).then(pl.lit("a")).otherwise(pl.lit("b")),
        one=pl.lit("a"),
        copy=pl.col("x") > 0,
        once=(pl.int_range(200) == 0).cast(pl.Int8),
        endless=pl.when(pl.int_range(200) > 0).then("z").otherwise(np.inf),
        digits=pl.col("z").round(1).cast(pl.String),
        twins=pl.Series(["Red", "red", "blue", "green"] * 50),
        name=pl.format("row {}", pl.int_range(200)),
        day=pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(200)),
        hour=pl.time(pl.int_range(200) % 24),
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        *(f"'y ~ x + {term}'" for term in ["log(z)", "scale(z)", "factor(z)", "z^2", "x:z"]),
        *(f"'y ~ x + {name}'" for name in ["copy", "endless", "digits", "twins", "name", "hour"]),
        *(f"'{name} ~ z'" for name in ["log(x)", "one", "hour", "day", "endless"]),
        "'x ~ z + day'",
        "'y ~ once'",
        "'y ~ x' --mode regression",
        "'x ~ z' --mode classification",
        "'x ~ z' --metric accuracy",
        "'rare ~ z' --metric precision",
        "'rare ~ x' --metric recall --event b",
        "'rare ~ z' --time day",
    ],
)
def test_no_message_speaks_python(tune, saved, awkward, arguments):
    err = tune(saved(awkward), *shlex.split(arguments), "--folds", 3, "--neighbors", "5,9")[2]
    assert err
    assert not PYTHON.findall(err), err
