import os
from types import SimpleNamespace

import pytest
import torch

from figures_src.memory_hierarchy import _loads, energy_costs, host_rungs
from figures_src.memory_hierarchy._ladder_values import _crossing_share, _later_laps
from figures_src.memory_hierarchy._tile_values import read_by_tiles
from kernels.cuda.reread import CHUNK_BYTES
from machine_room.errors import BookError
from machine_room.experiment import Bench, Skipped


def bench():
    return Bench("cpu", torch.float32, 2**20, 2**30, dry_run=True)


@pytest.mark.parametrize(
    ("sms", "l2_mib"), [(40, 4), (28, 3), (128, 72), (132, 50), (132, 60)]
)
def test_arrays_fit_l2_or_far_outgrow_it_on_each_card(monkeypatch, sms, l2_mib):
    monkeypatch.setattr(_loads, "sm_count", lambda device: sms)
    monkeypatch.setattr(_loads, "Reread", lambda path, chunks, *_: chunks)
    chunks = _loads.memory_loads("cuda", l2_mib * 2**20)
    assert chunks["L2"] * CHUNK_BYTES < 0.7 * l2_mib * 2**20
    assert 20 * l2_mib * 2**20 < chunks["memory"] * CHUNK_BYTES < 2**32
    assert chunks["L2"] % (4 * sms) == chunks["memory"] % (4 * sms) == 0


def test_reads_that_reach_no_device_are_not_called_a_disk(monkeypatch):
    monkeypatch.setattr(host_rungs, "bytes_fetched", lambda: 0)
    notes = bench()
    with pytest.raises(OSError):
        host_rungs._disk(notes)
    assert not notes.rows


def test_a_read_of_the_wrong_bytes_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(host_rungs, "bytes_fetched", lambda: 0)
    (tmp_path / "file").write_bytes(bytes(4096))
    with pytest.raises(BookError, match="what was written"):
        host_rungs._time_reads(
            bench(), tmp_path / "file", os.urandom(4096), 4096, [0], direct=False
        )


def test_a_card_with_no_energy_counter_is_skipped(monkeypatch):
    def refuse():
        nvml = energy_costs.pynvml
        raise nvml.NVMLError(nvml.NVML_ERROR_NOT_SUPPORTED)

    monkeypatch.setattr(energy_costs.sensors, "open_card", refuse)
    with pytest.raises(Skipped, match="energy"):
        energy_costs._open_meter(bench())


def test_a_wrong_product_is_not_metered():
    a = torch.randn(8, 8, generator=torch.Generator().manual_seed(0))
    with pytest.raises(BookError, match="wrong"):
        energy_costs._product("short", lambda a, b: a[:, 1:] @ b[1:], a, a)


def test_the_cold_first_lap_is_left_out_of_a_share():
    # Four laps. Every stop misses on the first, and a quarter do on each of the rest.
    rows = [
        {"size": 128 * 100, "global_loads": 400, "memory_bytes": 64 * 100},
        {"size": 128 * 800, "global_loads": 3200, "memory_bytes": 64 * (800 + 600)},
    ]
    record = SimpleNamespace(select=lambda **_: rows)
    assert _later_laps(record, "memory_bytes", 64) == pytest.approx(0.25)


def test_stray_crossings_in_the_small_ring_are_not_scaled_up():
    # Half of the large ring's loads cross, for two sectors each.
    rows = [
        {"size": 128 * 100, "global_loads": 400, "crossing_sectors": 100 + 50},
        {"size": 128 * 800, "global_loads": 3200, "crossing_sectors": 2 * 1600},
    ]
    assert _crossing_share(SimpleNamespace(select=lambda **_: rows)) == 0.5


@pytest.mark.parametrize("width", [1, 8, 32])
def test_tiles_read_what_the_boxed_rule_says(width):
    assert read_by_tiles(256, width) == 2 * 256**3 * 4 / width
