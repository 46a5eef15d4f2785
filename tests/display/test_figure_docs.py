import re
from pathlib import Path


def test_the_example_of_the_page_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "figures.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert "Neither event" in (tmp_path / "table1.html").read_text(encoding="utf-8")
    assert (tmp_path / "risk.pdf").read_bytes().startswith(b"%PDF")
