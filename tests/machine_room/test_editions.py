"""What a page shows, for each state that the records can be in."""

import json

import pytest

pytest.importorskip("bs4")
pytest.importorskip("pypandoc")

from tests.machine_room.reading import expanded, rendered, words
from tests.machine_room.sample import H100, H200, PAGE, edit, press, write_record

VALUES = "figures_src/sample/values.py"
HOSTILE = '<script>alert(1)</script> *a* `b` $c$ @(gain) [d](e) "f" \\g'


def add_to_chapter(root, definition, text):
    edit(root / VALUES, "SCORES", f"{definition}\nSCORES")
    edit(root / VALUES, "import Table,", "import Table, data_sheet,")
    edit(root / PAGE, "## Exercises", f"{text}\n\n## Exercises")


def test_each_number_carries_its_origin(root):
    values = {words(a): a for a in reversed(rendered(root).select("a.value"))}
    assert values["3.35 TB/s"]["data-origin"] == "cited"
    assert values["3.35 TB/s"]["href"].startswith("https://")
    assert values["2 µs"]["data-note"].startswith(f"Measured on {H100}, 2 January 2026")
    assert values["2 µs"]["href"] == "../reference/measurements.html#doubling"
    assert "_seconds_to_move" in values["299 µs"]["data-note"]
    line = edit(root / VALUES, "ridge =", "ridge =")
    assert values["295 FLOP/B"]["href"] == f"../source/{VALUES}.html#L-{line}"


def test_inside_maths_a_value_is_one_braced_group(root):
    add_to_chapter(root, "", "So $10^@(ridge:number)$ and `@(ridge)`.")
    page = rendered(root)
    assert [words(part) for part in page.select_one("msup:has(mtext)").children] == [
        "10",
        "295",
    ]
    assert "@(ridge)" in map(words, page.select("code"))


def test_a_planned_chapter_is_plain_text_until_it_exists(root):
    assert "Chapter 26" not in map(words, rendered(root).select("a"))
    (root / "docs/part/26-fabrics.md").write_text("# Fabrics\n")
    assert words(rendered(root).select_one('a[href="26-fabrics.html"]')) == "Chapter 26"


@pytest.mark.parametrize(
    ("h100", "h200", "shown"),
    [
        ({}, {}, H100),
        ({"source_hash": "old"}, {}, H200),
        ({"quick": True}, {}, H200),
        ({"source_hash": "old"}, {"source_hash": "old"}, H100),
    ],
)
def test_the_default_edition_prefers_fresh_records_then_the_h100(
    root, h100, h200, shown
):
    write_record(root, "h100", H100, **h100)
    write_record(root, "h200", H200, **h200)
    page = rendered(root)
    note = words(page.select_one(".edition-note"))
    assert note.startswith(f"Measured on {shown}.")
    assert ("Stale" in note) == bool(h200)
    assert shown in words(page.select_one("#figure-timings .credit"))


def test_a_pending_experiment_leaves_the_rest_of_the_page(root):
    (root / "results/h100/doubling.json").unlink()
    text = words(rendered(root))
    assert "Pending, with no record yet: doubling." in text
    assert "the fused version takes not yet measured" in text
    assert "(not yet checked)" in text
    assert "3.35 TB/s" in text


def test_new_code_may_ask_a_stale_record_for_rows_that_it_lacks(root):
    write_record(root, "h100", H100, sizes=[1024])
    assert "has no row with" in expanded(root).problems[0].message
    write_record(root, "h100", H100, sizes=[1024], source_hash="old")
    assert "the fused version takes not yet measured" in words(rendered(root))


def test_new_code_may_ask_a_stale_record_for_text_that_it_lacks(root):
    add_to_chapter(root, 'n = measured("doubling", lambda r: r.text["new"])', "N @(n).")
    write_record(root, "h100", H100, source_hash="old")
    assert "N not yet measured" in words(rendered(root))


def test_a_cpus_times_are_not_set_beside_a_cards(root):
    path = write_record(root, "mine", "My CPU", fused=5e-6)
    edit(path, '"cuda"', '"cpu"')
    text = words(rendered(root, machine="mine"))
    assert "It ran other sizes" in text
    assert "On NVIDIA H100 80GB HBM3, the fused version takes 2 µs. " in text
    assert "3× (yours: 1.2×)" in text


def test_a_readers_edition(root):
    write_record(root, "mine", "My card", fused=5e-6)
    page = rendered(root, machine="mine")
    assert "takes 2 µs (yours: 5 µs)" in words(page)
    assert "doubles the speed (not so on mine)" in words(page)
    assert "3.35 TB/s (yours" not in words(page)
    assert "5 µs 1.2×" in " ".join(map(words, page.select("#table-times td")))
    assert "Measured on My card" in words(page.select_one("#figure-timings .credit"))
    mine, reference = (expanded(root, machine=m).figures for m in ("mine", None))
    assert mine["figures/sample/timings.svg"] != reference["figures/sample/timings.svg"]


def test_a_reader_without_the_record_sees_that_it_is_the_references(root):
    other = write_record(root, "mine", "My card", experiment="other")
    other.rename(other.with_name("other.json"))
    page = rendered(root, machine="mine")
    assert "mine has no records for this page" in words(page)
    assert len(page.select(".fallback")) == 3  # The figure, the table, the transcript.
    assert not page.select(".yours")


def test_a_smaller_card_leaves_gaps_rather_than_borrowing(root):
    write_record(root, "mine", "My card", sizes=[1024])
    cells = rendered(root, machine="mine").select("#table-times td")
    assert list(map(words, cells))[3:] == ["4,096", "–", "–"]


@pytest.mark.parametrize(
    ("device", "hardware", "expected"),
    [
        ("My card", None, "Peak: 989 TFLOP/s."),
        ("NVIDIA GeForce RTX 4090", None, "Peak: 989 TFLOP/s (yours: 165 TFLOP/s)."),
        (H200, None, "Peak: 989 TFLOP/s."),
        ("My card", {"key": "l4"}, "Peak: 989 TFLOP/s (yours: 121 TFLOP/s)."),
    ],
)
def test_a_card_gets_its_own_peak_or_none(root, device, hardware, expected):
    add_to_chapter(
        root, 'peak = data_sheet("doubling", "{format}_flops")', "Peak: @(peak)."
    )
    path = write_record(root, "mine", device)
    record = json.loads(path.read_text())
    record["machine"] |= {"hardware": hardware} if hardware else {}
    path.write_text(json.dumps(record))
    page = rendered(root, machine="mine")
    assert expected in words(page)


def test_a_figure_from_the_cards_data_sheet_is_not_called_measured(root):
    add_to_chapter(root, 'rate = data_sheet("doubling", "memory_bandwidth")', "")
    edit(root / "figures_src/sample/figures.py", "values.bandwidth", "values.rate")
    credit = words(rendered(root).select_one("#figure-passes .credit"))
    assert credit.startswith("Uses numbers cited from")


@pytest.mark.parametrize("page_id", ["sample", "measurements", "scoreboard"])
def test_text_from_a_record_stays_text(root, page_id):
    add_to_chapter(root, "", "So $x = @(card)$.")
    write_record(
        root,
        "h100",
        HOSTILE,
        text={"log": HOSTILE + "\ue0000\ue003"},
        software={HOSTILE: HOSTILE},
    )
    page = rendered(root, page_id)
    assert not page.select('script, a[href="e"]')
    notes = " ".join(a["data-note"] for a in page.select("[data-note]"))
    assert HOSTILE in page.get_text() + notes
    if page_id == "sample":
        assert f"{HOSTILE}\ufffd0\ufffd" in page.select(".highlight")[-3].get_text()


def test_a_cached_figure_follows_its_code_the_data_and_the_records(root):
    def drawn():
        return tuple(expanded(root).figures.values())

    seen = [drawn()]
    for change in (
        lambda: edit(root / "figures_src/sample/figures.py", "Elements", "Size"),
        lambda: edit(
            root / VALUES, '"memory_bandwidth")', '"memory_bandwidth", digits=2)'
        ),
        lambda: edit(root / "data/accelerators.toml", "= 3.35e12", "= 3.75e12"),
        lambda: write_record(root, "h100", H100, fused=1e-6),
    ):
        change()
        assert drawn() not in seen
        seen.append(drawn())
    for cached in root.glob(".cache/**/*.json"):
        cached.write_text("{")
    assert drawn() == seen[-1], "a damaged cache is redrawn, to the same bytes"


def test_the_scoreboard_takes_full_records_only(root):
    write_record(root, "h200", H200, fused=1.5e-6)
    write_record(root, "hurried", "My card", quick=True)
    assert json.loads(press(root, "scoreboard", "--json").stdout) == [
        {
            "name": "softmax",
            "machine": name,
            "ratio": pytest.approx(ratio),
            "target": 0.95,
        }
        for name, ratio in (("h100", 3), ("h200", 4))
    ]
    assert "3×" in words(rendered(root, "scoreboard"))


def test_compare_pairs_the_rows_that_did_the_same_work(root):
    write_record(root, "mine", "[bold]My card", fused=5e-6, sizes=[4096])
    printed = " ".join(press(root, "compare", "h100", "mine").stdout.split())
    assert "[bold]My card" in printed
    assert "size=4096 contender=fused seconds 2 µs 5 µs 2.5×" in printed
    assert "size=1024" not in printed
    assert "smaller work" not in printed

    record = write_record(root, "laptop", "A CPU")
    record.write_text(record.read_text().replace('"cuda"', '"cpu"'))
    assert "smaller work" in press(root, "compare", "h100", "laptop").stdout


def test_a_page_may_keep_the_note_on_its_machines_for_last(root):
    text = "# Home\n\nIt took @(sample.fused_time).\n"
    for front_matter, place in (("", 1), ("---\nedition_note: last\n---\n\n", 2)):
        (root / "docs/index.md").write_text(front_matter + text, encoding="utf-8")
        blocks = rendered(root, "home").find_all(recursive=False)
        assert words(blocks[place]).startswith("Measured on")


def test_a_value_or_a_claim_may_be_of_one_card(root):
    write_record(root, "h200", H200, fused=1e-6)
    definitions = 'its = (2 * gain).on("h200")\nlarge = (gain > 5).on("h200")'
    add_to_chapter(root, definitions, "It gives @(its)@(claim large).")
    assert expanded(root).problems == []
    pinned = rendered(root).find(string="12").parent
    assert H200 in pinned.find_next(class_="claim")["data-note"]
    assert H100 not in pinned.find_next(class_="claim")["data-note"]

    edit(root / VALUES, '(gain > 5).on("h200")', '(gain > 5).on("h100")')
    assert "The claim large" in str(*expanded(root).problems)
