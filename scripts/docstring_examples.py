"""A Griffe extension for the manual's API reference, which mkdocs.yml loads."""

import re
from typing import Any

import griffe


class ExamplesAsCode(griffe.Extension):
    """Griffe shows an `Examples:` section as code, but runs the lines of an `Example:` together as prose."""

    def on_instance(self, *, obj: griffe.Object, **kwargs: Any) -> None:
        """Rename the section before the docstring is parsed."""
        if obj.docstring:
            obj.docstring.value = re.sub(r"^Example:$", "Examples:", obj.docstring.value, flags=re.MULTILINE)
