import csv
import os
import re
import shutil
import subprocess
from io import StringIO

import pytest

from qexp.evaluation.scores.values import Change, Score
from qexp.reports.blocks import Leaking, ReportTable
from qexp.reports.export import to_csv
from qexp.reports.latex import to_latex
from qexp.reports.style import HEADINGS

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
    latex = to_latex(TABLE, "table").decode().replace(r"\\", " ")  # its lines joined
    assert r"{[}a] 50\% \& \$x\_1\textasciicircum{}2\$ \#\{\textasciitilde{}\} \textbackslash{}input" in latex
    assert "Température -{}-U+6545U+969C" in latex
    assert r"\caption{\textbf{Leaking" in latex


def test_a_table_of_every_metric_is_one_float():
    scores = [Score(0.9, 0.8, 0.95)] * len(HEADINGS)
    rows = [[f"qsvm_rqnn_v1 (T={steps}, L=2)", ("arctan", None)[steps % 2], 1, *scores] for steps in range(6)]
    table = ReportTable("Scores", ["Model", "Encoding", "Seeds", *HEADINGS.values()], rows)
    assert to_latex(table, "scores").count(rb"\caption") == 1


def compiled(folder, name):
    command = ["pdflatex", "-halt-on-error", "-draftmode", "-interaction=nonstopmode", name]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stdout[-800:]
    return done.stdout.decode("latin-1")


def test_latex_compiles_alone_and_fits_a_journals_column_unshrunk(tmp_path):
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs pdflatex on PATH")
    letters = [["".join(map(chr, range(start, start + 16))), None, None] for start in range(0, 0x500, 16)]
    (tmp_path / "odd.tex").write_bytes(
        to_latex(ReportTable("All", TABLE.columns, [*TABLE.rows, *letters]), "odd")
    )
    compiled(tmp_path, "odd")

    heads = [
        "Data",
        "Model",
        *(("Against the best classical: svm", f"Metric {n}") for n in range(7)),
        "Verdict",
    ]
    row = [
        "cwru",
        "qsvm_rqnn_adaptive (T=4, no resampling)",
        *[Score(Change(-0.5), -0.75, -0.25)] * 7,
        "undecided",
    ]
    rows = [[row[0], f"{row[1]} {number}", *row[2:]] for number in range(60)]
    wide = to_latex(ReportTable("Scores", heads, rows, "A note. " * 30), "wide")
    (tmp_path / "wide.tex").write_bytes(wide)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage[T1]{fontenc}\usepackage{booktabs}"
        r"\begin{document}Text.\input{wide}\typeout{went on}\end{document}"
    )
    log = compiled(tmp_path, "paper")
    assert "went on" in log
    assert not re.search("Overfull|too large", log)
    assert r"\newlabel{tab:wide}" in (tmp_path / "paper.aux").read_text()
    assert (wide.count(b"-0.500"), wide.count(b"cwru")) == (60 * 7, 1)
