"""One page's source to plain Markdown, with finished HTML set aside behind tokens.

A token is opaque to Markdown, so text from a record can never be read as markup.
"""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from html import escape

from machine_room._chapters import Chapters
from machine_room._origin import Origin, of_kind
from machine_room._problems import Problem, explain, is_bad_input
from machine_room._text import citations, listings
from machine_room._text.calculators import live_form
from machine_room._text.contents import NUMBERED, Contents, Label, Page
from machine_room._text.figure_links import with_links
from machine_room._text.lists import LISTS
from machine_room._text.markup import PENDING, Markup, listed
from machine_room._text.maths import Formula, as_tex, fault_in, to_mathml
from machine_room._text.numbers import Numbers
from machine_room._text.questions import Questions
from machine_room._text.restated import EQUATION_REFERENCE, original_of, unmarked
from machine_room._text.source import PLACEHOLDER, Box, blank
from machine_room.errors import BookError, Pending, unknown

_INLINE, _OPENS, _CLOSES, _END = "\ue000", "\ue001", "\ue002", "\ue003"
_BLOCK_TOKEN = re.compile(rf"<p>{_OPENS}(\d+){_END}|{_CLOSES}(\d+){_END}</p>")
_ANY_TOKEN = re.compile(rf"[{_INLINE}{_OPENS}{_CLOSES}](\d+){_END}")
_SVG_SIZE = re.compile(r'width="([\d.]+)pt" height="([\d.]+)pt"')


@dataclass
class Expanded:
    markdown: str = ""
    stash: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    figures: dict[str, str] = field(default_factory=dict)
    """The SVG, script or lab's notebook to publish at each site address."""
    linked_files: set[str] = field(default_factory=set)

    def set_aside(self, html: str) -> str:
        """A paragraph of Markdown that `finish` will replace with this HTML."""
        self.stash += [html, ""]
        last = len(self.stash) - 1
        return f"{_OPENS}{last - 1}{_END}{_CLOSES}{last}{_END}"

    def finish(self, html: str) -> str:
        """Put the HTML that was set aside into the rendered Markdown."""
        unwrapped = _BLOCK_TOKEN.sub(lambda m: f"{_INLINE}{m[1] or m[2]}{_END}", html)
        return _ANY_TOKEN.sub(lambda m: self.stash[int(m[1])], unwrapped)


def expand(chapters: Chapters, contents: Contents, page: Page) -> Expanded:
    expanded = _Expander(chapters, contents, page).run()
    chapters.slow_values.keep()
    return expanded


class _Expander:
    def __init__(self, chapters: Chapters, contents: Contents, page: Page) -> None:
        self.chapters, self.contents, self.page = chapters, contents, page
        self.source = page.source
        self.markup = Markup(chapters.shelf, contents, page)
        self.numbers = Numbers(chapters, self.markup)
        self._first_offsets: dict[str, int] = {}
        self.out = Expanded(linked_files=self.markup.linked_files)
        self.edits: list[tuple[int, int, str]] = [
            (0, len(self.source.front_matter), "")
        ]

    def run(self) -> Expanded:
        for match in PLACEHOLDER.finditer(self.source.words):
            self._replace(*match.span(), partial(self._placeholder, match[1]))
        for match in re.finditer(r"\\\$", blank(self.source.words, PLACEHOLDER)):
            self.edits.append((*match.span(), "$"))
        self._maths()
        for box in self.source.boxes:
            self._box(box)
        for listing in listings.find_listings(self.source):
            self._replace(listing.start, listing.end, partial(self._listing, listing))
        self._opening()

        pieces, position = [], 0
        for start, end, new in sorted(self.edits, key=lambda edit: edit[:2]):
            pieces += [self.source.text[position:start], new]
            position = max(end, position)
        self.out.markdown = "".join(pieces) + self.source.text[position:]
        return self.out

    def _token(self, html: str, role: str = _INLINE) -> str:
        self.out.stash.append(html)
        return f"{role}{len(self.out.stash) - 1}{_END}"

    def _block(self, html: str) -> str:
        return self.out.set_aside(html)

    def _attempt(self, offset: int, make: Callable[[], str]) -> str | None:
        try:
            return make()
        except Exception as error:
            if not is_bad_input(error):
                raise
            message = explain(self.chapters.book, error)
            if "(figures_src/" in message:  # One line of code, however much it spoils.
                offset = self._first_offsets.setdefault(message, offset)
            self.out.problems.append(self.source.problem(offset, message))
            return None
        finally:
            where = self.source.name, self.source.line_of(offset)
            faults, self.chapters.reader_faults = self.chapters.reader_faults, []
            self.out.problems[:0] = (Problem(*where, f, warning=True) for f in faults)

    def _replace(self, start: int, end: int, make: Callable[[], str]) -> None:
        new = self._attempt(start, make)
        self.edits.append((start, end, self._fault() if new is None else new))

    def _fault(self) -> str:
        message = escape(self.out.problems[-1].message)
        return self._token(f'<mark class="fault">{message}</mark>')

    def _placeholder(self, inside: str) -> str:
        verb, _, subject = " ".join(inside.split()).partition(" ")
        if not subject:
            return self._token(self.numbers.in_prose(verb))
        if verb == "list":
            if subject not in LISTS:
                raise unknown("list", subject, LISTS)
            blocks = LISTS[subject](self.chapters, self.markup)
            return "\n\n".join(b if b[0] == "#" else self._block(b) for b in blocks)
        questions = Questions(self.numbers)
        forms = {
            "ask": questions.ask,
            "choose": questions.choose,
            "score": questions.score,
        }
        if verb in forms:
            return self._block(forms[verb](subject))
        verbs: dict[str, Callable[[str], str]] = {
            "given": self._given,
            "claim": self.numbers.claim,
            "chapter": self._chapter,
            "cite": self._cite,
            "reading": self._reading,
            "reread": questions.reread,
            **{kind: partial(self._cross_reference, kind) for kind in NUMBERED},
        }
        if verb not in verbs:
            raise unknown("kind of placeholder", verb, [*verbs, *forms, "list"])
        return self._token(verbs[verb](subject))

    def _given(self, text: str) -> str:
        return self.markup.value(escape(_unbroken(text)), Origin("given", ""))

    def _chapter(self, subject: str) -> str:
        """`@(chapter roofline)` is "Chapter 7"; adding `title` gives its name."""
        page_id, _, form = subject.partition(" ")
        if form not in ("", "title"):
            raise unknown("form", form, ["title"])
        planned = self.contents.planned.get(page_id)
        if planned and page_id not in self.contents.pages:
            number: object = planned.get("number")
            title = planned["title"]
        else:
            page = self.contents.page(page_id)
            number, title = page.number, page.title
        by_title = number is None or form
        text = f"<em>{escape(title)}</em>" if by_title else f"Chapter\u00a0{number}"
        return self.markup.link(text, page_id, css="xref")

    def _cross_reference(self, kind: str, name: str) -> str:
        page_id, _, own = name.rpartition(".")
        page = self.contents.page(page_id) if page_id else self.page
        label = page.label(kind, own)
        return self.markup.link(label.text, page.id, label.anchor, css="xref")

    def _cite(self, key: str) -> str:
        text = citations.short_form(self.chapters.book.facts.reference(key))
        return self.markup.link(text, "references", key, css="xref")

    def _reading(self, key: str) -> str:
        return citations.long_form(self.chapters.book.facts.reference(key))

    def _maths(self) -> None:
        found = self.source.maths
        spelt = [self._formula(match) for match in found]
        formulas = [formula for formula, _ in spelt]
        converted = to_mathml(self.chapters.book, self.page.id, formulas)
        for match, (formula, used), html in zip(found, spelt, converted, strict=True):
            if not html:
                message = f"Bad TeX ({fault_in(formula)}): {formula.tex.strip()}"
                self.out.problems.append(self.source.problem(match.start(), message))
                self.edits.append((*match.span(), self._fault()))
                continue
            html = self.markup.formula(html, used)
            if formula.display:
                label = self.page.label_at(match.start())
                anchor = f' id="{label.anchor}"' if label else ""
                number = (
                    f'<span class="number">({label.number})</span>' if label else ""
                )
                if EQUATION_REFERENCE.search(match["display"]):
                    link = partial(self._borrowed_number, match["display"])
                    number = self._attempt(match.start(), link) or ""
                new = self._block(f'<div class="equation"{anchor}>{html}{number}</div>')
            else:
                new = self._token(html)
            self.edits.append((*match.span(), new))

    def _borrowed_number(self, tex: str) -> str:
        page, label = original_of(tex, self.page, self.contents)
        link = self.markup.link(f"({label.number})", page.id, label.anchor, css="xref")
        return f'<span class="number">{link}</span>'

    def _formula(
        self, match: re.Match[str]
    ) -> tuple[Formula, list[tuple[str, Origin, list[Origin]]]]:
        used = []

        def text_of(inside: str) -> str:
            if inside.startswith("given "):
                return _unbroken(inside.removeprefix("given "))
            try:
                used.append(self.numbers.reference(inside))
            except Pending:
                return "not yet measured"
            return used[-1][0]

        def fill(placeholder: re.Match[str]) -> str:
            offset = match.start(match.lastgroup or 0) + placeholder.start()
            text = self._attempt(offset, partial(text_of, placeholder[1].strip()))
            return as_tex(text or "?")

        tex = PLACEHOLDER.sub(fill, match["display"] or match["inline"])
        return Formula(unmarked(tex), bool(match["display"])), used

    def _box(self, box: Box) -> None:
        label = self.page.label_at(box.start)
        if label and box.kind == "exercise":
            number = f'<span class="number" id="{label.anchor}">{label.text}</span> '
            self.edits.append((box.title_start, box.title_start, self._token(number)))
        elif label:
            plate = self._attempt(box.start, partial(self._plate, box, label))
            if plate is None:
                self.edits.append((box.start, box.end, box.indent + self._fault()))

    def _plate(self, box: Box, label: Label) -> str:
        """A figure or a table. Its caption stays Markdown, between two tokens."""
        caption = self.source.text[box.body_start : box.end]
        if not caption.strip() or "\n\n" in caption.strip():
            raise BookError(f"A {box.kind} needs a caption of one indented paragraph.")
        form = ""
        try:
            if box.kind == "table":
                form = live_form(self.numbers, box.title, self.out.figures)
                table = self.numbers.table(box.title)
                content, origins = table.content, table.origins
            else:
                content, origins = self._image(box.title)
        except Pending:
            content, origins = f'<p class="edition-note">{PENDING}</p>', []
        opening = (
            f'{form}<figure class="plate" data-kind="{box.kind}" id="{label.anchor}">'
            f'{content}<figcaption><span class="number">{label.text}</span> '
        )
        credit = self.markup.credit(
            origins, self.chapters.reader, table=box.kind == "table"
        )
        closing = self._token(f" {credit}</figcaption></figure>", _CLOSES)
        caption_start = box.end - len(caption.lstrip())
        self.edits += [
            (box.start, caption_start, box.indent + self._token(opening, _OPENS)),
            (box.end, box.end, closing),
        ]
        return content

    def _image(self, name: str) -> tuple[str, list[Origin]]:
        chapter, own = self.numbers.locate(name)
        result = self.chapters.figure(chapter, own)
        self.numbers.origins += result.origins
        address = f"figures/{chapter}/{own}.svg"
        self.out.figures[address] = result.content.svg
        size = _SVG_SIZE.findall(result.content.svg)[0]
        width, height = (round(float(points) * 1.6) for points in size)
        image = (
            f'<img src="{self.page.link_to(address)}" width="{width}" '
            f'height="{height}" alt="{escape(result.content.alt)}">'
        )
        linked = with_links(image, result.content.svg, self.contents, self.page)
        return linked, result.origins

    def _listing(self, listing: listings.Listing) -> str:
        body = listing.fence.body if listing.fence else ""
        if listing.kind == "transcript":
            try:
                result = listings.transcript(self.chapters, listing.target, True)
            except Pending:
                return self._block(f'<p class="edition-note">{PENDING}</p>')
            self.numbers.origins += result.origins
            body = result.content
            heading = self.markup.credit(result.origins, self.chapters.reader)
        else:
            line = listings.code(self.chapters.book, listing)[1]
            address = self.markup.file_address(listing.file, line)
            heading = f'<a href="{address}">{escape(listing.file)}</a>'
            heading += " (needs a GPU)" * (listing.kind == "run-gpu")
        parts = [
            self._block(f'<p class="listing" data-kind="{listing.kind}">{heading}</p>'),
            listings.fenced(listing.language, body),
        ]
        if listing.output:
            parts.append(listings.fenced("{ .text .output }", listing.output.body))
        return textwrap.indent("\n\n".join(parts), listing.indent).lstrip()

    def _opening(self) -> None:
        """The chapter's number, and a note on whose measurements the page shows."""
        if not self.source.headings:
            return
        title = self.source.headings[0]
        if self.page.number is not None:
            attributes = f' {{ data-number="{self.page.number}" }}'
            self.edits.append((title.end(), title.end(), attributes))
        if note := self._edition_note():
            block = self._block(f'<p class="edition-note">{note}</p>')
            last = re.search(r"(?m)^edition_note: *last$", self.source.front_matter)
            place = len(self.source.text) if last else title.end()
            self.edits.append((place, place, f"\n\n{block}"))

    def _edition_note(self) -> str:
        shelf, reader = self.chapters.shelf, self.chapters.reader
        used = of_kind(self.numbers.origins, "measured")
        theirs = [each for each in used if each.machine == reader]
        ours = [each for each in used if each.machine != reader]
        sentences = []
        if ours:
            subject = "The text explains what was measured" if reader else "Measured"
            sentences.append(f"{subject} on {listed(each.label for each in ours)}.")
        if theirs:
            sentences.append(
                f"This is the edition of {reader} ({theirs[0].label}): figures and "
                "tables use its records where it has them."
            )
            if self.numbers.other_sizes(used):
                sentences.append(
                    "It ran other sizes, in another number format, so only its rates "
                    "and ratios are set beside the text's."
                )
        elif reader and ours:
            sentences.append(f"{reader} has no records for this page.")
        if stale := [
            e.place for e in used if not shelf.is_fresh(self.markup.record_of(e))
        ]:
            sentences.append(f"Stale, since its code has changed: {listed(stale)}.")
        if pending := [
            each.name
            for each in shelf.experiments.values()
            if each.chapter == self.page.chapter and not shelf.reference_records(each)
        ]:
            sentences.append(f"Pending, with no record yet: {listed(pending)}.")
        return escape(" ".join(sentences))


def _unbroken(text: str) -> str:
    return text.replace(" ", "\u00a0").replace("\\$", "$")
