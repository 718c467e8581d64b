"""A small table, and writers of the formats that it is saved in."""

import zipfile

import h5py
import numpy as np
import pandas as pd

RNG = np.random.default_rng(0)
X = RNG.normal(size=(50, 4)).round(6)
Y = (np.arange(50) % 5 == 0) * 1
NAMES = ["a", "b", "c", "d"]
FRAME = pd.DataFrame(X, columns=NAMES).assign(y=Y)
CSV = FRAME.to_csv(index=False)


def npz(path, **arrays):
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)


def npy(path, array):
    with path.open("wb") as file:
        np.save(file, array)


def hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file[name] = array


def mat_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in {"X": X.T, "y": Y[None] * 1.0}.items():
            file[name] = array
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
