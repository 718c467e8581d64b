"""Finds a detector's folder, and writes a new one: `qexp export` and `qexp recalibrate`."""

import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path

from qexp.atomic import atomic_output
from qexp.cli import terminal
from qexp.cli.scoring.score_files import Sink
from qexp.detector.files import MANIFEST, circuits_as_qasm, load_detector, to_files
from qexp.errors import UserError, require


def import_user_code(names: Sequence[str]) -> None:
    """Import the files or modules that `--import` names, so that their classes can be loaded.

    A class is stored under its module's name, so a file gets the name that a `_target_` would give it.
    """
    if not names:
        return
    from qexp.cli.parts.objects import make_importable

    for name in names:
        file, module, folders = Path(name).expanduser().absolute(), name, []
        if name.endswith(".py"):
            require(file.is_file(), f"--import {name}: there is no such file. Check the path.")
            root = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
            module = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
            folders = [root]
        make_importable(folders)
        try:
            found = import_module(module).__file__
        except (ImportError, SyntaxError, TypeError, ValueError) as error:
            raise UserError(f"--import {name} cannot be imported: {error}.") from None
        require(
            not folders or (found and file.samefile(found)),
            f"--import {name}: the name '{module}' is taken by {found or 'another module'}. Rename the file.",
        )


def export_detector(run: str, out: Path) -> None:
    """Copy a run's detector to a new or empty folder."""
    _require_free(out)
    with detector_folder(run) as folder, atomic_output(out.resolve()) as draft:
        circuits = circuits_as_qasm(load_detector(folder))
        shutil.copytree(folder, draft)
        _write(circuits, draft)
    terminal.say(
        f"Wrote the detector to {out}. `qexp predict {shlex.quote(str(out))} FILE --out CSV` scores new rows."
    )


def recalibrate_detector(reference: str, words: Sequence[str], out: Path) -> None:
    """Write the detector, with a threshold from the healthy data that the words name, to a new folder."""
    from qexp.cli.parts.objects import call
    from qexp.cli.scoring.new_data import file_options, input_files, new_chunks, parsed_settings, split_words
    from qexp.detector.recalibration import recalibrated
    from qexp.detector.thresholds import Threshold
    from qexp.tracking.pyfunc import model_files

    _require_free(out)
    paths, settings = split_words(words)
    ours = [word for word in settings if word.startswith("threshold.")]
    asked = parsed_settings(ours, "threshold")
    require(
        set(asked) <= {"false_alarm_rate", "false_events", "percentile"},
        "Healthy rows can only set threshold.false_alarm_rate, false_events or percentile.",
    )
    rule = call(Threshold, {**asked, "method": "percentile"}, "threshold.") if asked else None
    with detector_folder(reference) as folder:
        before = load_detector(folder)
    options = file_options(before.reader, parsed_settings([word for word in settings if word not in ours]))
    chunks = new_chunks(before.reader, input_files(before.reader, paths, options), options)
    after, notes = recalibrated(before, (chunk.rows for chunk in chunks), rule)
    with atomic_output(out.resolve()) as draft:
        draft.mkdir()
        _write(to_files(after) | model_files(after) | circuits_as_qasm(after), draft)
    events, rate = after.decision.false_events, after.decision.rate or 0
    aim = f"at most {events} false events" if events else f"{100 * rate:g} % false alarms"
    terminal.say(
        *(f"Note: {note}" for note in notes),
        f"Wrote the detector to {out}. Its threshold went from {before.threshold:.4g} to "
        f"{after.threshold:.4g}, for {aim}.",
    )


def _require_free(out: Path) -> None:
    require(
        not out.exists() or (out.is_dir() and not any(out.iterdir())),
        f"{out} already exists and is not an empty folder: remove it, or give another --out.",
    )


def _write(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        with closing(Sink((folder / name).open("wb"), name)) as sink:
            sink.write(content)


@contextmanager
def detector_folder(reference: str) -> Iterator[Path]:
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
    terminal.warn(f"Using run {run.info.run_id[:8]}: {run.info.run_name}.")
    with store.files(run, DETECTOR) as folder:
        yield folder
