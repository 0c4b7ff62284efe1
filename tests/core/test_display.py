import polars as pl

import knnframe as kf
from knnframe.core.display import text_table


def test_columns_go_right_unless_listed_and_lines_end_without_spaces():
    rows = [["name", "n", "note"], ["a", "100", "x"]]
    assert text_table(rows) == ["name    n  note", "   a  100     x"]
    assert text_table(rows, left=[0, 2]) == ["name    n  note", "a     100  x"]


def test_no_rows_give_no_lines():
    assert text_table([]) == []


def test_a_confusion_matrix_shows_all_of_its_summary():
    summary = kf.conf_mat({"y": [1, 1, 0, 0], ".pred_class": [1, 0, 0, 0]}, "y").summary()
    for shown in (repr(summary), str(summary), summary._repr_html_()):
        assert all(name in shown for name in summary[".metric"])
    assert "…" in str(pl.DataFrame({"x": range(13)}))
