"""`dataset=series`: one series in each row."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from qexp.data.dataset import Dataset
from qexp.data.formats.ts_files import LABEL_COLUMN, TsCells, is_ts, read_ts
from qexp.data.lengths import of_one_length
from qexp.data.plan import Plan, SeriesPlan
from qexp.data.reading.files import PlanReader
from qexp.data.reading.rows import Reading
from qexp.data.reading.series import align_last, in_order, stem
from qexp.data.recordings.rates import check_rates
from qexp.data.roles.columns import IDENTIFIER, Column, few_classes, interpret, looks_like_label
from qexp.data.roles.proposal import Draft
from qexp.data.sources.base import NONE, ROW, label_hint
from qexp.data.sources.parts import LabelColumn, Part
from qexp.data.sources.rows import RowSource
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import join_chunks, one_column, read_cells
from qexp.data.tabular.names import listed
from qexp.errors import UserError, require


@dataclass(frozen=True, kw_only=True)
class Series(RowSource):
    """Series that may differ in length. Those of a `.ts` file or of an array may have several channels.

    Attributes:
        normalise: Whether to scale each series to [-1, 1].
        rate: Samples a second, for features that are given in Hz.
    """

    normalise: bool = False
    rate: float | None = None

    def load(self) -> Dataset:
        """Read the file."""
        check_rates("dataset.rate", self.rate)
        if is_ts(self.path, self.format):
            cells = join_chunks(self.path, read_ts(self.path, self))
            assert isinstance(cells, TsCells)
            return replace(self._for_ts(cells).dataset(cells), rate=self.rate)
        cells = read_cells(self.path, self, expected=self.expected, as_series=True)
        require(len(cells.names) > 1, one_column(cells))
        return replace(self.dataset(self._aligned(cells)), rate=self.rate)

    def planned(self, draft: Draft, labels: LabelColumn | None) -> tuple[Plan, Part]:
        """See `RowSource.planned`."""
        if self.group is None:
            draft.propose_machines()
        cells, suspects = draft.cells, _choose_samples(draft)
        require(
            len(draft.inputs) > 1, f"{cells.origin} has under two columns of samples. Is it a dataset=table?"
        )
        if self.label is None and self.label_path is None:
            draft.notes += label_hint(suspects)
        form = SeriesPlan(normalise=self.normalise)
        if (cells.channels or 1) > 1:
            form = replace(form, channels=[str(index) for index in range(cells.channels or 1)])
        plan = replace(draft.plan(), series=form, constants=[])
        part = Part.read(Reading(plan), cells, labels, draft.inputs)
        signals = np.asarray(part.rows.signals)
        suspect = np.flatnonzero(np.isnan(signals[:, 0, 0]))
        if len(empty := suspect[np.isnan(signals[suspect]).all(axis=(1, 2))]):
            raise UserError(f"{cells.origin}, row {cells.rows[empty[0]]} has no samples. Remove it.")
        form = replace(
            form,
            ragged=bool(np.isnan(signals[:, :, -1]).any()),
            any_length=not of_one_length(signals),
            labels=[] if plan.label is None else list(cells.categories(plan.label).categories),
        )
        return replace(plan, series=form), part

    def test_cells(self, reader: PlanReader, path: str) -> Cells:
        """See `RowSource.test_cells`."""
        return self._aligned(super().test_cells(reader, path))

    def _aligned(self, cells: Cells) -> Cells:
        """The cells of either file, with labels that end rows of different lengths moved to one column."""
        label_last = self.label_path is None and str(self.label).strip() == "-1"
        return align_last(cells) if label_last and ends_unevenly(cells) else cells

    def _for_ts(self, cells: TsCells) -> "Series":
        """These options for a file that declares its own labels, and has no other columns."""
        columns = (
            *listed(self.drop),
            *(n for n in (*listed(self.group), self.time) if n not in (None, NONE, ROW)),
        )
        if self.label_path is not None and not cells.labelled and not listed(self.drop):
            return self
        require(
            not columns and self.label_path is None,
            f"{cells.origin} has only series and their labels, so dataset.drop, group, time and label_path "
            "have nothing to name. Leave them out.",
        )
        require(
            self.label is None
            or (cells.labelled and self.label.lower() in ("-1", "class", "label", "target")),
            f"{cells.origin} says itself whether it has labels. Leave dataset.label out.",
        )
        require(
            not cells.regression or len(cells.spellings(LABEL_COLUMN).categories) <= 10,
            f"{cells.origin} is for regression: each series has a quantity, not a class. "
            "Write classes in their place, under @classLabel.",
        )
        # The archives shuffle their series, or sort them by class.
        return replace(
            self, label=LABEL_COLUMN if cells.labelled else None, time=self.time or NONE, group=NONE
        )


def ends_unevenly(cells: Cells) -> bool:
    """Whether rows without a header stop at different columns."""
    last = [column.is_null().to_numpy() for column in cells.table.columns[-2:]]
    return not cells.named and bool((last[0] & last[1]).any() or last[1].mean() > 0.2)


def _choose_samples(draft: Draft) -> list[str]:
    """Make the columns of samples the draft's inputs. Returns the columns that look like a label."""
    cells, reasons, samples, suspects = draft.cells, draft.reasons, dict[str, Column](), []
    names = [name for name in cells.names if name not in reasons and name not in draft.attached]
    if isinstance(cells, TsCells):
        draft.inputs = {name: cells.numbers(name) for name in cells.samples if name not in draft.attached}
        return []
    stems = {name: stem(name) for name in names}
    usual, count = Counter(stems.values()).most_common(1)[0] if names else ("", 0)
    numbered = cells.named and count > max(2, len(names) / 2)
    for index, name in enumerate(names):
        at_end = index in (0, len(names) - 1)
        # Samples are never identifiers or text, so a bad cell among them is an error.
        inside = stems[name] == usual if numbered else not cells.named and 2 < index < len(names) - 3
        column = cells.numbers(name) if inside else interpret(cells, name)
        if isinstance(column, str):
            reasons[name] = column
            continue
        if looks_like_label(name, column) or (at_end and not cells.named and few_classes(column)):
            suspects.append(name)
        if isinstance(column, pd.Categorical):
            reasons[name] = IDENTIFIER if len(column.categories) == len(column) else "text"
        elif (numbered and not inside) or (name in suspects and cells.named):
            reasons[name] = "not named like the samples"
        else:
            samples[name] = column
    draft.inputs = {name: samples[name] for name in in_order(list(samples))} if numbered else samples
    return suspects
