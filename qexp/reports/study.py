"""From the store's records to named cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

from qexp.errors import require, unknown
from qexp.evaluation.scores.metrics import METRICS
from qexp.evaluation.summary import Record, Summary
from qexp.grouping import grouped
from qexp.reports import published
from qexp.reports.blocks import Leaking
from qexp.reports.cells import Cell, families
from qexp.reports.naming import NEUTRAL, Params, distinctions, group_names, natural, under
from qexp.reports.plan import Axes, missing

NOISE = ("noise", "training.noise")
_FIRST = ("model.timesteps", "model.layers", "resampling")


@dataclass(frozen=True)
class Study:
    """All that the sections of a report draw on.

    Attributes:
        gaps: The planned cells without a finished run.
        finished: Of the runs with equal settings and data, the last command's or else the newest.
        failed: The jobs whose last attempt failed.
        cells: The finished runs by seedless settings.
        clean: The same without their noise settings, which do not touch the noiseless scores.
    """

    grids: Sequence[Axes]
    gaps: list[dict[str, str]]
    finished: list[Record]
    failed: list[Record]
    cells: list[Cell]
    clean: list[Cell]

    @classmethod
    def of(
        cls, records: Sequence[Record], planned: Axes | Sequence[Axes], *, metric: str | None = None
    ) -> "Study":
        """Sort records into cells, which are judged by `metric` where they define it."""
        if metric is not None and metric not in METRICS:
            raise unknown("metric", metric, METRICS)
        by_age = sorted(records, key=lambda record: (record.current, record.started, record.run_id))
        attempts = grouped(by_age, lambda record: (_key(record.params), _identity(record)))
        failed = [tries[-1] for tries in attempts.values() if not tries[-1].summary]
        finished = [
            record
            for tries in attempts.values()
            for record in {one.summary.data_hash: one for one in tries if one.summary}.values()
        ]
        cells = _cells(finished, metric)
        require(
            metric is None or not cells or any(metric in cell.scores for cell in cells),
            f"No run here has the metric {metric}, since none was tested on faults. Leave --metric out.",
        )
        clean = [
            replace(cell, params={key: v for key, v in cell.params.items() if not under(key, NOISE)})
            for cell in (max(family, key=lambda cell: len(cell.runs)) for family in families(cells, *NOISE))
        ]
        grids = [planned] if isinstance(planned, Mapping) else planned
        return cls(grids, missing(grids, finished), finished, failed, _named(cells), _named(clean))

    def planned(self, key: str) -> set[str]:
        """The values of a setting that were meant to run."""
        return {value for grid in self.grids for value in grid.get(key, []) if "${" not in value}


def _key(params: Params, *groups: str) -> tuple[tuple[str, str], ...]:
    return tuple(sorted(item for item in params.items() if not groups or under(item[0], groups)))


def _pools(records: Sequence[Record]) -> dict[tuple[tuple, str], list[Summary]]:
    """By settings and data, the runs that differ in their seed alone.

    Runs whose parameters agree may still come from different code, or from jobs that differ where the
    parameters do not show it. Those get one more parameter, which tells them apart.
    """
    pools = {}
    by_seed = sorted(records, key=lambda record: natural(record.params.get("seed", "")))
    alike = grouped(by_seed, lambda record: (_seedless(record), record.summary and record.summary.data_hash))
    for (params, data_hash), own in alike.items():
        versions = grouped(own, lambda record: record.code + _identity(record))
        for version, runs in versions.items():
            mark = [("version", sha256(version.encode()).hexdigest()[:6])] if len(versions) > 1 else []
            pools[(*params, *mark), str(data_hash)] = [run.summary for run in runs if run.summary]
    return pools


def _identity(record: Record) -> str:
    """Equal for two jobs that differ only in their seed, or in leaving the protocol to the data."""
    unsaid: dict = {"seed": True, "choices": True, "protocol": {"_target_"}}
    return record.job.model_dump_json(exclude=unsaid) if record.job else ""


def _seedless(record: Record) -> tuple[tuple[str, str], ...]:
    return _key({key: value for key, value in record.params.items() if key != "seed"})


def _cells(records: Sequence[Record], metric: str | None) -> list[Cell]:
    pools = _pools(records)
    # An anomaly model merges all faults into one class, which makes it another problem on the same rows.
    data = [
        (*_key(dict(params), "dataset"), ("dataset.classes", str(len(runs[0].classes))), ("hash", digest))
        for (params, digest), runs in pools.items()
    ]
    protocols = [_key(dict(params), "protocol") for params, _ in pools]
    cells = [
        Cell(
            params=dict(params),
            runs=runs,
            cards=[run.model for run in runs],
            model=dict(params)["model"],
            quantum=runs[0].quantum,
            data=data_name,
            protocol=Leaking(f"{protocol} (leaking)") if runs[0].leaking else protocol,
            chosen_metric=metric,
        )
        for ((params, digest), runs), data_name, protocol in zip(
            pools.items(), _names("dataset", data), _names("protocol", protocols), strict=True
        )
    ]
    return sorted(cells, key=_order)


def _names(group: str, keys: Sequence[tuple]) -> list[str]:
    distinct = list(dict.fromkeys(keys))
    names = dict(zip(distinct, group_names(group, [dict(key) for key in distinct]), strict=True))
    return [names[key] for key in keys]


def _place(name: str, names: Sequence[str]) -> int:
    return names.index(name) if name in names else len(names)


def _order(cell: Cell) -> tuple:
    """The paper's order of data sets and models, then other quantum models, then classical ones."""
    return (
        (_place(published.dataset_of(cell.params), published.DATASETS), cell.data),
        (cell.leaking, cell.protocol),
        (not cell.quantum, _place(cell.model, published.MODELS), cell.model),
        [(key, natural(text)) for key, text in _arranged(cell.params).items()],
    )


def _arranged(settings: Params) -> dict[str, str]:
    return {key: settings[key] for key in _FIRST if key in settings} | dict(settings)


def _named(cells: Sequence[Cell]) -> list[Cell]:
    """Give each cell the settings that vary for its model on its data, and any unusual conditions."""
    named = {}
    for alike in grouped(cells, lambda cell: (cell.data, cell.model)).values():
        own = [{k: v for k, v in c.params.items() if not under(k, ("dataset", "protocol"))} for c in alike]
        for cell, shown in zip(alike, distinctions(own), strict=True):
            unusual = {
                key: cell.params[key] for key in NEUTRAL if cell.params.get(key) not in (None, NEUTRAL[key])
            }
            named[cell] = replace(cell, shown=_arranged(shown | unusual))
    return [named[cell] for cell in cells]
