"""Runs the examples in the manual: each page's sh and python blocks, in order, in an empty folder."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from emcom.games.registry import built_in_games

ROOT = Path(__file__).parents[1]
GAME_PAGES = sorted((ROOT / "docs/games").glob("*.md"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *GAME_PAGES]
GAME_HEADINGS = ["Recipes", "Rules", "Score and references", "The report", "Differences from the paper", "Limits"]
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w-]+\.(?:toml|py))\n")


def page_id(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=page_id)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if named := FILE_NAME.match(code):
            Path(named[1]).write_text(code)
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh":
            result = subprocess.run(["bash", "-ec", code], capture_output=True, text=True, stdin=subprocess.DEVNULL)
            assert result.returncode == 0, f"{code}\n{result.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_game_has_a_page_with_the_same_headings():
    listed = dict(re.findall(r"^\| \[([\w-]+)\]\((games/.+?)\)", (ROOT / "docs/games.md").read_text(), re.MULTILINE))
    assert set(listed) == set(built_in_games())
    headings = {page_id(page): re.findall(r"^## (.*)", page.read_text(), re.MULTILINE) for page in GAME_PAGES}
    assert headings == dict.fromkeys(listed.values(), GAME_HEADINGS)


def test_the_reference_is_current():
    assert (ROOT / "docs/reference.md").read_text() == runpy.run_path(ROOT / "docs/reference.py")["page"](), "make site"


def test_the_site_builds_with_every_page_and_anchor(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
