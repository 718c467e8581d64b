import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from qexp.cache import Cache, content_key

KEY = content_key(b"input")


@pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: b"", lambda b: bytes(len(b))])
def test_damaged_entry_is_computed_again(tmp_path, damage):
    cache = Cache(tmp_path)
    cache.put(KEY, b"value")
    assert cache.get(KEY) == b"value"
    (entry,) = tmp_path.rglob(KEY)
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.get(KEY) is None
    assert cache.fill(KEY, lambda: b"again", wait=True) == cache.get(KEY) == b"again"


def test_unwritable_cache_still_gives_the_value(tmp_path):
    (tmp_path / "file").touch()
    assert Cache(tmp_path / "file" / "cache").fill(KEY, lambda: b"value", wait=True) == b"value"


def test_many_workers_compute_once(tmp_path):
    calls = []

    def compute():
        calls.append(time.sleep(0.05))
        return b"value"

    with ThreadPoolExecutor(6) as pool:
        values = set(pool.map(lambda _: Cache(tmp_path).fill(KEY, compute, wait=True), range(6)))
    assert (values, len(calls)) == ({b"value"}, 1)


def test_a_busy_worker_is_skipped_and_a_killed_one_blocks_nobody(tmp_path):
    code = (
        "import pathlib, sys; from qexp.cache import Cache; "
        "Cache(pathlib.Path(sys.argv[1])).fill(sys.argv[2], lambda: input('busy\\n'), wait=True)"
    )
    cache, pipe = Cache(tmp_path), subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", code, tmp_path, KEY], stdin=pipe, stdout=pipe) as worker:
        assert worker.stdout.readline().strip() == b"busy"
        assert cache.fill(KEY, lambda: b"value", wait=False) is None
        worker.kill()
    assert cache.fill(KEY, lambda: b"value", wait=False) == b"value"
