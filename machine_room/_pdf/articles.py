"""The site's pages in reading order, and which of them a range of chapters asks for."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from bs4 import BeautifulSoup, Tag

from machine_room._files import read_text
from machine_room._site.build import Site
from machine_room._text.contents import Page, walk_nav
from machine_room._text.rows import without_rows
from machine_room._text.terms import unmarked
from machine_room.errors import BookError

_ARTICLE = re.compile(r"(?s)<article\b[^>]*>(.*)</article>")
_WEB_CLASSES = {"web-only", "headerlink", "footnote-backref", "md-content__button"}
_WEB_TAGS = {"script", "style", "button", "input", "form"}


@dataclass(frozen=True)
class Article:
    """What one page of the site has to say."""

    address: str
    """Its path within the site."""
    part: str
    title: str
    number: int | None
    body: Tag

    @property
    def id(self) -> str:
        return Page(self.address, "").id


def read_articles(site: Site, stand_ins: dict[int, str]) -> list[Article]:
    articles = []
    for part, source in walk_nav(site.config.nav or []):
        address = str(PurePosixPath(source).with_suffix(".html"))
        if "://" in source or not source.endswith((".md", ".py", ".ipynb")):
            continue  # The navigation may also link to other sites, and to this PDF.
        found = _ARTICLE.search(read_text(site.folder / address))
        html = unmarked(without_rows(found[1])) if found else ""
        body = BeautifulSoup(html.translate(stand_ins), "html.parser")
        for element in body.find_all(_is_for_the_web):
            element.extract()
        if (heading := body.h1) is None:
            raise BookError(f"{source} has no title, so the PDF cannot list it.")
        digits = heading.get("data-number")
        number = None if digits is None else int(str(digits))
        articles.append(Article(address, part, heading.get_text(), number, body))
    if not articles:
        raise BookError("The nav in mkdocs.yml lists no page for the PDF.")
    return articles


def choose(articles: list[Article], chapters: str) -> list[Article]:
    """The chapters in the range or named by id, and the references that they cite."""
    written = [each.number for each in articles if each.number is not None]
    ids = [each.id for each in articles]
    wanted: set[str] = set()
    for piece in chapters.split(","):
        if piece.strip() in ids:
            wanted.add(piece.strip())
            continue
        ends = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–]\s*(\d{1,9})\s*)?", piece)
        if not ends:
            raise BookError(
                f"Cannot read {chapters!r} as chapters. Write 7, 1-7 or 0,7,14. "
                f"A page can also be named: {', '.join(ids)}."
            )
        first, last = int(ends[1]), int(ends[2] or ends[1])
        if first > last:
            raise BookError(f"{piece.strip()} runs backwards. Write {last}-{first}.")
        if not (found := {number for number in written if first <= number <= last}):
            raise BookError(
                f"The book has no chapter numbered {piece.strip()}. "
                f"Its chapters are {', '.join(map(str, written))}."
            )
        wanted |= {each.id for each in articles if each.number in found}
    chosen = [each for each in articles if each.id in wanted]
    cited = {link["href"] for each in chosen for link in each.body.select("a[href]")}
    for article in articles:
        for entry in article.body.select("p.reference"):
            if entry["id"] not in cited:
                entry.extract()
    return [a for a in articles if a.id in wanted or a.body.select("p.reference")]


def _is_for_the_web(element: Tag) -> bool:
    classes = element.get_attribute_list("class")
    return element.name in _WEB_TAGS or not _WEB_CLASSES.isdisjoint(classes)
