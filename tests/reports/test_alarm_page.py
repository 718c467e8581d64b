"""The alarm page, in a real browser with no network and a time zone of its own."""

import os
import shutil
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from qexp.detector.events import EventFinder
from qexp.detector.watch import Watch
from qexp.reports import alarm_page as module
from qexp.reports.trace import SCORE, Trace

ODD = '</script><img src=x onerror="document.title=1">'


def log(rows, clock, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, 2)).round(3)
    return pd.DataFrame({"time": clock(np.arange(rows)), "flow": 30 + values[:, 0], ODD: values[:, 1]})


def stamps(minutes):
    return np.char.add((np.datetime64("2024-01-01T00:00") + minutes).astype(str), ":00+02:00")


@pytest.fixture(scope="module")
def traced(result_of, tmp_path_factory):
    """`traced(table)` is the trace and the events of a detector that learnt from rows with the same clock."""

    def run(table, clock):
        log(600, clock, seed=1).to_csv(path := tmp_path_factory.mktemp("log") / "log.csv", index=False)
        words = "dataset=log", f"dataset.path={path}", "dataset.time=time", "model=mahalanobis"
        detector = result_of(*words).detector
        scored = Watch(detector).score(detector.reader.from_frame(table))
        trace, finder = Trace(detector, BytesIO(), 0), EventFinder()
        trace.add(scored)
        return trace, finder.add(scored) + finder.ongoing()

    return run


@pytest.fixture(scope="module")
def browse(tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser, problems = playwright.chromium.launch(executable_path=chromium), []

        def run(trace, events, **device):
            path = tmp_path_factory.mktemp("page") / "alarms.html"
            path.write_text(module.alarm_page(trace, events, ODD), "utf-8")
            page = browser.new_page(offline=True, timezone_id="America/Denver", **device)
            page.on("pageerror", problems.append)
            page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
            page.goto(path.as_uri())
            page.wait_for_selector(".scatterlayer .trace", state="attached")
            return page

        yield run
        assert not problems


def shown(page):
    return page.evaluate("chart.layout.xaxis.range")


@pytest.mark.slow
def test_any_minute_of_a_year_can_be_read_in_the_logs_own_time(traced, browse):
    table = log(525_600, stamps)
    for start in range(1000, 500_000, 25_000):
        table.loc[start : start + 40, "flow"] += 8
    page = browse(*traced(table, stamps))
    assert shown(page) == ["2024-01-01T00:00:00.000", "2024-12-30T23:59:00.000"]
    box = page.locator("#chart").bounding_box()
    middle, height = box["x"] + 48 + (box["width"] - 60) / 2, box["y"] + 80
    page.mouse.move(middle, height)
    page.mouse.down()
    page.mouse.move(middle + 100, height, steps=4)
    page.mouse.up()
    page.wait_for_function("view.to - view.from < 60 * 86400 && chart.layout.xaxis.range[0] > '2024-06'")

    page.fill("#moment", "2024-09-17T14:23")
    page.select_option("#sensor", "flow")
    page.mouse.move(middle, height + 1)
    page.wait_for_selector(".hoverlayer .legend")
    hover = page.locator(".hoverlayer").text_content()
    assert "2024-09-17 14:23:00" in hover
    assert f"{table.set_index('time').loc['2024-09-17T14:23:00+02:00', 'flow']:g}" in hover

    page.locator(".events tbody tr", has_text="2024-01-01T16:4").first.click()
    assert "2024-01-01T14" < shown(page)[0] < "2024-01-01T16:40" < shown(page)[1] < "2024-01-02"
    assert page.title() == f"Alarms: {ODD}"


@pytest.mark.slow
def test_a_phone_shows_all_of_it_and_a_clock_of_numbers_stays_one(traced, browse):
    def counter(rows):
        return 5000 + 2 * rows

    table = log(400, counter)
    table.loc[121:160, ODD] += 9
    page = browse(
        *traced(table, counter), viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(
        "[...document.querySelectorAll('td')].every(c => c.getBoundingClientRect().right <= 360)"
    )
    assert shown(page) == [5000, 5798]
    assert page.locator("td[data-name=Start]", has_text="524").count()
    assert ODD in page.locator(".annotation-text").all_text_contents()
    page.tap("#closer")
    assert shown(page) == pytest.approx([5266, 5532])


def test_a_log_too_long_for_the_page_loses_no_peak(traced):
    table = log(3000, stamps)
    table.loc[1234, "flow"] = 45
    trace, _ = traced(table, stamps)
    whole, thinned = trace.thinned([SCORE, SCORE + 1], 3000)[0], trace.thinned([SCORE, SCORE + 1], 100)[0]
    assert len(thinned) <= 100
    np.testing.assert_array_equal([thinned.min(0), thinned.max(0)], [whole.min(0), whole.max(0)])
