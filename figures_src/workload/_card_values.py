"""The running example's card, and the card that was measured."""

from machine_room.values import Table, cited, data_sheet, measured
from snippets import facts

_h100 = facts.accelerator("h100_sxm")
h100_peak = cited(_h100, "bf16_flops")
h100_bandwidth = cited(_h100, "memory_bandwidth")
h100_capacity = cited(_h100, "memory_bytes", unit="B")
h100_general_peak = cited(_h100, "fp32_flops")
h100_flops_per_byte = (h100_peak / h100_bandwidth).shown_as("")

card = measured("model_passes", lambda record: record.short_device)
peak = data_sheet("model_passes", "{format}_flops")
bandwidth = data_sheet("model_passes", "memory_bandwidth")

cards = Table(
    ["Card", "Capacity", "Bandwidth", "Peak"],
    [
        [
            entry.name.removeprefix("NVIDIA ").removeprefix("GeForce "),
            cited(entry, "memory_bytes", unit="B"),
            cited(entry, "memory_bandwidth"),
            cited(entry, "bf16_flops"),
        ]
        for entry in map(
            facts.accelerator, ("h100_sxm", "h200_sxm", "rtx_4090", "rtx_3060")
        )
    ],
)
