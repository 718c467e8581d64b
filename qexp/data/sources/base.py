"""The words that the settings and the summaries of every source of a user's files share."""

from qexp.data.tabular.names import some, typed
from qexp.wording import plural

Names = str | tuple[str, ...] | None
DROPPED = "dataset.drop"
NONE, ROW = "none", "row"  # what `group` and `time` take besides the name of a column


def label_hint(names: list[str]) -> list[str]:
    """The warning for unlabelled data with columns that look like labels."""
    if not names:
        return []
    return [
        f"No label is set, so EVERY row is taken as healthy, yet {some(names)} "
        f"{plural(len(names), 'looks', 'look')} like a label. If so, set dataset.label={typed(names[0])}."
    ]
