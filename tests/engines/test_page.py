import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "engines.md"


def test_the_manuals_examples_print_what_it_shows(capsys):
    examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    assert len(examples) == 2
    for code, shown in examples:
        exec(code, {})
        assert capsys.readouterr().out == shown
