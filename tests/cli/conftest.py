"""Ways to run the command."""

import json
import warnings

import pytest

from knnframe.cli.main import main


@pytest.fixture
def tune(capsys):
    def run(*arguments):
        status = main(["tune", *map(str, arguments)])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def saved(tmp_path):
    def write(data):
        data.write_parquet(path := tmp_path / "data.parquet")
        return path

    return write


@pytest.fixture
def analysed(tune, capsys):
    """The command's JSON and the variables of its script, which must agree on every number."""

    def run(*arguments):
        status, out, err = tune(*arguments, "--format", "json")
        assert status == 0, err
        found, script = json.loads(out), {}
        with warnings.catch_warnings(action="ignore"):
            exec(tune(*arguments, "--show-code")[1], script)
        capsys.readouterr()
        assert json.loads(script["results"].collect_metrics().write_json()) == found["tuning"]
        tested = script["final"].collect_metrics()[".estimate"].fill_nan(None).to_list()
        assert tested == [row[".estimate"] for row in found["test"]]
        return found, script

    return run
