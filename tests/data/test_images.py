import io
import os
import subprocess
import sys

import numpy as np
import pytest

from qexp.data import embeddings
from qexp.data.sources.images import Images
from qexp.errors import UserError

Image = pytest.importorskip("PIL.Image")


def picture(seed=0, shape=(30, 40, 3)):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def saved(array, **options):
    Image.fromarray(array).save(buffer := io.BytesIO(), "PNG", **options)
    return buffer.getvalue()


def seen(content):
    return embeddings.pixels(content, "a.jpg")


@pytest.fixture
def album(tmp_path, monkeypatch):
    """PNG data under many names, with a cheap stand-in for the network."""
    monkeypatch.setenv("QEXP_CACHE", str(tmp_path / "cache"))

    def embed(content, path):
        return embeddings.pixels(content, path).ravel()[: embeddings.WIDTH].astype(np.float32).tobytes()

    monkeypatch.setattr(embeddings, "_embed", embed)
    names = {"cracked/1.JPG": 0, "cracked/old/2.png": 1, "ok/a.jpeg": 1, "ok/b.jpg": 2, "ok/c.jpg": 2}
    for name, seed in names.items():
        (path := tmp_path / "album" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(saved(picture(seed)))
    for stray in "ok/Thumbs.db", "ok/._b.jpg", "ok/notes.txt":
        (tmp_path / "album" / stray).write_text("no picture")
    return tmp_path / "album"


def test_rotation_alpha_and_depth_give_the_picture_that_a_viewer_shows():
    plain, grey = picture(), picture(shape=(30, 40))
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    np.testing.assert_array_equal(seen(saved(np.rot90(plain), exif=exif)), seen(saved(plain)))
    np.testing.assert_array_equal(seen(saved(np.dstack([plain, grey * 0 + 255]))), seen(saved(plain)))
    assert (seen(saved(np.dstack([plain, grey * 0]))) == 255).all()
    np.testing.assert_array_equal(seen(saved(grey.astype(np.uint16) * 257)), seen(saved(grey)))


def test_classes_strays_and_duplicates(album):
    data = Images(path=str(album)).load()
    assert (data.classes, data.y.tolist(), data.X.shape) == (("ok", "cracked"), [1, 1, 0, 0, 0], (5, 2048))
    assert data.X.duplicated().tolist() == [False, False, True, False, True]
    notes = " ".join(data.notes)
    assert "not images: ok/notes.txt." in notes
    assert "cracked/old/2.png = ok/a.jpeg" in notes
    assert Images(path=str(album / "ok"), unlabelled=True).load().y is None


def test_stream_gives_a_row_for_each_image(album):
    data = Images(path=str(album)).load()
    (chunk,) = data.reader.stream(album)
    assert chunk.X.equals(data.X) and chunk.ids.equals(data.ids)
    (lone,) = data.reader.stream(album / "ok/b.jpg")
    np.testing.assert_array_equal(lone.X, data.X.iloc[[3]])


def test_cache_goes_by_content_and_a_warm_load_needs_no_torch(album):
    Images(path=str(album)).load()
    (album / "ok/b.jpg").write_bytes(saved(picture(3)))
    data = Images(path=str(album)).load()
    np.testing.assert_array_equal(data.X.iloc[3], seen(saved(picture(3))).ravel()[:2048])
    album.rename(album.with_name("moved"))
    code = "import sys; from qexp.data.sources.images import Images; "
    code += "print(Images(path='moved').load().digest, 'torch' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=album.parent, text=True)
    assert printed.split() == [data.digest, "False"]


def test_bad_files_are_named(album, monkeypatch):
    (album / "ok/b.jpg").write_bytes(saved(picture(5))[:500])
    with pytest.raises(UserError, match=r"b\.jpg is damaged"):
        Images(path=str(album)).load()
    monkeypatch.setattr(embeddings, "MAX_PIXELS", 1000)
    with pytest.raises(UserError, match="over 1,000 pixels"):
        seen(saved(picture()))
    (album / "ok/phone.HEIC").touch()
    with pytest.raises(UserError, match=r"phone\.HEIC\. Convert"):
        Images(path=str(album)).load()


def test_offline_without_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("huggingface_hub.constants"), "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(UserError, match="not on this machine and QEXP_OFFLINE"):
        embeddings.fetch_model()


@pytest.mark.slow
def test_embeddings_match_the_reference(real_data):
    reference = np.load(real_data("reference/spid_resnet50.npz"))
    try:
        embeddings.fetch_model()
    except UserError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    found, _ = embeddings.embed([real_data("spid") / path for path in reference["path"][::300]])
    np.testing.assert_allclose(found, reference["X"][::300], atol=1e-3)
