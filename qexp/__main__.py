"""`python -m qexp`."""

from qexp.cli.main import program

raise SystemExit(program())
