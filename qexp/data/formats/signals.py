"""Sound files and National Instruments' TDMS, whose samples stay in the file until they are read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from qexp.data.formats.arrays import Arrays, Lazy, Variable, stated_rate
from qexp.data.tabular.clocks import SECONDS_IN
from qexp.data.tabular.options import FileOptions

_PREVIEW = re.compile(r"Decimated Data_Level\d+$")


@contextmanager
def open_sound(path: Path, options: FileOptions) -> Iterator[Arrays]:
    """The (samples, channels) sound. Whole numbers are scaled to [-1, 1], so that bit depths agree."""
    import soundfile

    with path.open("rb") as raw, soundfile.SoundFile(raw) as file:

        def read(key: tuple[slice]) -> np.ndarray:
            file.seek(key[0].start)
            return file.read(key[0].stop - key[0].start, always_2d=True)

        samples = Lazy((file.frames, file.channels), np.dtype(float), read)
        yield Arrays([Variable(("",), samples, rate=float(file.samplerate))])


@contextmanager
def open_tdms(path: Path, options: FileOptions) -> Iterator[Arrays]:
    """The channels, under their own names where no two groups share one."""
    from nptdms import TdmsFile

    with TdmsFile.open(path) as file:
        channels = [channel for group in file.groups() for channel in group.channels() if len(channel)]
        # SignalExpress adds thinned copies of each channel, for its own plots.
        channels = [channel for channel in channels if not _PREVIEW.search(channel.group_name)]
        distinct = len({channel.name for channel in channels}) == len(channels)
        yield Arrays(
            [
                Variable(
                    (channel.group_name, channel.name),
                    Lazy((len(channel),), channel.dtype, partial(_samples, channel)),
                    title=channel.name if distinct else "",
                    rate=_waveform_rate(channel.properties) or stated_rate(file.properties),
                )
                for channel in channels
            ]
        )


def _samples(channel: Any, key: tuple[slice]) -> np.ndarray:
    return channel.read_data(key[0].start, key[0].stop - key[0].start)


def _waveform_rate(properties: dict[str, Any]) -> float | None:
    """Samples a second, unless the channel's axis is no time, as that of a spectrum is not."""
    step = properties.get("wf_increment", 0)
    unit = SECONDS_IN.get(str(properties.get("wf_xunit_string") or "s").strip().casefold())
    # A step of one second is what LabVIEW writes if it is not told.
    return None if not step or not unit or step == unit == 1 else 1 / (step * unit)
