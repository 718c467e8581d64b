"""Measures what a small model leans on, and asks where only the user can say whether it may.

No check looks at a column's name.
"""

from qexp.data.dataset import Dataset
from qexp.evaluation.audit.columns import give_away_questions, rising_questions
from qexp.evaluation.audit.fleets import side_by_side_questions
from qexp.evaluation.audit.units import unit_questions
from qexp.evaluation.splitting.likeness import labels_of
from qexp.questions import Question


def open_questions(data: Dataset, *, anomaly: bool) -> list[Question]:
    """Everything to ask before a job runs on these rows, beginning with what reading them left open.

    Args:
        anomaly: Whether the model learns from the normal rows alone.

    Example:
        >>> import numpy as np
        >>> import pandas as pd
        >>> faults = np.arange(200) % 5 // 4
        >>> data = Dataset(X=pd.DataFrame({"grade": 3.0 * faults}), y=faults, settled=frozenset())
        >>> [answer.settings for answer in open_questions(data, anomaly=False)[0].answers]
        [('dataset.drop=[grade]',), ('dataset.keep=[grade]',)]
    """
    read = [*data.questions, *(data.anomaly_questions if anomaly else ())]
    if data.settled is None:
        return read
    # The test rows are searched for give-aways too, since a healthy training file cannot show any.
    known = data if data.test_rows is None else data.take(data.known_rows)
    anomaly = anomaly or not labels_of(known).any()
    rising = rising_questions(known, data.settled, anomaly=anomaly)
    units = unit_questions(known, data.settled | set(rising), anomaly=anomaly)
    give_aways = give_away_questions(data, data.settled | set(rising) | set(units))
    fleet = side_by_side_questions(data, anomaly=anomaly) if data.test_rows is None else []
    return [*read, *rising.values(), *units.values(), *give_aways, *fleet]
