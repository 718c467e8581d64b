import os
import re
import shutil
from itertools import product
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

from qexp.reports import write_report

ODD = r'<img src=x onerror="document.title=1"> $\frac{$ & ..\é故' + "\x07"


@pytest.fixture(scope="module")
def report(record, tmp_path_factory):
    """The files of a report that has every section."""
    curve = {("bit_flip", 0.0): 0.9, ("bit_flip", 0.1): 0.7}
    runs = [
        record(model, params={"dataset": data, "protocol": protocol, "resampling": "qsmote"})
        for model, data, protocol in product(("qnn", "qcnn", "svm"), ("cwru", "spid"), ("cv", "paper"))
    ]
    runs += [record(noise=curve, params={"model.layers": layers}) for layers in "12"]
    runs += [record("qnn", params={"control": "untrained", "resampling": "qsmote"})]
    runs += [record("rqnn_v1", noise=curve, params={"training.noise": how}) for how in ("none", "weights")]
    runs += [record("pqae1", task="anomaly", references={"untrained": 0.6}, params={"seed": s}) for s in "01"]
    own = {"dataset": "table", "dataset.path": f"../{ODD}.csv", "protocol": "holdout"}
    runs += [record(ODD, params=own, classes=[ODD, "=1+1", "_c"], notes=[ODD])]
    out = tmp_path_factory.mktemp("report")
    (out / "mine.txt").write_text("keep")
    return write_report(ODD, runs, out, planned={})


def test_it_returns_what_it_wrote_and_leaves_the_rest(report):
    out = report[0].parent
    assert report[0].name == "index.html"
    assert {path for path in out.rglob("*") if path.is_file()} == {*report, out / "mine.txt"}
    for path in report[1:]:
        assert re.fullmatch(
            r"(tables|figures)/[a-z0-9_-]+\.(csv|tex|svg|pdf)", path.relative_to(out).as_posix()
        )
    assert {p.stem for p in report if p.suffix == ".csv"} == {p.stem for p in report if p.suffix == ".tex"}
    pictures = [path for path in report if path.suffix == ".svg"]
    assert all(path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for path in pictures)
    assert not any(b"/Type3" in path.with_suffix(".pdf").read_bytes() for path in pictures)


def test_figures_are_well_formed_and_keep_labels_as_text(report):
    words = [
        " ".join(ElementTree.parse(path).getroot().itertext()) for path in report if path.suffix == ".svg"
    ]
    assert any(ODD[:-1] in text for text in words)


def test_every_file_with_leaking_numbers_says_so(record, tmp_path):
    curve = {("bit_flip", 0.0): 0.9, ("bit_flip", 0.1): 0.7}
    runs = [record(noise=curve, params={"protocol": "paper", "model.layers": layers}) for layers in "12"]
    unscored = {"size-of-each-circuit", "all-runs"}
    for path in write_report("t", runs, tmp_path, planned={}):
        if path.suffix != ".pdf":  # it is the same drawing as the SVG file
            assert path.stem in unscored or "leaking" in path.read_text("utf-8").lower(), path.name


def test_any_single_run_or_none_gives_a_page(record, unlabelled, tmp_path):
    broken = record().model_copy(update={"summary": None, "error": "It broke."})
    cases = {
        "No run has finished": [],
        "It broke": [broken],
        "detection is not measured": [unlabelled],
        "two intervals alone": [record(params={"protocol": "holdout"})],
        "constant": [record("constant")],
    }
    for words, runs in cases.items():
        assert words in write_report("t", runs, tmp_path, planned={})[0].read_text("utf-8")


def test_the_report_of_one_run_opens_with_its_verdict(record, tmp_path):
    page = write_report("t", [record()], tmp_path, planned={})[0].read_text("utf-8")
    assert page.index("<h2>Verdict") < page.index("Faults are detected") < page.index("<h2>Scores")


def test_a_large_sweep_has_a_bounded_page_and_whole_files(record, tmp_path):
    runs = [record(params={"optimizer.evaluations": str(count)}) for count in range(200)]
    page = write_report("t", runs, tmp_path, planned={})[0].read_text("utf-8")
    assert max(table.count("<tr") for table in page.split("<table")) <= 152
    assert len((tmp_path / "tables/all-runs.csv").read_text().splitlines()) == 201


@pytest.mark.slow
def test_in_a_browser(report):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.set_viewport_size({"width": 1280, "height": 720})
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(report[0].as_uri())

        assert [url for url in requests if not url.startswith("data:")] == [report[0].as_uri()]
        assert not errors
        assert page.locator("h1").text_content() == ODD
        assert "Models that beat that score" in page.locator("section").first.inner_text()
        titles = page.locator("h2").all_inner_texts()
        assert titles[:2] == ["Verdict", "Findings"]
        assert len(titles) >= 13
        assert page.locator("nav a").all_inner_texts() == titles
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == sum(path.suffix == ".svg" for path in report)
        assert min(widths) > 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280

        links = page.locator(".files a").evaluate_all("links => links.map(link => link.href)")
        assert sorted(links) == sorted(path.as_uri() for path in report[1:])
        page.get_by_role("navigation").get_by_text("Runs").click()
        runs = page.locator("#runs details").last
        assert not runs.locator("table").is_visible()
        runs.get_by_text("All runs").click()
        assert runs.locator("table").is_visible()

        page.set_viewport_size({"width": 390, "height": 800})
        edges = page.locator("details[open] td").evaluate_all(
            "all => all.map(td => td.getBoundingClientRect().right)"
        )
        assert 0 < max(edges) <= 390
