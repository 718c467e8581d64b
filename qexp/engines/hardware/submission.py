"""Takes calls to a sampler that costs money, and brings their results back without paying twice.

A call is submitted again only when the provider says that its job has ended with no result. After any other
failure, such as a lost connection, the job may still run, so it is only asked for again.
"""

import time
from collections.abc import Callable, Sequence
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
_WITHOUT_RESULT = ("CANCELLED", "ERROR")
_KEPT = "Run the same command again: the calls that were submitted are kept, and will not be repeated."


class _BatchExpiredError(Exception):
    """IBM ended a batch or session at its time limit, and with it the jobs that were still queued."""


@dataclass(kw_only=True)
class Submission:
    """One call on its way.

    Attributes:
        submit: Sends the circuits under a tag, and returns the job and its batch or session, if any.
        read: Waits for a job, and returns its (circuits, outcomes) frequencies.
        service: IBM's service, which can find a job again; None for any other sampler.
        confusion: The read-out error to mitigate, which is kept with a call as it is submitted.
        retries: Further attempts after a failure.
        retry_wait: Seconds before the first of them; each later wait is twice as long.
    """

    call: Call
    ledger: Ledger
    submit: Callable[[str], tuple[Any, Any]]
    read: Callable[[Any], Floats]
    service: Any
    confusion: Floats | None
    circuits: int
    shots: int
    budget: int | None
    retries: int
    retry_wait: float
    _session: Any = None
    _charged: bool = False  # Whether the budget now bears this call's job. An earlier command's is free.
    _refunded: bool = False

    def queue(self) -> None:
        """See that the call has a job or a result."""
        if self.call.frequencies is None and self.call.job is None:
            self._with_retries(wait_for_result=False)

    def frequencies(self) -> Floats:
        """The call's result: the one that is kept, or that of its job, which is submitted if need be."""
        call = self.call
        if call.frequencies is None:
            self._with_retries(wait_for_result=True)
            call.save()
        if self.service is not None:
            self.ledger.job_ids.append(call.job_id)
        assert call.frequencies is not None
        return call.frequencies

    def drop_if_expired(self) -> bool:
        """Give back the shots of a job that was still queued when its batch ran out of time."""
        job = self.call.job
        if _status(job) not in _WITHOUT_RESULT or not ibm.ran_out(self._session) or not ibm.never_ran(job):
            return False
        self.ledger.forget_session(self._session)
        self._refund()
        self.call.forget()
        return True

    def _with_retries(self, *, wait_for_result: bool) -> None:
        call, failures, charged = self.call, 0, ""
        while True:
            try:
                if call.job is None:
                    self._find_or_submit()
                if wait_for_result:
                    call.frequencies = self.read(call.job)
                return
            except UserError as error:
                raise UserError(f"{charged}{error}") from error
            except Exception as error:
                failure, status = _in_short(error), _status(call.job)
                if status in _WITHOUT_RESULT:
                    charged = self._settle(status, error)
                # A job may queue for hours, so polls that fail now and then must not add up.
                failures = 0 if status in _UNDER_WAY else failures + 1
                if failures > self.retries:
                    raise UserError(self._given_up(failure)) from error
            wait = self.retry_wait * 2 ** max(0, failures - 1)
            step = "trying again" if call.job is None else "asking for the same job again"
            self.ledger.say(f"A sampler call failed ({failure}); {step} in {wait:g} s.")
            time.sleep(wait)

    def _settle(self, status: str, error: Exception) -> str:
        """Account for a job that ended with no result, or stop. Returns a sentence if it is charged."""
        call = self.call
        if self.drop_if_expired():
            raise _BatchExpiredError from error
        if status == "CANCELLED":
            self.ledger.cancelled = call.job_id
            self._stop("was cancelled")
        if ibm.ran_too_long(error):
            self._stop("passed its time limit, which a lower engine.batch would avoid")
        if self.service is not None and ibm.never_ran(call.job):
            self._refund()
        call.forget()
        return f"A sampler call failed ({_in_short(error)}), and is charged. " if self._charged else ""

    def _find_or_submit(self) -> None:
        call = self.call
        if call.tag and self.service is not None:
            job = ibm.find_job(self.service, call.job_id, call.tag)
            if job is None and call.job_id:
                self._stop("is not in this IBM account")
            # Running the command again asks for the results that an earlier run's jobs will never give.
            if job is not None and not (call.job_id and _status(job) in _WITHOUT_RESULT):
                if self._refunded:  # It arrived after all, and only the answer was lost.
                    self._charge(budget=None)
                self._record("Collecting", job)
                return
        elif call.job_id:
            self.ledger.say(f"This sampler cannot find its job {call.job_id} again, so it is submitted anew.")
        self._submit()

    def _submit(self) -> None:
        call = self.call
        self._charge(self.budget)
        try:
            call.tag, call.job_id, call.confusion = f"qexp-{uuid4().hex[:16]}", "", self.confusion
            call.save()
            job, self._session = self.submit(call.tag)
        except Exception:
            self._refund()
            raise
        self._record("Submitted", job)

    def _charge(self, budget: int | None) -> None:
        self.ledger.charge(self.circuits, self.shots, budget)
        self._charged, self._refunded = True, False

    def _refund(self) -> None:
        if self._charged:
            self.ledger.charge(-self.circuits, self.shots, None)
            self._charged, self._refunded = False, True

    def _record(self, verb: str, job: Any) -> None:
        call = self.call
        call.job, call.job_id = job, str(job.job_id()) if hasattr(job, "job_id") else ""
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


def queued_together(submissions: Sequence[Submission], advance: Callable[[int], None]) -> list[Floats]:
    """Each call's frequencies. All are submitted before the first is waited for, so they queue only once."""
    results = []
    try:
        for at, submission in enumerate(submissions):
            results.append(_first_result(submissions[at:]))
            advance(submission.circuits)
    except BaseException:
        _name_open_jobs(submissions)
        raise
    return results


def _first_result(waiting: Sequence[Submission]) -> Floats:
    first = waiting[0]
    for _ in range(first.retries + 1):
        for submission in waiting:
            submission.queue()
        try:
            return first.frequencies()
        except _BatchExpiredError:
            dropped = 1 + sum(submission.drop_if_expired() for submission in waiting[1:])
            first.ledger.say(
                f"The batch reached IBM's time limit before {counted(dropped, 'job')} could run, which "
                "costs nothing."
            )
    raise UserError(f"{first.retries + 1} batches in a row ran out of time at IBM. {_KEPT}")


def _name_open_jobs(submissions: Sequence[Submission]) -> None:
    for submission in submissions:
        call = submission.call
        if submission.service is not None and call.job_id and call.frequencies is None:
            submission.ledger.say(
                f"Job {call.job_id} goes on at IBM, and the same command collects it. If you do not want "
                "its result, cancel it there."
            )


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
