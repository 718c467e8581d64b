"""The Solar Panel Images data set."""

from dataclasses import dataclass
from pathlib import Path

from qexp.data.builtin.kaggle import KaggleFile
from qexp.data.builtin.published import Published
from qexp.data.dataset import Dataset
from qexp.data.sources.images import Images

# The class folders may also lie directly in `spid`, which one of them then stands for.
SPID = KaggleFile(
    handle="pythonafroz/solar-panel-images", name="spid/Faulty_solar_panel", copies=("spid/Clean",)
)


@dataclass(frozen=True, kw_only=True)
class Spid(Published):
    """Photographs of solar panels in six conditions."""

    def load(self) -> Dataset:
        found = SPID.fetch()
        folder = found if found.name == Path(SPID.name).name else found.parent
        return self._thinned(Images(path=str(folder), positive=self.positive, negative=self.negative).load())
