import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "api.md"


def test_the_examples_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)), names)
    assert abs(names["slope"] - names["np"].cos([1, 2])).max() < 0.01
    assert (tmp_path / "flow.json").exists()
