"""Photographs as vectors: the pooled output of a pretrained ResNet-50, cached by each file's content."""

import io
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qexp import progress
from qexp.arrays import Floats
from qexp.cache import Cache, content_key
from qexp.data.builtin.downloads import reason
from qexp.environment import cores, offline
from qexp.errors import UserError, require

MODEL = "microsoft/resnet-50"
REVISION = (
    "34c2154c194f829b11125337b98c8f5f9965ff19"  # other weights would change every stored detector's scores
)
WIDTH = 2048
MAX_PIXELS = 150_000_000
_SIDE = 224
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # ImageNet's
_NEEDS_EXTRA = "Reading images needs the `images` extra: pip install '.[images]'."


def embed(files: Sequence[Path]) -> tuple[Floats, list[str]]:
    """The (files, WIDTH) embeddings, and the hash of each file.

    Images pass through the network one at a time, so a row never depends on the others.
    """
    store = Cache.named("resnet-50-v1")
    table, keys = np.empty((len(files), WIDTH)), [""] * len(files)
    left = list(range(len(files)))
    with progress.bar("Embedding images", len(files)) as advance:
        for wait in False, True:  # first what no other job of a sweep is busy with, then the rest
            rows, left = left, []
            for row in rows:
                content = _read(files[row])
                key = keys[row] = content_key(content)
                stored = store.get(key) or store.fill(key, partial(_embed, content, files[row]), wait=wait)
                if stored is None:
                    left.append(row)
                else:
                    table[row] = np.frombuffer(stored, np.float32)
                    advance(1)
    return table, keys


def pixels(content: bytes, path: Path) -> NDArray[np.uint8]:
    """The picture as a viewer shows it, scaled to (224, 224, 3)."""
    try:
        from PIL import Image, ImageOps
    except ImportError as error:
        raise UserError(_NEEDS_EXTRA) from error
    too_large = f"{path} has over {MAX_PIXELS:,} pixels. Scale it down."
    try:
        image: Image.Image = Image.open(io.BytesIO(content))
        require(image.width * image.height <= MAX_PIXELS, too_large)
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I") or image.mode == "F":  # `convert` would clip these to white
            full = 1 if image.mode == "F" else 65535
            grey = np.asarray(image, np.float32)
            require(
                grey.min() >= 0 and grey.max() <= full,
                f"{path} has values outside 0 to {full}. Save it with 8 or 16 bits a pixel.",
            )
            image = Image.fromarray(np.rint(grey * (255 / full)).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.asarray(image.convert("RGB").resize((_SIDE, _SIDE), Image.Resampling.BICUBIC))
    except UserError:
        raise
    except Image.DecompressionBombError as error:
        raise UserError(too_large) from error
    except (OSError, ValueError, SyntaxError) as error:
        raise UserError(f"{path} is damaged or is not a picture. Replace it or move it away.") from error


def fetch_model() -> Path:
    """The folder of the model in Hugging Face's cache, downloaded first unless offline or present."""
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
    except ImportError as error:
        raise UserError(_NEEDS_EXTRA) from error
    for name in "config.json", "model.safetensors":
        if isinstance(path := try_to_load_from_cache(MODEL, name, revision=REVISION), str):
            continue
        require(
            not offline(),
            f"The image model {MODEL} is not on this machine and QEXP_OFFLINE forbids downloading it. "
            "Run once without QEXP_OFFLINE, or set HF_HOME to a Hugging Face cache that holds it.",
        )
        try:
            path = hf_hub_download(MODEL, name, revision=REVISION)
        except Exception as error:  # from the hub's client, its HTTP library or the disk
            raise UserError(
                f"Could not download {MODEL} ({reason(error)}). Run again when online."
            ) from error
    return Path(str(path)).parent


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check that it is a readable file.") from error


def _embed(content: bytes, path: Path) -> bytes:
    scaled = (pixels(content, path) / np.float32(255) - _MEAN) / _DEVIATION
    network = _network()
    import torch

    with torch.inference_mode():
        # The permuted view is laid out channels last, which is the faster layout on a processor.
        return network(torch.from_numpy(scaled[None]).permute(0, 3, 1, 2)).pooler_output.numpy().tobytes()


@cache
def _network() -> Any:
    folder = fetch_model()
    try:
        import torch
        from transformers import ResNetForImageClassification
        from transformers.utils import logging
    except ImportError as error:
        raise UserError(_NEEDS_EXTRA) from error
    logging.disable_progress_bar()
    torch.set_num_threads(cores())
    model: Any = ResNetForImageClassification.from_pretrained(folder, local_files_only=True)
    return model.resnet.eval().to(memory_format=torch.channels_last)
