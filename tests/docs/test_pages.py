import re

import pytest

from tests.docs.reference import DOCS, PAGES

README = DOCS.parent / "README.md"


@pytest.mark.parametrize("page", PAGES)
def test_generated_pages_are_current(page):
    assert (DOCS / page).read_text() == PAGES[page](), "run scripts/make-docs"


@pytest.mark.parametrize("page", [README, *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", [README, *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_to_headings_find_them(page):
    def anchors(target):
        headings = re.findall(r"^#+ (.*)", (page.parent / (target or page.name)).read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text())
    assert [link for link in links if link[1] not in anchors(link[0])] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in README.read_text()] == []
