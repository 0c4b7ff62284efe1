import pytest

import knnframe as kf
from knnframe.core.files import as_path


def test_a_tilde_that_is_no_home_is_part_of_the_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    as_path("~draft.csv").write_text("a,b\n1,2\n")
    assert (tmp_path / "~draft.csv").exists()
    assert kf.read_data("~draft.csv").rows() == [(1, 2)]


def test_a_lone_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert as_path("~/a.csv") == tmp_path / "a.csv"


@pytest.mark.parametrize("path", ["", None, 3])
def test_a_path_must_be_a_name(path):
    with pytest.raises(kf.KnnframeError, match="must be a file's name"):
        kf.read_data(path)
