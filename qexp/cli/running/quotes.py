"""What a command's jobs will submit, counted before any of them runs: for its budget, and for `--dry-run`."""

from collections.abc import Sequence
from typing import NamedTuple

from qexp import progress
from qexp.cli import terminal
from qexp.cli.config.grid import expand
from qexp.cli.config.jobs import describe_grids
from qexp.cli.config.request import Request
from qexp.cli.running.connections import may_cost
from qexp.cli.running.execution import Failure, PlannedJob, Runner
from qexp.cli.running.planning import Planner
from qexp.engines import SamplerEngine
from qexp.errors import UserError, require
from qexp.evaluation.training.cost import Bill
from qexp.tracking.location import Location
from qexp.tracking.store import Store
from qexp.wording import counted


class Quote(NamedTuple):
    """One engine's part in one job."""

    job: str
    bill: Bill

    @property
    def shots(self) -> int:
        return self.bill.circuits * self.shots_each

    @property
    def shots_each(self) -> int:
        engine = self.bill.engine
        return engine.shots_sent if isinstance(engine, SamplerEngine) else engine.shots or 0

    @property
    def device_seconds(self) -> float:
        engine = self.bill.engine
        return engine.device_seconds(self.bill.circuits) if isinstance(engine, SamplerEngine) else 0

    @property
    def budget(self) -> int | None:
        engine = self.bill.engine
        return engine.budget if isinstance(engine, SamplerEngine) else None

    @property
    def charged(self) -> bool:
        """Whether its shots count against the command's budget."""
        engine = self.bill.engine
        return isinstance(engine, SamplerEngine) and not (engine.local and engine.budget is None)


def require_budget(jobs: Sequence[PlannedJob], runner: Runner, *, one_process: bool, more: bool) -> None:
    """Refuse the jobs, before anything is opened or submitted, unless the budget covers them all.

    Args:
        one_process: Whether all of them will run in this process.
        more: Whether a sweeper may launch further jobs.
    """
    costly = [planned for planned in jobs if planned.outcome.error is None and may_cost(planned.job)]
    quotes = [[quote for quote in _quotes(planned, runner) if quote.charged] for planned in costly]
    paying, charged = sum(map(bool, quotes)), [quote for each in quotes for quote in each]
    require(
        one_process or not paying or (paying == 1 and not more),
        "One budget and one session cannot serve workers that run side by side: leave out hydra/launcher "
        "for the jobs that have an engine.budget.",
    )
    if shortfall := _shortfall(charged, runner.connections.ledger.spent):
        raise UserError(f"{_total(charged)} {shortfall}")
    if paying > 1:
        terminal.warn(_total(charged))


def dry_run(request: Request) -> None:
    """Print the circuits and shots of the jobs that the command would run. Nothing is fitted or submitted."""
    require(
        request.sweeper in ("resume", "basic"),
        "--dry-run cannot know which jobs this sweeper will choose: give it one job's settings, without -m.",
    )
    with Runner(request.composer.folders) as runner, progress.display(terminal.errors):
        jobs = _to_run(request, runner)
        quotes = [quote for planned in jobs for quote in _quotes(planned, runner)]
    errors = dict.fromkeys(planned.outcome.error for planned in jobs if planned.outcome.error)
    require(not errors, "\n".join(errors))
    # An exact fit may differentiate without the shifted circuits that the counts are made of.
    shown = [quote for quote in quotes if quote.shots or quote.bill.purpose != "fitting"]
    if shown:
        terminal.show_table(["job", "for", "circuits", "shots each", "shots"], map(_row, shown))
    if charged := [quote for quote in quotes if quote.charged]:
        terminal.say(f"{_total(charged)} {_shortfall(charged, 0) or 'The budget covers that.'}")
    else:
        terminal.say("No circuit would go to a sampler or back end of your own.")
    terminal.say(f"This was a dry run of {counted(len(jobs), 'job')}: nothing was fitted or submitted.")


def _to_run(request: Request, runner: Runner) -> list[PlannedJob]:
    """The command's distinct jobs, without those that a sweep would skip as finished."""
    grids = expand(request)
    planned = Planner(runner).plan_all(describe_grids(grids, request), grids.axes)
    jobs = {each.outcome.identity: each for each in planned}
    store_file = Location.current().file
    if request.sweep and (store_file is None or store_file.exists()):
        store = Store()
        for name in {name for name, _ in jobs if store.client.get_experiment_by_name(name)}:
            for key in store.finished(name, [key for experiment, key in jobs if experiment == name]):
                del jobs[name, key]
    return list(jobs.values())


def _quotes(planned: PlannedJob, runner: Runner) -> list[Quote]:
    """A job that cannot be counted fails, as it would once it ran."""
    if planned.outcome.error is None:
        try:
            return [Quote(planned.outcome.name, bill) for bill in runner.bills(planned)]
        except Exception as error:
            Failure.of(error, planned.secrets).mark(planned.outcome)
    return []


def _row(quote: Quote) -> list[str]:
    each = quote.shots_each
    shots = [f"{each:,}", f"{quote.shots:,}"] if each else ["exact", "none"]
    return [quote.job, quote.bill.purpose, f"{quote.bill.circuits:,}", *shots]


def _total(quotes: Sequence[Quote]) -> str:
    circuits = counted(sum(quote.bill.circuits for quote in quotes), "circuit")
    shots = counted(sum(quote.shots for quote in quotes), "shot")
    seconds = sum(quote.device_seconds for quote in quotes)
    return f"This command needs {circuits}, {shots} in all, or about {seconds:,.0f} s on an IBM device."


def _shortfall(quotes: Sequence[Quote], spent: int) -> str:
    """Why the budget does not cover the quotes, each of which spends after those before it; or nothing."""
    needed, running = spent + sum(quote.shots for quote in quotes), spent
    for quote in quotes:
        running += quote.shots
        if quote.budget is None:
            return f"A sampler or back end of your own runs only within a budget: set engine.budget={needed}."
        if running > quote.budget:
            already = f", of which {spent:,} are spent" if spent else ""
            return (
                f"But engine.budget is {quote.budget:,}{already}: raise it to {needed:,}, or use fewer "
                "shots, rows or jobs."
            )
    return ""
