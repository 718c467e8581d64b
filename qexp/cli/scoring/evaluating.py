"""`qexp evaluate`: a saved detector's alarms against the labels of later data."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import fields

import numpy as np
import pandas as pd

from qexp import progress
from qexp.arrays import Ints
from qexp.cli import terminal
from qexp.cli.parts.objects import call
from qexp.cli.scoring.alarm_table import ALWAYS, show_alarms, show_lead_times
from qexp.cli.scoring.detectors import detector_folder
from qexp.cli.scoring.labels import LabelOptions, Labels
from qexp.cli.scoring.new_data import (
    Chunk,
    file_options,
    input_files,
    new_chunks,
    parsed_settings,
    split_words,
)
from qexp.cli.scoring.outputs import count_data_faults, warn_of_data_faults
from qexp.data.dataset import Dataset
from qexp.detector.detector import Detector
from qexp.detector.events import Hysteresis
from qexp.detector.files import load_detector
from qexp.detector.watch import Watch
from qexp.errors import require
from qexp.evaluation.scores.events import alarm_scores, lead_times
from qexp.evaluation.summary import AlarmScores
from qexp.evaluation.verdict.alarms import alarm_verdict
from qexp.wording import counted


def evaluate(reference: str, words: Sequence[str], *, as_json: bool) -> None:
    """Score the data, and show how the alarms match its labels, beside always alarming, with a verdict."""
    paths, given = split_words(words)
    with detector_folder(reference) as folder:
        detector = load_detector(folder)
    settings = parsed_settings(given)
    own = {field.name: settings.pop(field.name) for field in fields(LabelOptions) if field.name in settings}
    where = call(LabelOptions, own, "dataset.")
    options = file_options(detector.reader, settings)
    labels = Labels(where, detector, detector.reader.options.adding(options))
    written: list[Ints] = []

    def labelled(chunk: Chunk) -> Dataset:
        written.append(labels.codes(chunk))
        return chunk.rows

    chunks = new_chunks(detector.reader, input_files(detector.reader, paths, options), options)
    rows, rule, counts = _scored_rows(detector, map(labelled, chunks))
    rows["faulty"], known = labels.meanings(np.concatenate(written))
    rows = rows.sort_values("machine", kind="stable")
    rows = rows.assign(stretch=rows["begins"].cumsum())[known[rows.index]]
    require(len(rows), "No row has a label. Check dataset.label, dataset.positive and dataset.negative.")
    scores = {
        "detector": _judged(rows, rule, detector),
        ALWAYS: _judged(rows.assign(alarm=True, raised=True), rule, detector),
    }
    verdict = alarm_verdict(scores["detector"], scores[ALWAYS], detector.decision.rate)
    leads = []
    if (failures := labels.failures()) is not None:
        timed = bool(detector.reader.seconds_apart())
        leads = lead_times(failures.iloc[rows.index], rows["alarm"].to_numpy(), in_seconds=timed)
    warn_of_data_faults(counts)
    if as_json:
        figures = {name: each.model_dump() for name, each in scores.items()}
        figures["detector"] |= {"verdict": verdict, "lead_times": [each.model_dump() for each in leads]}
        print(json.dumps(figures, indent=2))
        return
    unlabelled = (
        f" Left out, as unlabelled, under repair or not running: {len(known) - len(rows):,}."
        if not known.all()
        else ""
    )
    terminal.say(
        f"{counted(len(rows), 'row')}, of which {rows['faulty'].sum():,} are faulty.{unlabelled}", ""
    )
    show_alarms(scores)
    show_lead_times(leads)
    terminal.say("", "Verdict", *(f"- {sentence}" for sentence in verdict))


def _scored_rows(
    detector: Detector, chunks: Iterable[Dataset]
) -> tuple[pd.DataFrame, Hysteresis, Counter[str]]:
    """What judging needs of each row, the rule that ends an event, and the faults of the data."""
    parts, counts = [], Counter[str]()
    with progress.display(terminal.errors), progress.bar("Rows", None) as advance:
        for scored in Watch(detector).follow(chunks):
            machines = np.empty(len(scored.alarms), np.int32)
            for machine, rows in scored.machines.items():
                machines[rows] = machine
            columns = {"score": scored.results["score"], "alarm": scored.results["prediction"] > 0}
            columns |= {"raised": scored.alarms, "begins": scored.begins, "machine": machines}
            parts.append(pd.DataFrame(columns))
            count_data_faults(counts, scored)
            advance(len(machines))
    require(parts, "There are no rows to score.")
    return pd.concat(parts, ignore_index=True), scored.hysteresis, counts


def _judged(rows: pd.DataFrame, rule: Hysteresis, detector: Detector) -> AlarmScores:
    begins = np.diff(rows["stretch"], prepend=-1) != 0
    return alarm_scores(
        rows["faulty"].to_numpy(),
        rows["alarm"].to_numpy(),
        begins,
        rule.spans(rows["raised"].to_numpy(), begins, rows["score"].to_numpy()),
        lull=rule.lull,
        echo=detector.past_rows,
        interval=detector.reader.seconds_apart(),
    )
