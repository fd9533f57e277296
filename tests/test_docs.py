"""Each page's code runs as written, top to bottom, in an empty folder."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|toml|console)(?: file=(\S+))?\n(.*?)^```", re.DOTALL | re.MULTILINE)
SLOW = "blind-spots", "concepts", "tutorial"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.stem in SLOW))
        for page in PAGES
        if BLOCK.search(page.read_text())
    ],
)
def test_the_pages_code_runs(page, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    scope = {"__name__": "page"}
    for language, file, code in BLOCK.findall(page.read_text()):
        if file:
            with Path(file).open("a") as written:
                written.write(code)
        elif language == "python":
            exec(compile(code, f"<{page.name}>", "exec"), scope)
        else:
            for command in re.findall(r"^\$ plylens (.*)", code, re.MULTILINE):
                status, _, errors = cli(*shlex.split(command))
                assert status == 0, errors


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_the_pages_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
