"""The real book's PDF says what its site says."""

import re

import pytest

from machine_room._book import Book
from machine_room._site.build import Site
from machine_room._text.contents import Contents
from machine_room._text.glossary import curled, read_glossary
from machine_room._text.rows import without_rows
from machine_room._text.terms import unmarked
from tests.machine_room.sample import REPOSITORY
from tests.machine_room.test_pdf import (
    COMPACT_WIDTH_POINTS,
    Printed,
    Text,
    pytestmark,  # noqa: F401
    squeezed,
)

bs4 = pytest.importorskip("bs4")


@pytest.fixture(scope="module")
def pdf(real_site):
    return Printed(real_site / "machine-room.pdf")


@pytest.fixture(scope="module")
def pages(real_site):
    """Each page's article, in reading order, less what print leaves out."""
    nav = (REPOSITORY / "mkdocs.yml").read_text(encoding="utf-8").split("\nnav:")[1]
    articles = []
    for name in re.findall(r"([\w/-]+)\.(?:md|py)\b", nav):
        html = (real_site / f"{name}.html").read_text(encoding="utf-8")
        html = html[html.index("<article") : html.rindex("</article>")]
        article = bs4.BeautifulSoup(unmarked(without_rows(html)), "html.parser").article
        for element in article.select(".web-only, .headerlink, .md-content__button"):
            element.extract()
        articles.append(article)
    return articles


def select(pages, selector):
    found = [element for page in pages for element in page.select(selector)]
    assert found, f"The book has no {selector}"
    return found


def phrases(element):
    """The runs of plain words in it, which no typesetting should change."""
    for string in element.strings:
        if not string.find_parent(["math", "pre"]):
            yield from re.findall(r"(?:[A-Za-z]+ ){2}[A-Za-z]+", string)


class Search:
    """It looks first near the last find: the book is long, and is read in order."""

    NEAR = 10_000  # Characters.

    def __init__(self, text):
        self._text, self._last = squeezed(text), 0

    def finds(self, words):
        wanted, start = squeezed(words), max(self._last - self.NEAR, 0)
        place = self._text.find(wanted, start, self._last + self.NEAR)
        if place < 0:
            place = self._text.find(wanted)
        if place >= 0:
            self._last = place
        return place >= 0


def test_every_page_is_a_chapter_in_order(pdf, pages):
    titles = [title for depth, title, _ in pdf.bookmarks if depth == 1]
    expected = [f"{p.h1.get('data-number', '')} {p.h1.get_text()}" for p in pages]
    expected += ["Answers to the exercises", "Index"]
    assert list(map(squeezed, titles)) == list(map(squeezed, expected))


def test_contents_are_true(pdf, pages):
    entries = pdf.contents()
    assert len(entries) > len(pages)
    for title, index in entries:
        assert title in Text(pdf.pages[index].replace(pdf.heads[index].strip(), "", 1))


def test_no_prose_is_lost(pdf, pages):
    search = Search(pdf.text)
    for element in select(pages, "p, li, dd, td, figcaption"):
        found = [search.finds(phrase) for phrase in phrases(element)]
        # The end of a page, with its figures and footnotes, may fall within one.
        assert found.count(False) <= (len(found) > 1), element.get_text()


def test_every_line_of_code_is_printed(pdf, pages):
    search = Search(pdf.text.replace("↪", ""))
    for listing in select(pages, "pre"):
        for line in listing.get_text().splitlines():
            assert search.finds(line), line


def test_figures_and_equations_keep_their_numbers(pdf, pages):
    for number in select(pages, ".plate .number, .equation .number"):
        assert number.get_text() in pdf.text
    assert not pdf.has_a_bitmap()


def test_maths_is_set(pdf):
    assert "𝛽" in pdf.text
    assert "\\frac" not in pdf.text


def test_the_answers_run_to_the_index(pdf, pages):
    start = next(p for _, title, p in pdf.bookmarks if title.startswith("Answers to"))
    end = next(page for _, title, page in pdf.bookmarks if title == "Index")
    back = Text("".join(pdf.pages[start:end]))
    for title in select(pages, ".exercise > .admonition-title .number"):
        assert title.get_text() in back
    *_, closing = phrases(select(pages, ".exercise .answer")[-1])
    assert closing in Text("".join(pdf.pages[end - 2 : end]))
    assert pdf.pages[-1].split()[-1] == pdf.folios[-1]


def test_the_index_is_true(pdf):
    book, index = Book.find(start=REPOSITORY), pdf.index()
    contents = Contents(book)
    terms = {curled(term.name): term for term in read_glossary(book, contents)}
    chapters = [(page, title) for depth, title, page in pdf.bookmarks if depth == 1]
    assert len(index) > 0.9 * len(terms)
    absent = []
    for name, places in index.items():
        term = terms[name]
        stems = [curled(each).removesuffix("y") for each in term.spellings]
        for page, bold in places:
            # A phrase may begin on the page before.
            if not any(stem.split()[-1] in pdf.pages[page] for stem in stems):
                absent.append((name, pdf.folios[page]))
            if bold:
                _, title = max(each for each in chapters if each[0] <= page)
                assert curled(contents.page(term.home).title) in Text(title), name
        assert len(places) <= 6
    assert len(absent) <= 2, absent  # A word may be hyphenated across two pages.
    assert [bold for _, bold in index["warp"]].count(True) == 1


def test_nothing_strays_into_the_margins(pdf):
    assert pdf.pages_with_ink_in_the_margins() == folios_of_the_formulas(pdf)


def folios_of_the_formulas(pdf):
    """These pages are set wider than the rest."""
    starts = {title: page for depth, title, page in pdf.bookmarks if depth == 1}
    first = starts["Formulas and rules"]
    return pdf.folios[first : min(page for page in starts.values() if page > first)]


def test_the_formulas_take_two_pages_of_the_book(pdf):
    assert len(folios_of_the_formulas(pdf)) == 2


@pytest.mark.parametrize("paper", ["a4", "letter"])
def test_the_formulas_alone_are_one_sheet(real_site, tmp_path, paper):
    from mkdocs.config import load_config

    from machine_room._pdf import write_pdf

    # With no other page in its nav, the press does not read the whole book again.
    config = load_config(str(REPOSITORY / "mkdocs.yml"), nav=["reference/formulas.md"])
    book, path = Book.find(start=REPOSITORY), tmp_path / "sheet.pdf"
    write_pdf(
        book, Site(real_site, config, None), path, paper=paper, chapters="formulas"
    )
    sheet = Printed(path)
    assert len(sheet.pages) == 2
    assert sheet.pages_with_ink_in_the_margins(COMPACT_WIDTH_POINTS) == []
