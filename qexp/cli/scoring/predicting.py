"""`qexp predict`: scores, events and a page, written a chunk at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from qexp import progress
from qexp.cache import file_key
from qexp.cli import terminal
from qexp.cli.scoring.detectors import detector_folder
from qexp.cli.scoring.journal import forget
from qexp.cli.scoring.monitoring import Monitor
from qexp.cli.scoring.new_data import (
    STANDARD_STREAM,
    Chunk,
    comes_row_by_row,
    file_options,
    input_files,
    new_chunks,
    parsed_settings,
    split_words,
)
from qexp.cli.scoring.outputs import Outputs
from qexp.cli.scoring.score_files import EVENTS, PLOT, SCORES, check_outputs, opened
from qexp.data.dataset import Dataset
from qexp.data.finding import FoundFile
from qexp.detector.detector import Detector
from qexp.detector.files import MANIFEST, load_detector
from qexp.detector.watch import Watch
from qexp.errors import require
from qexp.tracking.location import DATABASE


def predict(
    reference: str, words: Sequence[str], *, out: Path | None, events: Path | None, plot: Path | None
) -> None:
    """Score the data that the words name, and write each output that is asked for."""
    places = {flag: path for flag, path in {SCORES: out, EVENTS: events, PLOT: plot}.items() if path}
    require(
        places,
        "Say where to write: --out CSV for the scores, --events CSV or --plot HTML. `-` is the screen.",
    )
    paths, settings = split_words(words)
    with detector_folder(reference) as folder:
        detector, identity = load_detector(folder), file_key(folder / MANIFEST)
        options = file_options(detector.reader, parsed_settings(settings))
        files = input_files(detector.reader, paths, options)
        check_outputs(places, [*(file.path for file in files), folder, DATABASE], detector.reader)
    with TemporaryDirectory() as scratch:
        if STANDARD_STREAM in paths and len(paths) > 1:
            terminal.warn(
                "Beside files, standard input is read to its end first. For a live monitor, send the "
                "earlier rows the same way: cat old.csv - | qexp predict DETECTOR - ..."
            )
        elif STANDARD_STREAM in paths and comes_row_by_row(detector.reader, options):
            opening = detector.reader.options.adding(options)
            if (copy := Monitor(detector, identity, places, opening, Path(scratch)).run()) is None:
                return
            files = [FoundFile(copy, (copy.name,))]
        _write_whole(detector, new_chunks(detector.reader, files, options), places, ", ".join(paths))


def _write_whole(detector: Detector, chunks: Iterator[Chunk], places: Mapping[str, Path], title: str) -> None:
    """Each file appears whole or not at all."""
    written = [str(path) for path in places.values()]
    with ExitStack() as stack:
        sinks = {flag: stack.enter_context(opened(path)) for flag, path in places.items()}
        trace = stack.enter_context(TemporaryFile()) if PLOT in places else None
        outputs = Outputs(detector, sinks, trace, live=False)
        if STANDARD_STREAM not in written:
            stack.enter_context(progress.display(terminal.errors))
        advance = stack.enter_context(progress.bar("Rows", None))

        def announced(chunk: Chunk) -> Dataset:
            for note in chunk.rows.notes:
                terminal.warn(note)
            advance(len(chunk.rows))
            return chunk.rows

        for scored in Watch(detector).follow(map(announced, chunks)):
            outputs.add(scored)
        require(outputs.counts["rows"], f"{title} has no rows to score.")
        outputs.close_events()
        if trace:
            sinks[PLOT].write(outputs.page(title))
        for path in places.values():
            forget(path)
    outputs.conclude(written)
