"""Writes small recordings in each format, and cuts them into windows by hand."""

import h5py
import numpy as np
import pandas as pd
import soundfile
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from qexp.data.sources.recordings import Recordings


def noise(samples, channels=2, seed=0):
    return np.random.default_rng(seed).integers(-9000, 9000, (samples, channels)) / 32768


def by_hand(samples, window, step):
    return np.array(
        [samples[start : start + window].T for start in range(0, len(samples) - window + 1, step)]
    )


def write(path, samples, rate=1000, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    named = dict(zip("xyz", samples.T, strict=False)) | columns
    match path.suffix:
        case ".wav":
            soundfile.write(path, samples, rate, "PCM_24")
        case ".npy":
            np.save(path, samples.T)
        case ".mat":
            savemat(path, {"rig": {**named, "Fs": rate, "note": "run 1", "speed": np.arange(7.0)}})
        case ".npz":
            np.savez_compressed(path, **named, fs=rate)
        case ".h5":
            with h5py.File(path, "w") as file:
                file.create_group(path.stem).update(named)
                file[path.stem].attrs["sampling_rate"] = rate
        case ".tdms":
            with TdmsWriter(path) as file:
                for part in np.array_split(np.arange(len(samples)), 3):
                    file.write_segment(
                        [
                            ChannelObject("rig", n, x[part], {"wf_increment": 1 / rate})
                            for n, x in named.items()
                        ]
                    )
        case ".feather":
            pd.DataFrame(named).to_feather(path, chunksize=37)
        case ".lvm":  # with decimal commas, and the settings again before the second segment
            names = "\t".join(named)
            settings = (
                f"\t\nChannels\t2\nDelta_X\t{1 / rate:E}\n***End_of_Header***\nX_Value\t{names}\tComment\n"
            )
            rows = ["".join(f"\t{value!r}" for value in row) + "\n" for row in samples.tolist()]
            text = "LabVIEW Measurement\t\nDecimal_Separator\t.\n***End_of_Header***\n"
            text += (
                settings + rows[0][:-1] + "\tstarted\n" + "".join(rows[1:70]) + settings + "".join(rows[70:])
            )
            path.write_text(text.replace(".", ","), newline="\r\n")
        case _:
            pd.DataFrame({"Time (s)": np.arange(len(samples)) / rate, **named}).to_csv(path, index=False)
    return path


def load(path, **options):
    return Recordings(path=str(path), **{"window": 50} | options).load()


def key(dataset):
    (codes,) = dataset.keys.values()
    return codes


def streamed(dataset, path, options=None):
    chunks = list(dataset.reader.stream(path, options))
    return np.concatenate([c.signals for c in chunks]), pd.concat([c.ids for c in chunks], ignore_index=True)
