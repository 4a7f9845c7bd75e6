import json

import pytest

from machine_room._book import Book
from machine_room._shelf import Shelf
from machine_room.errors import BookError, NotMeasured
from machine_room.records import load_record
from tests.machine_room.sample import H100, H200, REPOSITORY, write_record

COMMITTED = sorted(REPOSITORY.glob("results/*/*.json"))


@pytest.mark.parametrize("path", COMMITTED, ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_a_committed_record_opens_whole_and_names_nobody(path):
    text = path.read_text(encoding="utf-8")
    assert json.loads(load_record(path)._to_json()) == json.loads(text)
    for private in (
        "/home/",
        "/root/",
        "/tmp/",
        "/opt/",
        "/Users/",
        "GPU-",
        "hostname",
    ):
        assert private not in text


def test_ratios_are_paired_by_round_and_taken_against_the_fastest_rival(root):
    def row(race, name, rounds):
        middle = sorted(rounds)[1]
        return {"race": race, "contender": name, "seconds": middle} | {
            "round_seconds": rounds
        }

    rows = [
        *(row(0, "ours", [1, 2, 4]), row(0, "a", [3, 2, 8]), row(0, "b", [9, 9, 9])),
        *(row(1, "ours", [1, 1, 1]), row(1, "a", [9, 9, 9]), row(1, "b", [8, 8, 8])),
    ]
    record = load_record(write_record(root, "h100", H100, rows=rows))
    assert record.speed_up("ours", "a", race=0) == pytest.approx(2)  # Unpaired: 1.5.
    assert record.speed_up("ours", ("a", "b")) == pytest.approx((2 * 8) ** 0.5)


def test_a_query_says_what_it_could_not_find(root):
    record = load_record(root / "results/h100/doubling.json")
    with pytest.raises(NotMeasured, match="h100/doubling has no row with size=7"):
        record.select(size=7)
    with pytest.raises(NotMeasured, match="Did you mean 'size'"):
        record.select(sise=7)
    with pytest.raises(BookError, match="has 2 rows"):
        record.one(size=4096)


def test_a_record_cut_anywhere_is_refused_by_name(root):
    path = root / "results/h100/doubling.json"
    whole = path.read_bytes()
    for length in range(0, len(whole), 37):
        path.write_bytes(whole[:length])
        with pytest.raises(BookError, match=r"doubling\.json:\d+: this record is cut"):
            load_record(path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 2}, "has format 2.*Upgrade"),
        ({"format": "1"}, "no format number"),
        ({"rows": None}, "rows is missing"),
        ({"rows": [3]}, "row 1 is not"),
        ({"rows": [{"seconds": "soon"}]}, "row 1 has seconds = 'soon'"),
        ({"rows": [{"seconds": float("nan")}]}, "row 1 has seconds = nan"),
        ({"rows": [{"colour": 1}]}, "column 'colour' with no unit"),
        ({"measured_at": "today"}, "not a date"),
        ({"text": {"log": 1}}, "other than text"),
    ],
)
def test_a_damaged_record_is_refused_with_the_cause(root, changes, cause):
    with pytest.raises(BookError, match=cause):
        load_record(write_record(root, "h100", H100, **changes))


def test_a_record_saved_on_windows_opens(root):
    path = root / "results/h100/doubling.json"
    before = load_record(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_record(path) == before


@pytest.mark.parametrize(("quick", "winner"), [(False, H200), (True, H100)])
def test_a_readers_record_lies_on_top_unless_it_is_quick(root, tmp_path, quick, winner):
    theirs = tmp_path / "theirs/h100/doubling.json"
    theirs.parent.mkdir(parents=True)
    write_record(root, "other", H200, quick=quick).rename(theirs)
    shelf = Shelf(Book.find(tmp_path / "theirs", start=root))
    assert shelf.records("h100")["doubling"].device == winner


@pytest.mark.parametrize(
    ("device", "short"),
    [
        ("NVIDIA H100 80GB HBM3", "H100"),
        ("NVIDIA GeForce RTX 4090", "GeForce RTX 4090"),
        ("AMD EPYC", "AMD EPYC"),
    ],
)
def test_a_device_has_a_name_short_enough_for_a_sentence(root, device, short):
    assert load_record(write_record(root, "mine", device)).short_device == short
