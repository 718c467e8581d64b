"""Tokens, passwords and the environment's values, which reach the object that needs them and nothing else.

A `Job`, Hydra's files and the store hold `***` for a secret, and `${oc.env:NAME}` for a variable.
"""

import os
import re
from functools import cache
from typing import Any
from urllib.parse import quote

from qexp.cli.config.settings import Place, dotted, mapped

MASK = "***"
ENVIRONMENT = "${oc.env:"

Secrets = dict[Place, tuple[Any, Any]]
"""For each place, its real value and what is shown instead."""

_NAME = (
    r"(?:token|password|passwd|passphrase|pwd|secret|credentials?|authorization"
    r"|(?:api|access|account|secret|private)[_-]?key)"
)
_VARIABLE = re.compile(r"\$\{oc\.env:\s*(\w+)")
# Text that holds a secret among other things, which is the second group. It ends as late as the form allows.
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"(://[^/:@\s]*:)(.+)(?=@)",  # postgresql://me:SECRET@host
        r"(https?://)([^/:@\s]+)(?=@)",  # https://SECRET@host
        rf"([?&][\w.-]*(?:{_NAME}|key|sig|signature)=)([^&]+)",  # https://host/a.csv?token=SECRET
        rf"""((?<![?&\w.-])[\w.-]*{_NAME} *= *)(\{{[^}}]*\}}|"[^"]*"|'[^']*'|[^;\n]+)""",  # Password=SECRET;
        r"(\bBearer +)(\S{16,})",
    )
]
_SIGNS = ["token", "pass", "pwd", "secret", "credential", "authorization", "key", "sig", "bearer", "://"]
SHORTEST_UNMISTAKABLE = 6
"""A shorter secret turns up inside other text by chance."""


@cache
def is_secret(key: str) -> bool:
    """Whether a part of this dotted key names a secret.

    Example:
        >>> is_secret("engine.backend.api_key"), is_secret("model.max_tokens")
        (True, False)
    """
    return re.search(rf"{_NAME}(\.|$)", key, re.IGNORECASE) is not None


def concealed(node: Any, key: str = "", *, references: bool = True) -> Any:
    """The node with `***` for each secret: a value that is named as one, or part of an address.

    Args:
        node: Settings, or one value.
        key: The dotted key of the node itself.
        references: Whether a secret that is only `${oc.env:NAME}` stays, as it gives nothing away.

    Example:
        >>> concealed({"token": "abc", "source": "Server=a;Pwd=b/c;Port=1", "secret": "${oc.env:KEY}"})
        {'token': '***', 'source': 'Server=a;Pwd=***;Port=1', 'secret': '${oc.env:KEY}'}
    """

    def mask(secret: Any) -> Any:
        return secret if references and re.fullmatch(r"\$\{oc\.env:\w+\}", str(secret)) else MASK

    def conceal(place: Place, value: Any) -> Any:
        if value in (None, "", "???") or isinstance(value, bool):
            return value
        if is_secret(f"{key}.{dotted(place)}"):
            return mask(value)
        for form in _FORMS if isinstance(value, str) else []:
            value = form.sub(lambda found: found[1] + mask(found[2]), value)
        return value

    text = f"{key} {node}".lower()  # a quick look first, as a sweep may have thousands of jobs
    return mapped(node, conceal) if any(sign in text for sign in _SIGNS) else node


def recognised(secrets: Secrets) -> set[str]:
    """The tokens and passwords themselves, without the text round them and without other variables."""
    named = {str(real) for place, (real, _) in secrets.items() if is_secret(dotted(place))}
    inside = {
        found[2] for real, _ in secrets.values() for form in _FORMS for found in form.finditer(str(real))
    }
    return (named | inside) - {""}


def redact(text: str, secrets: Secrets) -> str:
    """The text, such as a library's error, with each secret as it is shown."""
    certain = recognised(secrets)
    shown_as = dict.fromkeys(certain, MASK)
    for real, shown in secrets.values():
        for name in _VARIABLE.findall(str(shown)):
            shown_as[os.environ.get(name, "")] = f"${{oc.env:{name}}}"
        shown_as[str(real)] = str(shown)
    for secret in sorted(shown_as, key=len, reverse=True):
        for spelling in secret, repr(secret)[1:-1], quote(secret, safe=""):
            if len(secret) >= SHORTEST_UNMISTAKABLE:
                text = text.replace(spelling, shown_as[secret])
            elif secret in certain:
                text = shown_as[secret].join(re.split(rf"(?<!\w){re.escape(spelling)}(?!\w)", text))
    return text
