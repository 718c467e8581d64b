"""`python -m qexp`."""

from qexp.cli.main import main

raise SystemExit(main())
