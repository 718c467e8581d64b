"""Data sets that Kaggle publishes, fetched with kagglehub."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from qexp.atomic import atomic
from qexp.data.builtin.downloads import destination, find, reason, require_online, retrying
from qexp.errors import UserError, require


@dataclass(frozen=True, kw_only=True)
class KaggleFile:
    """A file or folder of a Kaggle data set. Owners may revise these, so there is no fixed checksum.

    Attributes:
        handle: The data set, as `OWNER/NAME`.
        name: `FOLDER/MEMBER` inside the data folder, MEMBER being its path in Kaggle's archive.
        copies: Other paths inside the data folder that serve as well.
        siblings: Names to keep from the same archive, to save downloading it again.
    """

    handle: str
    name: str
    copies: tuple[str, ...] = ()
    siblings: tuple[str, ...] = ()

    @property
    def url(self) -> str:
        return f"https://www.kaggle.com/datasets/{self.handle}"

    def find(self) -> Path | None:
        """The local copy, if there is one."""
        return find(self.name, *self.copies)

    def fetch(self) -> Path:
        """The local copy, downloaded first if there is none."""
        return self.find() or self._download()

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Add the remedy for a damaged copy to a reader's complaint."""
        try:
            yield
        except UserError as error:
            raise UserError(
                f"{error}\nIf {self.find()} is damaged, move it away to download it again."
            ) from error

    def _download(self) -> Path:
        require_online(self.name, self.url)
        import kagglehub

        logging.getLogger("kagglehub").setLevel(logging.WARNING)
        target = destination(self.name)
        remedy = f"Run again, or download it from {self.url} and unpack it into {target.parent}."
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
            try:
                # Each attempt has a folder of its own, since kagglehub refuses one that is not empty.
                unpacked = Path(
                    retrying(lambda: kagglehub.dataset_download(self.handle, output_dir=mkdtemp(dir=scratch)))
                )
                for name in self.name, *self.siblings:
                    if find(name) is None and (member := unpacked / Path(name).name).exists():
                        _keep(member, target.with_name(member.name))
            except Exception as error:  # kagglehub's errors share no base class
                raise UserError(f"Could not download {self.handle} ({reason(error)}). {remedy}") from error
        require(target.exists(), f"{self.url} no longer holds {target.name}. Save your own copy as {target}.")
        return target


def _keep(member: Path, target: Path) -> None:
    """Copy rather than move: in a hosted notebook kagglehub answers with a read-only mount."""
    try:
        with atomic(target) as draft:
            if member.is_dir():
                shutil.copytree(member, draft)
            else:
                shutil.copyfile(member, draft)
    except OSError:
        if not target.exists():  # else another worker was quicker
            raise
