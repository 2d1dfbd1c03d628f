"""The manual's links, and the commands and options that it shows."""

import re
from functools import cache

import pytest
from harness import ROOT, iotrail

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def links(page):
    return re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.M)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


@cache
def options_of(command):
    return set(re.findall(r"--[\w-]+", iotrail(command, "--help").stdout))


def test_the_readme_leads_to_every_page():
    assert {ROOT / name for name, _ in links(README)} >= set(PAGES) - {README}


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in links(page):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@each_page
def test_options_exist(page):
    commands = "|".join(re.findall(r"^  (\w+)  +[A-Z]", iotrail("--help").stdout, re.M))
    shown = re.findall(rf"iotrail ({commands}) (.*?)(?: -- |[`#;&|]|$)", page.read_text(), re.M)
    for command, rest in shown:
        assert set(re.findall(r"--\w[\w-]*", rest)) <= options_of(command), rest
