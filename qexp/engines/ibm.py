"""What IBM's service offers beyond a `SamplerV2`: back ends by name, batches and sessions, and past jobs.

qiskit-ibm-runtime is an optional extra, so it is imported only once one of its objects is at hand.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from math import ceil
from types import ModuleType
from typing import Any, Literal

from qexp.errors import UserError

Mode = Literal["batch", "session", "job"]

_CLOCK_SLACK = 5  # seconds by which a batch's time stamps may fall short of its limit


def runtime(needed_by: str) -> ModuleType:
    """The `qiskit_ibm_runtime` package."""
    try:
        import qiskit_ibm_runtime
    except ImportError:
        raise UserError(
            f"{needed_by} needs qiskit-ibm-runtime: install the `devices` extra, as in "
            "`pip install '.[devices]'`."
        ) from None
    return qiskit_ibm_runtime


def backend(name: str, *, account: str | None = None, **service: Any) -> Any:
    """Log in to IBM Quantum and return a real device. This submits nothing.

    Args:
        name: The device, such as `ibm_kingston`.
        account: The name of a saved account; None is the default one.
        service: Further arguments of `QiskitRuntimeService`, such as `instance` or `token`.
    """
    from qiskit.exceptions import QiskitError

    try:
        return runtime("engine=ibm").QiskitRuntimeService(name=account, **service).backend(name)
    except QiskitError as error:
        raise UserError(
            f"IBM Quantum gave no back end '{name}' ({error.message}): check the name, and save your "
            "account with QiskitRuntimeService.save_account."
        ) from None


def is_ibms(thing: Any) -> bool:
    """Whether its class comes from qiskit-ibm-runtime, or derives from one that does."""
    return any(kind.__module__.startswith("qiskit_ibm_runtime.") for kind in type(thing).__mro__)


def service_of(device: Any) -> Any:
    """The `QiskitRuntimeService` behind a real device; None for any other back end."""
    if is_ibms(device) and isinstance(device, runtime("This back end").IBMBackend):
        return device.service
    return None


def sampler_on(mode: Any) -> Any:
    """IBM's sampler on a back end, batch or session."""
    return runtime("This back end").SamplerV2(mode=mode)


def open_session(device: Any, mode: Mode) -> Any:
    """A new `Batch` or `Session`."""
    library = runtime("engine.mode")
    return library.Session(device) if mode == "session" else library.Batch(device)


def is_closed(session: Any) -> bool:
    """Whether IBM says that a batch or session takes no more jobs."""
    try:
        return session.status() in ("Closed", "In progress, not accepting new jobs")
    except Exception:  # There is none, or IBM does not answer.
        return False


def ran_out(session: Any) -> bool:
    """Whether IBM has closed a batch or session at its time limit, and nobody did so before that."""
    if not is_closed(session):
        return False
    try:
        details = session.details()
        if not details["max_time"]:
            return True
        started = datetime.fromisoformat(details["started_at"])
        closed = datetime.fromisoformat(details["closed_at"]) if details["closed_at"] else datetime.now(UTC)
        return (closed - started).total_seconds() >= details["max_time"] - _CLOCK_SLACK
    except Exception:  # It never started, or IBM does not answer.
        return False


def never_ran(job: Any) -> bool:
    """Whether IBM says that a job which has ended took none of the device's time."""
    try:
        metrics = job.metrics()
    except Exception:  # With no answer, it may have.
        return False
    charged = (metrics.get("usage") or {}).get("qpu_charge_time_seconds")
    return not charged and not (metrics.get("timestamps") or {}).get("running")


def shots_sent(sampler: Any, shots: int) -> int:
    """The shots that a sampler runs of a circuit for which it is asked so many.

    With twirling, IBM's runs a whole number of random variants, each with the same number of shots. Where
    its options give both numbers, it pays no heed to what was asked.
    """
    twirling = getattr(getattr(sampler, "options", None), "twirling", None)
    if not any(getattr(twirling, name, None) for name in ("enable_gates", "enable_measure")):
        return shots
    variants = getattr(twirling, "num_randomizations", "auto")
    each = getattr(twirling, "shots_per_randomization", "auto")
    if not isinstance(each, int):
        each = ceil(shots / variants) if isinstance(variants, int) else max(64, ceil(shots / 32))
    return each * (variants if isinstance(variants, int) else ceil(shots / each))


def device_seconds(shots: int, jobs: int) -> float:
    """About the time that IBM bills for so many shots in all, by the quick formula of its guide to usage."""
    return 2 * jobs + 0.00035 * shots


@contextmanager
def tagged(sampler: Any, tag: str) -> Iterator[None]:
    """Add a tag to the jobs that one of IBM's samplers submits within the block."""
    if not is_ibms(sampler):
        yield
        return
    environment = sampler.options.environment
    before = environment.job_tags
    environment.job_tags = [*(before or []), tag]
    try:
        yield
    finally:
        environment.job_tags = before


def find_job(service: Any, job_id: str, tag: str) -> Any:
    """The job with this id or, if the id never arrived, the one with this tag; None if there is none."""
    if not job_id:
        return next(iter(service.jobs(limit=1, job_tags=[tag])), None)
    from qiskit_ibm_runtime.exceptions import RuntimeJobNotFound

    try:
        return service.job(job_id)
    except RuntimeJobNotFound:
        return None


def ran_too_long(error: Exception) -> bool:
    """Whether IBM stopped the job at its time limit, as it would stop the same job again."""
    return is_ibms(error) and type(error).__name__ == "RuntimeJobMaxTimeoutError"
