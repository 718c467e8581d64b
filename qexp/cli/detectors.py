"""`qexp export` and `qexp predict`."""

import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from pyarrow import csv

from qexp import progress
from qexp.atomic import atomic_output
from qexp.cli import terminal
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require
from qexp.evaluation.detector import Detector
from qexp.evaluation.detector_files import MANIFEST, circuits_as_qasm, load_detector
from qexp.spreadsheet import inert_table
from qexp.tracking.location import DATABASE

STANDARD_STREAM = Path("-")


def export_detector(run: str, out: Path) -> None:
    """Copy a run's detector to a new or empty folder."""
    require(
        not out.exists() or (out.is_dir() and not any(out.iterdir())),
        f"{out} already exists and is not an empty folder: remove it, or give another --out.",
    )
    with _folder(run) as folder, atomic_output(out.resolve()) as draft:
        circuits = circuits_as_qasm(load_detector(folder))
        shutil.copytree(folder, draft)
        for name, text in circuits.items():
            (draft / name).write_bytes(text)
    print(
        f"Wrote the detector to {out}. `qexp predict {shlex.quote(str(out))} FILE --out CSV` scores new rows."
    )


def score_file(reference: str, file: Path, out: Path, words: Sequence[str]) -> None:
    """Write one row of scores for each row of the file, a chunk at a time."""
    require(not out.is_dir(), f"--out {out} is a folder: give a file name, such as scores.csv.")
    require(
        out.suffix.lower() not in (".xlsx", ".xls", ".parquet", ".gz"),
        f"--out {out}: the scores are written as CSV, so give a .csv name.",
    )
    with _folder(reference) as folder:
        for source in file, folder, DATABASE:
            taken = (
                out.exists()
                and source.exists()
                and (out.samefile(source) or out.resolve().is_relative_to(source.resolve()))
            )
            require(not taken, f"--out {out} would overwrite an input: give another name.")
        detector = load_detector(folder)
    require(
        not _is_data(out, detector),
        f"--out {out} would overwrite an input: it holds data that this detector reads.",
    )
    counts = Counter[str]()
    normal = 0 if len(detector.classes) == 2 else detector.classes[0]
    with (
        _output(out) as sink,
        progress.display(terminal.errors),
        progress.bar("Rows", None) as advance,
    ):
        for number, chunk in enumerate(detector.reader.stream(file, _options(words))):
            table = detector.predict(chunk)
            options = csv.WriteOptions(include_header=not number)
            csv.write_csv(pa.Table.from_pandas(inert_table(table), preserve_index=False), sink, options)
            alarms = int((table["prediction"].dropna() != normal).sum())
            outside = int(table["out_of_range"].sum())
            counts.update(blank=int(table["prediction"].isna().sum()))
            counts.update(
                rows=len(table), alarms=alarms, outside=outside, gaps=int((table["gaps"] > 0).sum())
            )
            advance(len(table))
        require(counts["rows"], f"{file} has no rows to score.")
    said = (
        f"Rows: {counts['rows']:,}. Alarms: {counts['alarms']:,}. "
        f"Outside the training range: {counts['outside']:,}. With gaps: {counts['gaps']:,}."
    )
    if counts["blank"]:
        said += f" With no input, and so no verdict: {counts['blank']:,}."
    if out == STANDARD_STREAM:
        terminal.errors.print(said, soft_wrap=True)
    else:
        terminal.say(f"Wrote {out}. {said}")


@contextmanager
def _output(out: Path) -> Iterator[BinaryIO]:
    """Standard output, or a file that appears whole or not at all."""
    if out == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with atomic_output(out) as draft, draft.open("wb") as sink:
        yield sink


def _is_data(path: Path, detector: Detector) -> bool:
    """Whether the file holds the detector's training labels, or is one that it could score."""
    if detector.reader.learned_from(path):
        return True
    with suppress(UserError), closing(detector.reader.stream(path)) as chunks:  # type: ignore[type-var]
        return path.is_file() and len(next(chunks, ())) > 0
    return False


def _options(words: Sequence[str]) -> FileOptions | None:
    if not words:
        return None
    from qexp.cli.objects import call
    from qexp.cli.overrides import parse_override

    given = [parse_override(f"dataset.{word.removeprefix('dataset.')}", sweep=False) for word in words]
    return call(FileOptions, {o.key.removeprefix("dataset."): o.values[0] for o in given}, "dataset.")


@contextmanager
def _folder(reference: str) -> Iterator[Path]:
    """The detector's folder: the one named, or a run's."""
    path = Path(reference).expanduser()
    if (path / MANIFEST).exists() or (path.is_dir() and reference != "latest"):
        yield path
        return
    require(reference.isalnum(), f"There is no detector folder at {reference}: make one with qexp export.")
    from qexp.tracking.outcome import DETECTOR
    from qexp.tracking.store import Store

    store = Store()
    run = store.find(reference)
    require(
        run.data.tags["qexp.detector"] == "true",
        f"Run {run.info.run_id[:8]} ({run.info.run_name}) has no detector. protocol=paper and shuffled "
        "labels save none, nor does a model that cannot be stored as data: use another run.",
    )
    terminal.errors.print(f"Using run {run.info.run_id[:8]}: {run.info.run_name}.", soft_wrap=True)
    with store.files(run, DETECTOR) as folder:
        yield folder
