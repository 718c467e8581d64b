"""What another environment must install to open a detector."""

import json
from importlib.metadata import distribution, version
from urllib.parse import urlsplit

from qexp.tracking.identity import library_versions


def requirements() -> list[str]:
    """Lines for pip: this very qexp, and the libraries that compute or load, at their versions here."""
    pins = library_versions() | {name: version(name) for name in ("mlflow", "skops")}
    installed = distribution("qexp")
    own = own_requirement(installed.read_text("direct_url.json"), installed.version)
    return [own, *(f"{name}=={number}" for name, number in pins.items() if name != "python")]


def own_requirement(origin: str | None, number: str) -> str:
    """Names qexp by where it came from. By its name alone, pip would take any index's package of that name.

    Args:
        origin: The installer's `direct_url.json`. Without one, the wheel must be put beside the detector.
        number: The version.

    Example:
        >>> own_requirement('{"url": "file:///opt/qexp", "dir_info": {}}', "0.5.0")
        'qexp @ file:///opt/qexp'
    """
    if origin is None:
        return f"./qexp-{number}-py3-none-any.whl"
    record = json.loads(origin)
    parts = urlsplit(record["url"])
    host = parts.netloc if parts.netloc.startswith("git@") else parts.netloc.rpartition("@")[2]
    url = f"{parts.scheme}://{host}{parts.path}"  # a user's name or a query may be a token
    if "vcs_info" in record:
        url = f"{record['vcs_info']['vcs']}+{url}@{record['vcs_info']['commit_id']}"
    details = [f"subdirectory={record['subdirectory']}"] if "subdirectory" in record else []
    if digest := record.get("archive_info", {}).get("hashes", {}).get("sha256"):
        details.append(f"sha256={digest}")
    return f"qexp @ {url}#{'&'.join(details)}" if details else f"qexp @ {url}"
