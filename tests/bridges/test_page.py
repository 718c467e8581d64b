import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "other-frameworks.md"


@pytest.mark.slow
def test_the_examples_print_what_the_page_says(capsys):
    pytest.importorskip("torch")
    pytest.importorskip("jax")
    code = "".join(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL))
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", code, re.MULTILINE)
