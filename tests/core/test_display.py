from knnframe.core.display import text_table


def test_columns_go_right_unless_listed_and_lines_end_without_spaces():
    rows = [["name", "n", "note"], ["a", "100", "x"]]
    assert text_table(rows) == ["name    n  note", "   a  100     x"]
    assert text_table(rows, left=[0, 2]) == ["name    n  note", "a     100  x"]


def test_no_rows_give_no_lines():
    assert text_table([]) == []
