"""The Solar Panel Images data set."""

from dataclasses import dataclass
from pathlib import Path

from qexp.data.builtin.kaggle import KaggleFile
from qexp.data.builtin.published import Published
from qexp.data.dataset import Dataset
from qexp.data.embeddings import fetch_model
from qexp.data.sources.images import Images

# The class folders may also lie directly in `spid`, which one of them then stands for.
SPID = KaggleFile(
    handle="pythonafroz/solar-panel-images", name="spid/Faulty_solar_panel", copies=("spid/Clean",)
)


@dataclass(frozen=True, kw_only=True)
class Spid(Published):
    """Photographs of solar panels in six conditions."""

    def files(self) -> list[KaggleFile]:
        """The folder that `load` reads."""
        return [SPID]

    def fetch_extras(self) -> None:
        """Download the network that embeds the photographs."""
        fetch_model()

    def load(self) -> Dataset:
        """Embed the photographs, downloading them if need be."""
        found = SPID.fetch()
        folder = found if found.name == Path(SPID.name).name else found.parent
        return self._thinned(Images(path=str(folder), positive=self.positive, negative=self.negative).load())
