"""A monitor on standard input survives signals, kills and bad lines."""

import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qexp.cli.main import main
from qexp.cli.scoring import monitoring
from qexp.cli.scoring.score_files import Sink
from tests.cli.plant import later, plant

OUTPUTS = "--out", "scores.csv", "--events", "events.csv"


class Killed(BaseException):
    pass


@pytest.fixture
def stream(monkeypatch):
    """`stream(blocks)` makes them what standard input brings."""
    return lambda blocks: monkeypatch.setattr(
        "qexp.cli.scoring.live_input.input_blocks", lambda: iter(blocks)
    )


def unbroken(qexp, detector, table):
    """The table's lines, and the outputs that it gives as a file."""
    table.to_csv("new.csv", index=False)
    qexp("predict", detector, "new.csv", "--out", "whole.csv", "--events", "whole events.csv")
    wanted = Path("whole.csv").read_text(), Path("whole events.csv").read_text()
    return Path("new.csv").read_bytes().splitlines(True), wanted


def written():
    return Path("scores.csv").read_text(), Path("events.csv").read_text()


@pytest.mark.parametrize(("seed", "clock"), [(0, True), (1, False)])
def test_a_stream_that_is_killed_at_random_gives_the_results_of_an_unbroken_one(
    qexp, detector, stream, monkeypatch, seed, clock
):
    rng, table = np.random.default_rng(seed), later()[100:900]
    table.loc[780:, "flow"] -= 3
    table.loc[250:520, "pressure"] = 2.01234
    (header, *lines), wanted = unbroken(qexp, detector, table if clock else table.drop(columns="time"))
    put, writes, kills = Sink._put, [0], 0

    def torn(sink, content, *, last):
        writes[0] -= 1
        if not writes[0]:
            put(sink, content[: rng.integers(len(content) + 1)], last=False)
            raise Killed
        put(sink, content, last=last)

    monkeypatch.setattr(Sink, "_put", torn)
    monkeypatch.setattr(monitoring, "_ROWS_BETWEEN_CHECKPOINTS", 0)
    sent = 0

    def blocks(start):
        nonlocal sent
        yield header
        while start < len(lines):
            sent = max(sent, start)  # the source has been asked for more, so these have been dealt with
            yield b"".join(lines[start : (start := start + rng.integers(1, 30))])

    for _ in range(200):
        writes[0] = rng.integers(1, 45)
        stream(blocks(0 if rng.random() < 0.5 else sent))
        with suppress(Killed):
            assert main(["predict", str(detector), "-", *OUTPUTS]) == 0
            break
        kills += 1
    assert kills > 5 and '"frozen"' in wanted[1]
    assert written() == wanted


def test_an_event_is_written_when_it_opens_and_a_restart_without_a_header_carries_it_on(
    qexp, detector, stream
):
    (header, *lines), wanted = unbroken(qexp, detector, later()[300:800])

    def until_a_signal():
        yield from (header, b"".join(lines[:330]))
        ongoing = pd.read_csv("events.csv").iloc[-1]
        assert pd.isna(ongoing["end"]) and ongoing["alarms"] > 15
        raise KeyboardInterrupt

    stream(until_a_signal())
    assert "carries on" in qexp("predict", detector, "-", *OUTPUTS, "--plot", "page.html", status=130).err
    assert "330 rows" in Path("page.html").read_text()
    stream([b"".join(lines[330:])])
    qexp("predict", detector, "-", *OUTPUTS, "--plot", "page.html")
    assert written() == wanted
    assert "500 rows" in Path("page.html").read_text()


def test_standard_output_gets_each_row_once_across_a_restart(qexp, detector, stream):
    lines, wanted = unbroken(qexp, detector, later()[560:640])
    answers = ""
    for stop in 50, 81:
        stream([b"".join(lines[:stop])])
        header, _, rows = qexp(
            "predict", detector, "-", "--out", "-", "--events", "events.csv"
        ).out.partition("\n")
        answers += rows
    assert (f"{header}\n{answers}", Path("events.csv").read_text()) == wanted


def test_a_pipe_of_events_hears_of_one_when_it_opens_and_when_it_ends(qexp, detector, stream):
    (header, *lines), wanted = unbroken(qexp, detector, later()[560:640])
    stream([header, b"".join(lines[:60]), b"".join(lines[60:])])
    *_, opening, ending = qexp("predict", detector, "-", "--events", "-").out.splitlines()
    assert ending == wanted[1].splitlines()[-1]
    assert opening.startswith(ending.split(",")[0] + ",,")


@pytest.mark.parametrize("at_once", [False, True])
@pytest.mark.parametrize("place", [0, 1, 7])
def test_no_bad_line_ends_a_stream_or_changes_another_row(qexp, detector, stream, at_once, place):
    (header, *lines), wanted = unbroken(qexp, detector, later()[:20])
    noise = np.random.default_rng(place).bytes(300).replace(b"\n", b"")
    cells = lines[3].partition(b",")[2]
    bad = [
        bytes(200) + b"\n",
        noise + b"\n",
        b"0000-00-00 00:00:00," + cells,
        b"link down\n",
        b"\xff\xfe\xe9,\n",
    ]
    lines[place:place] = bad
    stream([header + b"".join(lines)] if at_once else [header, *lines])
    said = " ".join(qexp("predict", detector, "-", *OUTPUTS).err.split())
    assert written() == wanted
    assert "not text" in said and "0000-00-00" in said


def test_a_header_in_another_order_holds_for_the_rows_after_it(qexp, detector, stream):
    lines, wanted = unbroken(qexp, detector, table := later()[:30])
    turned = table[10:].iloc[:, ::-1].assign(added=1).to_csv(index=False).encode().splitlines(True)
    stream([*lines[:11], *turned[:6]])
    qexp("predict", detector, "-", *OUTPUTS)
    stream(turned[6:])
    qexp("predict", detector, "-", *OUTPUTS)
    assert written() == wanted


def test_a_monitor_adds_only_to_its_own_results(qexp, detector, stream):
    lines, wanted = unbroken(qexp, detector, later()[:100])
    qexp("recalibrate", detector, "new.csv", "--out", "other")

    def while_another_starts():
        yield b"".join(lines[:10])
        assert "Another monitor" in qexp("predict", detector, "-", *OUTPUTS, status=2).err
        assert "Another monitor" in qexp("predict", detector, "new.csv", *OUTPUTS, status=2).err

    stream(while_another_starts())
    qexp("predict", detector, "-", *OUTPUTS)
    stream(lines)
    assert "another detector" in qexp("predict", "other", "-", *OUTPUTS, status=2).err
    assert len(pd.read_csv("scores.csv")) == 9
    for name in OUTPUTS[1::2]:
        Path(name).unlink()
    stream([b"".join(lines)])
    qexp("predict", detector, "-", *OUTPUTS)
    assert written() == wanted


@pytest.mark.slow
def test_a_real_process_carries_on_after_each_signal(qexp, detector):
    lines, wanted = unbroken(qexp, detector, later()[450:750])
    command = [sys.executable, "-m", "qexp", "predict", detector, "-", *OUTPUTS]
    for rows, number in (160, signal.SIGKILL), (200, signal.SIGTERM), (300, None):
        with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as process:
            process.stdin.write(b"".join(lines[: rows + 1]))
            while number and not (Path("scores.csv").exists() and written()[0].count("\n") > rows):
                assert process.poll() is None
                time.sleep(0.01)
            if number:
                process.send_signal(number)
                process.wait()
    assert (process.returncode, written()) == (0, wanted)


def test_the_new_rows_of_a_hung_log_without_a_clock_are_not_taken_for_old_ones(qexp, detector, stream):
    table = later()[:300].drop(columns="time")
    table.iloc[100:250] = table.iloc[100]
    (header, *lines), wanted = unbroken(qexp, detector, table)
    for part in lines[:150], lines[150:180], lines:
        stream([header, *part])
        qexp("predict", detector, "-", *OUTPUTS)
    assert written() == wanted


def test_a_fleet_is_followed_and_drawn(qexp, stream):
    def fleet(tables):
        return pd.concat(each.assign(unit=name) for name, each in zip("pqr", tables, strict=True))

    fleet(plant(0, 300, seed) for seed in range(3)).to_csv("fleet.csv", index=False)
    qexp(
        "dataset=log", "dataset.path=fleet.csv", "dataset.group=unit", "model=mahalanobis", "protocol=holdout"
    )
    table = fleet(later(seed)[560:720] for seed in range(3)).sort_values("time", kind="stable")
    (header, *lines), wanted = unbroken(qexp, "latest", table)
    for part in lines[:300], lines:  # the first start ends during an event
        stream([header, b"".join(part)])
        qexp("predict", "latest", "-", *OUTPUTS, "--plot", "page.html")
    assert written()[0] == wanted[0]
    assert sorted(written()[1].splitlines()) == sorted(wanted[1].splitlines())
    assert Path("page.html").exists()
