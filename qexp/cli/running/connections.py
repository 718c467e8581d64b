"""What the jobs of one command share at a provider: the objects that reach it, and one budget."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NoReturn

from qexp.cli import terminal
from qexp.cli.config.secrets import Secrets, redact
from qexp.cli.parts.objects import HYDRA_KEYS, build, locate
from qexp.engines import SamplerEngine
from qexp.engines.base import Engine
from qexp.engines.hardware.ledger import Ledger
from qexp.errors import UserError, require
from qexp.evaluation.experiment import Experiment
from qexp.job import Job, Settings

_OWN_ENGINES = [f"qexp.engines.{name}Engine" for name in ("Aer", "Batched", "Sampler")]
_SIMULATOR = {"_target_": "qexp.engines.AerEngine", "shots": 1}
_UNCONNECTED_SAMPLER = {"_target_": f"{__name__}.UnconnectedSampler"}
_NEEDS_A_CONNECTION = ("sampler", "backend", "pass_manager", "layout", "mode", "mitigate_readout")


class UnconnectedSampler:
    """Stands for the user's sampler or back end while a job is planned and its circuits are counted.

    Args:
        twirling: The options of that name that the settings give the sampler, which decide its shots.
    """

    def __init__(self, twirling: Mapping[str, Any] | None = None) -> None:
        self.options = SimpleNamespace(twirling=SimpleNamespace(**twirling or {}))

    def run(self, *pubs: Any, **options: Any) -> NoReturn:
        """Fail, so that no simulated result can pass for a device's."""
        raise UserError("This model runs circuits that its `circuit_counts` leaves out: count them there.")


class Connections:
    """Builds each of the engines' objects, such as a back end or a `Session`, once for all the jobs.

    Attributes:
        ledger: The account of every engine that has a budget.
    """

    def __init__(self) -> None:
        self.ledger = Ledger(self._say)
        self._objects: dict[str, Any] = {}
        self._secrets: Secrets = {}

    def connected(self, job: Job, secrets: Secrets) -> Job:
        """The job with each engine's objects built. It holds these secrets, which the ledger never says."""
        self._secrets = secrets
        return _with_engines(job, self._with_objects)

    def sharing_the_budget(self, experiment: Experiment) -> Experiment:
        """The experiment, whose engines spend from the command's ledger."""
        engine, model = self._on_the_ledger(experiment.engine), experiment.model
        trainer = engine if model.engine is experiment.engine else self._on_the_ledger(model.engine)
        if engine is experiment.engine and trainer is model.engine:
            return experiment
        return replace(experiment, engine=engine, model=replace(model, engine=trainer))

    def close(self) -> None:
        """Close each batch and session. The calls of a job that has not ended are kept for a rerun."""
        self.ledger.end_job(finished=False)
        self.ledger.close()

    def _say(self, line: str) -> None:
        terminal.warn(redact(line, self._secrets))

    def _on_the_ledger(self, engine: Engine) -> Engine:
        if not isinstance(engine, SamplerEngine):
            return engine
        self._close_later(getattr(engine.sampler, "mode", None))
        if engine.budget is None:
            return engine
        require(
            self.ledger.cancelled is None,
            f"Job {self.ledger.cancelled} was cancelled, so this command submits no more: run it again.",
        )
        return replace(engine, ledger=self.ledger)

    def _with_objects(self, settings: Settings, where: str) -> Settings:
        return {name: self._built(value, f"{where}.{name}") for name, value in settings.items()}

    def _built(self, node: Any, where: str) -> Any:
        if not isinstance(node, dict) or "_target_" not in node:
            return node
        key = repr(node)
        if key not in self._objects:
            # From the inside out, so that samplers with different options still share their session.
            parts = node if node.keys() & HYDRA_KEYS else self._with_objects(node, where)
            self._objects[key] = build(parts, where)
            self._close_later(self._objects[key])
        return self._objects[key]

    def _close_later(self, thing: Any) -> None:
        if hasattr(type(thing), "close"):
            self.ledger.sessions[id(thing)] = thing


def unconnected(job: Job) -> Job:
    """The job with stand-ins for its engines' objects, which plans and counts as the job itself would.

    Making those objects may log in or start to bill, so it waits until the job runs.
    """
    return _with_engines(job, lambda engine, key: _stand_in(engine))


def may_cost(job: Job) -> bool:
    """Whether the settings allow that one of its engines has a budget, or needs one."""
    return any(
        engine.get("_target_") not in _OWN_ENGINES or engine.get("budget") is not None or _objects_in(engine)
        for engine in _engines(job)
    )


def _objects_in(engine: Settings) -> set[str]:
    return {name for name, value in engine.items() if isinstance(value, dict) and "_target_" in value}


def _engines(job: Job) -> Sequence[Settings]:
    return [job.engine, job.training.engine] if job.training.engine else [job.engine]


def _with_engines(job: Job, change: Callable[[Settings, str], Settings]) -> Job:
    training = job.training
    if training.engine:
        training = training.model_copy(update={"engine": change(training.engine, "training.engine")})
    return job.model_copy(update={"engine": change(job.engine, "engine"), "training": training})


def _stand_in(engine: Settings) -> Settings:
    objects = _objects_in(engine)
    if not objects:
        return engine
    kind = locate(str(engine.get("_target_")))
    if not (inspect.isclass(kind) and issubclass(kind, SamplerEngine) and objects <= {*_NEEDS_A_CONNECTION}):
        return _SIMULATOR
    kept = {name: value for name, value in engine.items() if name not in _NEEDS_A_CONNECTION}
    options = engine["sampler"].get("options") if "sampler" in objects else None
    twirling = options.get("twirling") if isinstance(options, dict) else None
    if isinstance(twirling, dict):
        twirling = {name: value for name, value in twirling.items() if name not in ("_target_", *HYDRA_KEYS)}
        return kept | {"sampler": _UNCONNECTED_SAMPLER | {"twirling": twirling}}
    return kept | {"sampler": _UNCONNECTED_SAMPLER}
