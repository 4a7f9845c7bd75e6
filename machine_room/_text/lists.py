"""The pages that write themselves: `@(list references)` and its siblings."""

import re
from collections.abc import Callable, Iterator
from html import escape
from typing import Any

from machine_room._chapters import Chapters
from machine_room._origin import Origin
from machine_room._scoreboard import scores, targets
from machine_room._text import citations
from machine_room._text.glossary import curled, read_glossary
from machine_room._text.markup import GAP, Markup, day_of, html_table
from machine_room._text.mentions import Vocabulary
from machine_room._text.predictions import misses, predictions
from machine_room._text.requirements import requirements
from machine_room._text.rows import folded_rows
from machine_room.records import Record
from machine_room.units import format_quantity

# Yields blocks of HTML, and Markdown headings (so that they reach the contents).
Lister = Callable[[Chapters, Markup], Iterator[str]]


def references(chapters: Chapters, markup: Markup) -> Iterator[str]:
    entries = sorted(chapters.book.facts.references().values(), key=citations.sort_key)
    for entry in entries:
        source = entry.source_of("title")
        seen = f'<a href="{escape(source.url)}">{escape(source.kind)} source</a>'
        yield (
            f'<p class="reference" id="{escape(entry.key)}">'
            f"{citations.long_form(entry)} "
            f'<span class="credit">Details from a {seen}.</span></p>'
        )


def glossary(chapters: Chapters, markup: Markup) -> Iterator[str]:
    terms, entries = read_glossary(chapters.book, markup.contents), []
    for page_id in markup.contents.pages:
        Vocabulary(terms, page_id)  # It refuses two meanings for a word on one page.
    for term in (each for each in terms if each.meaning):
        text = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(curled(term.meaning)))
        home = markup.contents.page(term.home)
        chapter = markup.link(escape(home.title), home.id, term.anchor)
        entries.append(
            f'<dt id="{term.anchor}">{escape(curled(term.name))}</dt>'
            f'<dd>{text} <span class="credit">{chapter}</span></dd>'
        )
    yield f'<dl class="glossary">{"".join(entries)}</dl>'


def scoreboard(chapters: Chapters, markup: Markup) -> Iterator[str]:
    found, rows, waiting = scores(chapters, _machines_shown(chapters)), [], []
    given = Origin("given", "")
    for target in targets(chapters).values():
        name = f"<code>{target.name}</code>"
        what = f"{name}<br>{escape(target.work)}, against {escape(target.against)}"
        aims = [markup.value(f"{n:.2f}×", given) for n in (target.target, target.goal)]
        mine = [score for score in found if score.target == target]
        for score in mine:
            origin = Origin("measured", score.device, score.experiment, score.machine)
            ratio = markup.value(format_quantity(score.ratio, "×", 3), origin)
            rows.append([what, escape(score.machine), ratio, *aims, score.verdict])
            what = name  # The next machine's row need not describe it again.
        if not mine:
            waiting.append([what, *aims])
    if rows:
        yield "## Measured"
        header = ["Kernel", "Machine", "Ratio", "Target", "Goal", "Verdict"]
        yield html_table(header, rows)
    if waiting:
        yield "## Not yet measured"
        yield html_table(["Kernel", "Target", "Goal"], waiting)


def measurements(chapters: Chapters, markup: Markup) -> Iterator[str]:
    shelf = chapters.shelf
    held = {name: shelf.records(name) for name in _machines_shown(chapters)}
    yield "## Machines"
    for name, records in held.items():
        # A folder may hold both a card's records and its host's.
        by_device = {r.device: r for r in sorted(records.values(), key=_when)}
        for record in by_device.values():
            yield f"<p><strong>{escape(name)}</strong>: {_machine(record)}</p>"
    yield "## Experiments"
    pages = {page.chapter: page for page in markup.contents.in_reading_order()}
    order = {chapter: place for place, chapter in enumerate(pages)}
    for each in sorted(
        shelf.experiments.values(), key=lambda e: order.get(e.chapter, 0)
    ):
        yield f"### `{each.name}` {{ #{each.name} }}"
        page = pages.get(each.chapter)
        used = f" Chapter: {markup.link(escape(page.title), page.id)}." if page else ""
        code = markup.file_address(str(each.path), each.line)
        yield (
            f"<p>{escape(each.summary)}{used} Repeat it with "
            f'<a href="{code}"><code>machine-room measure {each.name}</code></a>.</p>'
        )
        found = [
            records[each.name] for records in held.values() if each.name in records
        ]
        yield from (_record(record, shelf.is_fresh(record)) for record in found)
        if not found:
            yield '<p class="edition-note">Pending: no machine has recorded it yet.</p>'


LISTS: dict[str, Lister] = {
    lister.__name__: lister
    for lister in (
        *(references, glossary, scoreboard, measurements, requirements),
        *(predictions, misses),
    )
}


def _machines_shown(chapters: Chapters) -> list[str]:
    shelf = chapters.shelf
    wanted = [*shelf.own_machines, chapters.reader]
    return [machine for machine in shelf.machines if machine in wanted]


def _when(record: Record) -> str:
    return record.measured_at


def _entry(entry: Any, unit: str) -> str:
    if entry is None:
        return GAP
    if isinstance(entry, bool):
        return "yes" if entry else "no"
    is_number = isinstance(entry, int | float)
    return escape(format_quantity(entry, unit) if is_number else str(entry))


def _machine(record: Record) -> str:
    wording = {
        "device": ("{}", ""),
        "memory_bytes": ("{} of memory", "iB"),
        "cache_bytes": ("{} of last-level cache", "iB"),
        "sm_count": ("{} multiprocessors", ""),
        "max_sm_clock_hz": ("clock up to {}", "MHz"),
        "power_limit_watts": ("power limit {}", "W"),
        "driver": ("driver {}", ""),
        "host_cpu": ("host {}", ""),
        "host_cores": ("{} cores", ""),
        "system": ("{}", ""),
    }
    found = record.machine
    parts = (
        phrase.format(_entry(found[key], unit))
        for key, (phrase, unit) in wording.items()
        if key in found and not (key == "host_cpu" and found[key] == record.device)
    )
    return ", ".join(parts) + "."


def _record(record: Record, fresh: bool) -> str:
    state = "fresh" if fresh else "stale: its code has changed since"
    state += ", a quick run" * record.quick
    settings = record.software | record.settings | {"seeds": record.seeds}
    conditions = ", ".join(f"{escape(k)} {_entry(v, '')}" for k, v in settings.items())
    columns = [
        name
        for name in record.columns
        if not any(isinstance(row.get(name), list) for row in record.rows)
    ]
    rows = (
        [_entry(row.get(name), str(record.columns[name])) for name in columns]
        for row in record.rows
    )
    return (
        f'<p class="record"><strong>{escape(record.machine["name"])}</strong>, '
        f"{day_of(record)}, {state}. {conditions}.</p>"
        + folded_rows(len(record.rows), html_table(list(map(escape, columns)), rows))
    )
