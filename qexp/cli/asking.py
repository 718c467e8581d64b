"""Asks a command's open questions in a terminal, and goes on as if the answers had been typed."""

import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from qexp.cli.config.quoting import key_of, quoted, spell, value_of
from qexp.cli.config.settings import value_at
from qexp.escapes import visible
from qexp.job import Settings
from qexp.questions import Answer, OpenQuestions, Question

Result = TypeVar("Result")


def answered(attempt: Callable[[list[str]], Result], words: Sequence[str]) -> Result:
    """What `attempt(words)` gives, once the words answer every question that it raises.

    An answer may bring up new questions, so there may be several rounds.

    Raises:
        OpenQuestions: If there is no terminal to ask in, or the user gives no answer.
    """
    words = list(words)
    while True:
        try:
            return attempt(words)
        except OpenQuestions as raised:
            if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
                raise
            answers = [_ask(question, raised) for question in raised.questions]
            more = with_answers(words, answers)
            if more == words:  # the answers settle nothing, and asking again would never end
                raise
        _say(f"\nGoing on with: {shlex.join(word for word in more if word not in words)}")
        _say("Add that to the command, and qexp will not ask again.\n")
        words = more


def with_answers(words: Sequence[str], answers: Sequence[Answer]) -> list[str]:
    """The words with those of the answers. The lists for one key are joined.

    Example:
        >>> with_answers(["dataset.keep=unit", "seed=1"], [Answer("If so", ("'dataset.keep=[Air [K]]'",))])
        ['seed=1', "dataset.keep=[unit,'Air [K]']"]
    """
    words = list(words)
    for word in (word for answer in answers for word in shlex.split(" ".join(answer.settings))):
        earlier = [each for each in words if key_of(each) == key_of(word)]
        words = [each for each in words if each not in earlier]
        words.append(_joined(value_of(earlier[-1]), word) if earlier else word)
    return words


def keeping(question: Question, settings: Settings) -> Question:
    """The question, with each list in its answers widened by what the settings already hold there."""

    def widened(answer: Answer) -> Answer:
        words = shlex.split(" ".join(answer.settings))
        joined = [_joined(value_at(settings, key_of(word)), word) for word in words]
        return answer if joined == words else replace(answer, settings=tuple(map(shlex.quote, joined)))

    return replace(question, answers=tuple(map(widened, question.answers)))


def _joined(earlier: Any, word: str) -> str:
    """A word that gives a list keeps the earlier items. Any other word replaces the earlier value."""
    items = value_of(word)
    if not isinstance(items, list) or earlier in (None, [], "none"):
        return word
    earlier = earlier if isinstance(earlier, list) else [earlier]
    return quoted(f"{key_of(word)}={spell(list(dict.fromkeys(map(str, [*earlier, *items]))))}")


def _ask(question: Question, unanswered: OpenQuestions) -> Answer:
    finding, lines = question.finding, str(question).removeprefix(question.finding).splitlines()[1:]
    answers = {str(number): answer for number, answer in enumerate(question.answers, 1)}
    _say(
        "\n".join(["", finding, *(f"  {number}{line}" for number, line in zip(answers, lines, strict=False))])
    )
    while True:
        _say(f"Your answer, {' or '.join(answers)}, or q to stop: ", end="")
        line = sys.stdin.readline()
        if not line or line.strip() == "q":
            _say("")
            raise unanswered
        if line.strip() in answers:
            return answers[line.strip()]


def _say(text: str, end: str = "\n") -> None:
    print(visible(text), end=end, file=sys.stderr, flush=True)
