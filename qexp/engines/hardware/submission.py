"""Takes one call to a sampler that costs money, and brings its result back without paying twice.

A call is submitted again only when the provider says that its job ended in an error. After any other
failure, such as a lost connection, the job may still run, so it is only asked for again.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from textwrap import shorten
from typing import Any, NoReturn
from uuid import uuid4

from qexp.arrays import Floats
from qexp.engines import ibm
from qexp.engines.hardware.journal import Call
from qexp.engines.hardware.ledger import Ledger
from qexp.errors import UserError
from qexp.wording import counted

_UNDER_WAY = ("INITIALIZING", "VALIDATING", "QUEUED", "RUNNING")
_KEPT = "Run the same command again: the calls that were submitted are kept, and will not be repeated."


@dataclass(kw_only=True)
class Submission:
    """One call on its way.

    Attributes:
        submit: Sends the circuits under a tag, and returns the job.
        read: Waits for a job, and returns its (circuits, outcomes) frequencies.
        service: IBM's service, which can find a job again; None for any other sampler.
        confusion: The read-out error to mitigate, which is kept with a call as it is submitted.
        retries: Further attempts after a failure.
        retry_wait: Seconds before the first of them; each later wait is twice as long.
    """

    call: Call
    ledger: Ledger
    submit: Callable[[str], Any]
    read: Callable[[Any], Floats]
    service: Any
    confusion: Floats | None
    circuits: int
    shots: int
    budget: int | None
    retries: int
    retry_wait: float
    _refunded: bool = False

    def frequencies(self) -> Floats:
        """The call's result: the one that is kept, or that of its job, which is submitted if need be."""
        call = self.call
        if call.frequencies is None:
            try:
                call.frequencies = self._with_retries()
            except KeyboardInterrupt:
                if self.service is not None and call.job_id:
                    self.ledger.say(
                        f"Job {call.job_id} goes on at IBM, and the same command collects it. If you do not "
                        "want its result, cancel it there."
                    )
                raise
            call.save()
        if self.service is not None:
            self.ledger.job_ids.append(call.job_id)
        return call.frequencies

    def _with_retries(self) -> Floats:
        call, failures, charged = self.call, 0, ""
        while True:
            try:
                if call.job is None:
                    self._find_or_submit()
                return self.read(call.job)
            except UserError as error:
                raise UserError(f"{charged}{error}") from error
            except Exception as error:
                failure = _in_short(error)
                status = _status(call.job)
                if status == "CANCELLED":
                    self.ledger.cancelled = call.job_id
                    self._stop("was cancelled")
                if ibm.ran_too_long(error):
                    self._stop("passed its time limit, which a lower engine.batch would avoid")
                if status == "ERROR":
                    charged = f"A sampler call failed ({failure}), and is charged. "
                    call.forget()
                # A job may queue for hours, so polls that fail now and then must not add up.
                failures = 0 if status in _UNDER_WAY else failures + 1
                if failures > self.retries:
                    raise UserError(self._given_up(failure)) from error
            wait = self.retry_wait * 2 ** max(0, failures - 1)
            step = "trying again" if call.job is None else "asking for the same job again"
            self.ledger.say(f"A sampler call failed ({failure}); {step} in {wait:g} s.")
            time.sleep(wait)

    def _find_or_submit(self) -> None:
        call = self.call
        if call.tag and self.service is not None:
            call.job = ibm.find_job(self.service, call.job_id, call.tag)
            if call.job is not None:
                if self._refunded:  # It arrived after all, and only the answer was lost.
                    self.ledger.charge(self.circuits, self.shots, None)
                    self._refunded = False
                self._record("Collecting")
                return
            if call.job_id:
                self._stop("is not in this IBM account")
        elif call.job_id:
            self.ledger.say(f"This sampler cannot find its job {call.job_id} again, so it is submitted anew.")
        self._submit()

    def _submit(self) -> None:
        call = self.call
        self.ledger.charge(self.circuits, self.shots, self.budget)
        try:
            call.tag, call.job_id, call.confusion = f"qexp-{uuid4().hex[:16]}", "", self.confusion
            call.save()
            call.job = self.submit(call.tag)
        except Exception:
            self.ledger.charge(-self.circuits, self.shots, None)
            self._refunded = True
            raise
        self._refunded = False
        self._record("Submitted")

    def _record(self, verb: str) -> None:
        call = self.call
        call.job_id = str(call.job.job_id()) if hasattr(call.job, "job_id") else ""
        call.save()
        if self.service is not None:
            self.ledger.say(f"{verb} job {call.job_id}: {counted(self.circuits, 'circuit')}.")

    def _stop(self, what_happened: str) -> NoReturn:
        job_id = self.call.job_id
        self.call.forget()
        raise UserError(
            f"Job {job_id} {what_happened}, so nothing more was submitted. Running the command again submits "
            f"its {counted(self.circuits, 'circuit')} anew, and repeats no call that finished."
        ) from None

    def _given_up(self, failure: str) -> str:
        attempts = counted(self.retries + 1, "attempt")
        if self.call.job_id and self.service is not None:
            return (
                f"Job {self.call.job_id} gave no answer in {attempts} ({failure}). {_KEPT} To give the job "
                f"up instead, delete {self.call.file}."
            )
        return f"The sampler failed in {attempts} ({failure}). {_KEPT}"


def _in_short(error: Exception) -> str:
    """Cut between words, since half a token would not be recognised and masked."""
    text = f"{type(error).__name__}: {error}"
    return shorten(text, 300, placeholder=" ...", break_long_words=False, break_on_hyphens=False)


def _status(job: Any) -> str | None:
    """Such as "DONE" or "ERROR", which Qiskit gives as an enumeration and IBM as text. None if unknown."""
    try:
        status = job.status()
    except Exception:
        return None
    return str(getattr(status, "name", status)).upper()
