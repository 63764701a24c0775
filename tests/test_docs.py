import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

NUMBER = r"\d+\.?\d*"
ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def script_of(page):
    """A page's Python blocks and lagloop commands, in order, as one program."""
    lines = []
    for language, block in re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    ):
        commands = [line.split()[1:] for line in block.splitlines() if line.startswith("lagloop ")]
        lines += (
            [block]
            if language == "python"
            else [f"from lagloop.cli import main\nassert main({words}) == 0" for words in commands]
        )
    return "\n".join(lines)


def says_the_same(shown, printed):
    """Chaotic orbits differ across processors, so figures from generated series need only be close."""
    if "trust horizon" not in shown or re.sub(NUMBER, "", shown) != re.sub(NUMBER, "", printed):
        return shown == printed
    ours, theirs = ([float(number) for number in re.findall(NUMBER, line)] for line in (shown, printed))
    return ours == pytest.approx(theirs, rel=0.3)


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    done = subprocess.run(
        [sys.executable, "-c", script_of(page)], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    printed = (done.stdout + done.stderr).splitlines()
    for block in re.findall(r"^```text\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE):
        for shown in block.splitlines():
            assert any(says_the_same(shown, line) for line in printed), (shown, printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r'(?:\]\(|src=")(?!http)([\w./-]+)[)#"]', page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_api_reference_is_current():
    assert runpy.run_path(ROOT / "docs/make_api.py")["reference"]() == (ROOT / "docs/api.md").read_text(
        encoding="utf-8"
    )
