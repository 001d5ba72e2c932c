import re
import subprocess
import sys
from pathlib import Path


def test_the_example_in_the_manual_passes(tmp_path):
    manual = (Path(__file__).parents[3] / "docs/reference/python.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "test_example.py").write_text(example, "utf-8")
    subprocess.run([sys.executable, "-m", "pytest", "--quiet"], cwd=tmp_path, check=True)
