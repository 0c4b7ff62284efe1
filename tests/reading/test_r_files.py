"""Files that R wrote, with tests/r/write_files.R."""

import bz2
import gzip
import lzma
import sys
from datetime import date, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import knnframe as kf
from knnframe.core import limits

FOLDER = Path(__file__).parent / "written_by_r"
TIMES = pl.Series([datetime(2024, 7, 1, 8, 30), None, datetime(2024, 1, 1, 0, 0, 1)])
KELP = pl.DataFrame(
    {
        ".row_name": ["north", "mid bay", "south"],
        "depth": [1239.5, None, -0.25],
        "count": [3, 14, None],
        "ok": [True, None, False],
        "site": ['Île, "Rouge"', None, "NA"],
        "code": ["1.1", "1.10", "2"],
        "kind": pl.Series(["red", "brown", None], dtype=pl.Enum(["red", "green", "brown"])),
        "size": pl.Series(["small", "large", "small"], dtype=pl.Enum(["small", "large"])),
        "day": [date(2024, 1, 31), None, date(1969, 12, 31)],
        "at": TIMES.dt.replace_time_zone("Europe/Paris"),
    }
)
COMPRESSED = [f"{how}.{suffix}" for how in ("gzip", "bzip2", "xz") for suffix in ("rds", "rda")]


@pytest.mark.parametrize("file", [*COMPRESSED, "plain.rds", "ascii.rds", "version2.RData"])
def test_a_saved_frame_comes_back_whole(file):
    assert_frame_equal(kf.read_data(FOLDER / file), KELP, check_exact=True)


@pytest.mark.parametrize("file", ["write.csv", "write2.csv", "table.txt", "table.tsv"])
def test_a_written_frame_comes_back_with_equal_values(file):
    expected = KELP.with_columns(pl.col("kind", "size").cast(pl.String), at=TIMES)
    expected = expected.drop("at") if file == "table.txt" else expected
    assert_frame_equal(kf.read_data(FOLDER / file), expected, check_exact=True)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("grid", {".row_name": ["a", "b"], "x": [1.5, 2], "y": [None, 4]}),
        ("study$x", {"V1": [1, 2], "V2": [3, 4]}),
        ("y", {"y": ["b", "a"]}),
        ("study$more", KELP.to_dict(as_series=False)),
        ("subset", {".row_name": [3, 1], "x": [7, 5]}),
        (
            "tidy",
            {
                "n": [1, 2],
                "text": ["café", ""],
                "level": ["café", None],
                "spelt": ["7", None],
                "scaled": [-1, 1],
                "wait": [timedelta(seconds=90), None],
                "pair.x": [1.5, 2],
                "pair.y": [None, 4],
            },
        ),
    ],
)
def test_name_picks_an_object(name, expected):
    assert kf.read_data(FOLDER / "several.RData", name=name).to_dict(as_series=False) == expected


@pytest.mark.parametrize(
    ("file", "name", "message"),
    [
        ("several.RData", None, r"'grid', 'study\$x', 'study\$y', .*'tidy'.*name=\"grid\""),
        ("several.RData", "study", r"holds 'study\$x', 'study\$y', 'study\$more\$table'\."),
        ("several.RData", "tiddy", "Did you mean 'tidy'"),
        ("several.RData", "nested", "column 'parts' holds lists"),
        ("several.RData", "cube", "3 dimensions"),
        ("classes.RData", "period", "column 'wait' has the class 'Period'"),
        ("classes.RData", "pst", "column 'at' has the time zone 'PST'"),
        ("gzip.rds", "kelp", "one object, with no name"),
        ("write.csv", "kelp", "`name` is for R's own files"),
        ("promise.RData", None, "kind of R object that cannot be read.*saveRDS"),
        ("sequence.rds", None, f"more than {limits.UNPACKED_BYTES.most:,} bytes"),
    ],
)
def test_what_cannot_be_read_is_explained(file, name, message):
    with pytest.raises(kf.KnnframeError, match=message):
        kf.read_data(FOLDER / file, name=name)


def test_short_forms_are_expanded_as_r_does():
    assert kf.read_data(FOLDER / "classes.RData", name="compact").to_dict(as_series=False) == {
        "rank": [3, 2, 1],
        "big": [3e9 + 2, 3e9 + 1, 3e9],
        "whole": ["99999", "100000", "100001"],
        "real": ["1e+05", "0.333333333333333", "-Inf"],
    }


def test_spss_codes_for_missing_values_are_missing():
    survey = kf.read_data(FOLDER / "classes.RData", name="survey")
    assert survey.rows() == [(1, "a"), (None, None), (None, "b"), (None, None)]


def test_a_local_time_comes_with_a_note():
    with pytest.warns(kf.KnnframeWarning, match="'at' is in its writer's local time zone"):
        frame = kf.read_data(FOLDER / "classes.RData", name="local")
    assert frame.schema["at"] == pl.Datetime("us", "UTC")


def test_code_is_passed_over():
    assert kf.read_data(FOLDER / "code.RData")["x"].to_list() == [7, 5]


@pytest.mark.parametrize("name", ["a.rds", "a.csv", "a"])
def test_the_content_shows_an_r_file(read, name):
    assert_frame_equal(read((FOLDER / "xz.rda").read_bytes(), name), KELP)


@pytest.mark.parametrize("file", [*COMPRESSED, "plain.rds", "ascii.rds"])
def test_a_file_that_is_cut_short_says_so(read, file):
    content = (FOLDER / file).read_bytes()
    for length in [*range(30, len(content) - 2, 37), len(content) - 3]:
        with pytest.raises(kf.KnnframeError, match="cut short"):
            read(content[:length], file)


def test_unpacking_stops_at_the_limit(read, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.Limit("bytes", 1_000))
    xlsxwriter.Workbook(tmp_path / "book").close()
    packed = [module.compress(b"x\n" + b"1\n" * 500) for module in (gzip, bz2, lzma)]
    for content in [
        *packed,
        (tmp_path / "book").read_bytes(),
        (FOLDER / "several.RData").read_bytes(),
    ]:
        with pytest.raises(kf.KnnframeError, match="more than 1,000 bytes"):
            read(content)
    assert read(gzip.compress(b"x\n" + b"1\n" * 499)).height == 499


def test_the_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(kf.KnnframeError, match=r"R's own format.*pip install rdata"):
        kf.read_data(FOLDER / "gzip.rda")
