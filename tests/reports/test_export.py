import csv
import shutil
import subprocess
from io import StringIO

import pytest

from qexp.reports.blocks import Change, Leaking, ReportTable, Score
from qexp.reports.export import to_csv, to_latex

TEXTS = ["=SUM(A1)", r"[a] 50% & $x_1^2$ #{~} \input{gone}", "*<b>|", 'a,"b"\n\nc', "Température --故障"]
TABLE = ReportTable(
    "@title_1",
    ["=Model", (Leaking("paper (leaking)"), "F1"), "Change"],
    [[text, Score(1 / 3, 0.25, 0.5), Change(-0.5)] for text in TEXTS] + [["x", None, None]],
    "100% sure",
    leaking=True,
)


def test_csv_has_full_numbers_inert_text_and_the_warning():
    head, *rows = csv.reader(StringIO(to_csv(TABLE).decode(), newline=""))
    assert head[:3] == ["'=Model", "paper (leaking): F1", "paper (leaking): F1 low"]
    assert [row[0] for row in rows] == ["'=SUM(A1)", *TEXTS[1:], "x"]
    assert list(map(float, rows[0][1:5])) == [1 / 3, 0.25, 0.5, -0.5]
    assert all("Leaking" in row[-1] for row in rows)


def test_latex_escapes_text_and_warns():
    latex = to_latex(TABLE).decode()
    assert r"{[}a] 50\% \& \$x\_1\textasciicircum{}2\$ \#\{\textasciitilde{}\} \textbackslash{}input" in latex
    assert "Température -{}-U+6545U+969C" in latex
    assert r"\caption{\textbf{Leaking" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_alone_and_inside_a_paper(tmp_path):
    letters = [["".join(map(chr, range(start, start + 16))), None, None] for start in range(0, 0x500, 16)]
    (tmp_path / "table.tex").write_bytes(to_latex(ReportTable("All", TABLE.columns, [*TABLE.rows, *letters])))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,longtable}"
        r"\begin{document}\input{table}\typeout{went on}\end{document}"
    )
    for name in ("table", "paper"):
        command = ["pdflatex", "-halt-on-error", "-draftmode", "-interaction=nonstopmode", name]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stdout[-800:]
    assert b"went on" in done.stdout
