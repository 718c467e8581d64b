"""Words that the terminal, the reports and the error messages share."""

METRIC_LABELS = {
    "f1": "F1",
    "precision": "precision",
    "recall": "recall",
    "accuracy": "accuracy",
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
    "false_alarm_rate": "false alarms",
}


def plural(number: int, noun: str, several: str = "") -> str:
    """The noun in the form that goes with this number. Give `several` where adding an s is wrong."""
    if number == 1:
        return noun
    return several or f"{noun}s"


def counted(number: int, noun: str, several: str = "") -> str:
    """The number and its noun.

    Example:
        >>> counted(1, "row"), counted(1200, "row"), counted(2, "class", "classes")
        ('1 row', '1,200 rows', '2 classes')
    """
    return f"{number:,} {plural(number, noun, several)}"


def duration(seconds: float) -> str:
    """A length of time in the unit that suits it.

    Example:
        >>> duration(45), duration(5400), duration(400_000)
        ('45 s', '90 min', '4.6 days')
    """
    for unit, size in ("days", 86_400), ("h", 3600), ("min", 60):
        if seconds >= 2 * size:
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{seconds:.3g} s"
