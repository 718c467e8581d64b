import pandas as pd

from qexp.spreadsheet import inert_table


def test_formulas_become_text_and_numbers_stay_numbers():
    cells = ["=1+1", " @SUM(A1)", "-2+3", "\tx", "-1.5e3", "+7", "a=b", None]
    table = inert_table(pd.DataFrame({"=name": cells, "value": [-1.0] * 8}))
    assert list(table) == ["'=name", "value"]
    assert table.iloc[:7, 0].tolist() == ["'=1+1", "' @SUM(A1)", "'-2+3", "'\tx", "-1.5e3", "+7", "a=b"]
    assert table.iloc[7].isna().tolist() == [True, False]
    assert table["value"].tolist() == [-1.0] * 8
