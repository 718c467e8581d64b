"""`qexp evaluate`."""

from argparse import ArgumentParser

from qexp.cli.commands import add_detector_and_data


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    add_detector_and_data(parser, "dataset.label=COLUMN or dataset.failures=FILE")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the figures as JSON")


def run(detector: str, words: list[str], as_json: bool, imports: list[str]) -> None:
    """Judge a detector's alarms against later labelled data."""
    from qexp.cli.scoring.detectors import import_user_code
    from qexp.cli.scoring.evaluating import evaluate

    import_user_code(imports)
    evaluate(detector, words, as_json=as_json)
