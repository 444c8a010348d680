"""The manual, held to the code."""

import re
import shlex
from pathlib import Path

import pytest

from familiar_depth_ros.cli.parser import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [
    *ROOT.glob("*.md"),
    *(ROOT / "docs").rglob("*.md"),
    ROOT / "benchmarks" / "README.md",
]
each_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda p: str(p.relative_to(ROOT)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@each_page
def test_commands_are_understood(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    for line in re.findall(r"(?:^ *|`)familiar-depth ([^`\n]+)", text, re.MULTILINE):
        if len(arguments := shlex.split(line, comments=True)) > 1:
            assert build_parser().parse_args(arguments).command == arguments[0]


def test_the_pages_that_the_source_cites_exist():
    folders = "benchmarks", "config", "environment", "familiar_depth_ros", "launch"
    sources = [
        path
        for folder in folders
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".xml", ".yaml")
    ]
    text = "".join(path.read_text(encoding="utf-8") for path in (*sources, ROOT / "package.xml"))
    cited = set(re.findall(r"docs/[\w/-]+\.\w+", text))
    assert cited
    assert [name for name in cited if not (ROOT / name).exists()] == []
