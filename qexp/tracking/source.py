"""MLflow's standard tags for who made a run, and from which code."""

import getpass
import subprocess
from contextlib import suppress


def source_tags() -> dict[str, str]:
    """The user, the program, and the commit of the Git repository that holds the working directory.

    The repository's address is left out, since it may hold a token.
    """
    tags = {"mlflow.source.name": "qexp", "mlflow.source.type": "LOCAL"}
    with suppress(KeyError, OSError):  # a container's user may have no name
        tags["mlflow.user"] = getpass.getuser()
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        command = ["git", "rev-parse", "HEAD", "--abbrev-ref", "HEAD"]
        commit, branch = subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True).split()
        tags["mlflow.source.git.commit"] = commit
        if branch != "HEAD":
            tags["mlflow.source.git.branch"] = branch
    return tags
