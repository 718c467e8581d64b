"""Words that the terminal, the reports and the error messages share."""

from collections.abc import Iterable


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


def listing(names: Iterable[str], limit: int = 6) -> str:
    """`a, b and c`, or the first few and how many more."""
    names = list(dict.fromkeys(names))
    if len(names) > limit + 1:
        names = [*names[:limit], f"{len(names) - limit} more"]
    if len(names) > 1:
        return f"{', '.join(names[:-1])} and {names[-1]}"
    return names[0] if names else "none"


def percent(share: float) -> str:
    """A share to two figures.

    Example:
        >>> percent(0.0123), percent(0.5)
        ('1.2 %', '50 %')
    """
    return f"{float(f'{100 * share:.2g}'):g} %"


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
