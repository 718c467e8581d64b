"""The built manual, opened from the disk in a real browser."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_search_needs_no_server_and_puts_your_own_files_first_for_csv(tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "-q", "-d", tmp_path], cwd=ROOT, check=True)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        # A page in a folder must find the index too.
        for start in "index.html", "api/estimators.html":
            page.goto((tmp_path / start).as_uri())
            page.get_by_role("textbox", name="Search").press_sequentially("CSV")
            expect(page.locator(".md-search-result__meta")).to_contain_text("matching", timeout=60_000)
            page.locator(".md-search-result__link").first.click()
            page.wait_for_url("**/your-files.html*", timeout=60_000)

    assert [url for url in requests if not url.startswith((tmp_path.as_uri(), "data:"))] == []
    assert not errors
