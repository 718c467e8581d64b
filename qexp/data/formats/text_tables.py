"""Delimited text and Weka's ARFF, a chunk of rows at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from qexp.data.tabular import delimited
from qexp.data.tabular.categories import alike_but_for_case
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.layout import tables, transposed
from qexp.data.tabular.names import column_names
from qexp.data.tabular.options import FileOptions, RawRows, check_width
from qexp.errors import UserError, require

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'((?:\\.|[^'])*)'|"([^"]*)"|([^\s{]+))\s*(.*)""", re.IGNORECASE)


def read_csv(path: Path, options: FileOptions, expected: Sequence[str]) -> Iterator[Cells]:
    """Text with any separator."""
    with delimited.open_text(path, options.encoding) as file:
        head = delimited.read_head(file, path.name)
        separator = options.delimiter or delimited.find_separator(head)
        head = re.sub(r'^"?sep=."?\n', "\n", head)
        grids: Iterable[RawRows]
        if options.transpose:
            grids = [transposed(delimited.cells_by_row(head, file, path.name, separator), path.name)]
        else:
            grids = delimited.grids(head, file, path.name, separator)
        # Semicolons are what spreadsheets write where 1.234 means over a thousand.
        yield from tables(grids, path.name, options, expected=expected, plain=separator != ";")


def read_arff(path: Path, options: FileOptions, expected: Sequence[str]) -> Iterator[Cells]:
    """Weka's format, with dense rows."""
    names, kinds = [], []
    with delimited.open_text(path, options.encoding) as file:
        for row, line in enumerate(map(str.strip, file), start=1):  # noqa: B007
            if attribute := _ATTRIBUTE.match(line):
                names.append(attribute[1] or attribute[2] or attribute[3])
                kinds.append(attribute[4])
            elif line.lower().startswith("@data"):
                break
        else:
            raise UserError(f"{path.name} has no @data line, so it is not ARFF. Try dataset.format=csv.")
        head = delimited.read_head(file, path.name)
        require(
            not any(kind.lower().startswith("relational") for kind in kinds),
            f"{path.name} is relational ARFF, which is not read. Save it as CSV; or, if it is from the UEA "
            "archive, give the .ts file of the same name to dataset=series.",
        )
        require(
            not re.search(r"(?m)^\s*\{", head),
            f"{path.name} is sparse ARFF, which is not read. Save it as dense ARFF or as CSV.",
        )
        check_width(len(names), path.name)
        names = column_names(names)
        nominal = {
            name: {value.strip("{}'\" \t") for value in kind.split(",")}
            for name, kind in zip(names, kinds, strict=True)
            if kind.startswith("{")
        }
        exact = frozenset(name for name, values in nominal.items() if alike_but_for_case(values))
        separator = options.delimiter or ("," if "," in head else delimited.find_separator(head))
        grids = delimited.grids(head, file, path.name, separator, row=row + 1, arff=True)
        for cells in tables(grids, path.name, options, names=names):
            yield replace(cells, nominal=frozenset(nominal), exact=exact)
