"""What the environment decides: where data and caches live, the network, and the cores to use."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """`QEXP_CACHE`, else the user's cache folder."""
    return Path(os.environ.get("QEXP_CACHE") or user_cache_path("qexp")).expanduser()


def data_folder() -> Path:
    """`QEXP_DATA`, else `data/` where it exists, else a folder in the cache."""
    if chosen := os.environ.get("QEXP_DATA"):
        return Path(chosen).expanduser()
    return Path("data") if Path("data").is_dir() else cache_folder() / "data"


def offline() -> bool:
    """Whether `QEXP_OFFLINE` forbids downloads."""
    return os.environ.get("QEXP_OFFLINE", "").lower() not in ("", "0", "false", "no")


def cores() -> int:
    """Cores that this process may fill: `QEXP_THREADS`, which a launcher's workers set, else all."""
    from joblib import cpu_count

    return max(1, int(os.environ.get("QEXP_THREADS") or cpu_count()))
