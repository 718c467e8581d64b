"""qexp's plug-ins for Hydra.

Hydra finds plug-ins only in this namespace, and imports them for every application in the environment. So
these modules import nothing of qexp's as they load, and do nothing unless qexp asks.
"""

import json
import os

from hydra.core.config_search_path import ConfigSearchPath
from hydra.plugins.search_path_plugin import SearchPathPlugin

FOLDERS_VARIABLE = "QEXP_CONFIG_FOLDERS"
"""Hydra gives a search path plug-in no arguments, so qexp sets this variable while Hydra starts."""


class UserFolders(SearchPathPlugin):
    """Puts each `--config-dir` before qexp's own files. Hydra's flag takes one folder, and puts it last."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for folder in json.loads(os.environ.get(FOLDERS_VARIABLE, "[]")):
            search_path.prepend("command-line", f"file://{folder}", anchor="main")
