"""What only the user can say about their data, with the setting that gives each answer."""

from collections.abc import Iterable
from dataclasses import dataclass

from qexp.errors import UserError


@dataclass(frozen=True)
class Answer:
    """One way to answer a question.

    Attributes:
        when: When it is the right one, such as "If they are machines".
        settings: The `KEY=VALUE` words that give it, as they are typed in a shell. The lists that several
            answers give for one key are joined.
    """

    when: str
    settings: tuple[str, ...]


@dataclass(frozen=True)
class Question:
    """What was measured, and the answers to choose from.

    Example:
        >>> machines = Answer("If they are machines", ("dataset.group=station",))
        >>> category = Answer("If it is a category", ("dataset.keep=[station]",))
        >>> print(Question("The score depends on 'station'.", (machines, category)))
        The score depends on 'station'.
          If they are machines:  dataset.group=station
          If it is a category:   dataset.keep=[station]
    """

    finding: str
    answers: tuple[Answer, ...]

    def __str__(self) -> str:
        width = max(len(answer.when) for answer in self.answers) + 2
        lines = [f"  {answer.when + ':':<{width}} {' '.join(answer.settings)}" for answer in self.answers]
        return "\n".join([self.finding, *lines])


class OpenQuestions(UserError):
    """Stops a run until its questions are answered. A terminal prompts for them instead."""

    def __init__(self, questions: Iterable[Question]) -> None:
        self.questions = tuple(dict.fromkeys(questions))
        super().__init__(self.questions)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.questions))
