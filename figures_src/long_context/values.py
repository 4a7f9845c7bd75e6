"""The chapter's numbers and claims. Those of the measurements come from two modules."""

from dataclasses import replace

from figures_src.long_context import _speed_values
from figures_src.long_context._quality_values import *  # noqa: F403
from figures_src.long_context._readings import LLAMA, hands_short_of_a_turn
from figures_src.long_context._speed_values import *  # noqa: F403
from machine_room.values import Table, Value, cited, derived, given
from snippets import facts
from snippets.cost import long_context as costs
from snippets.cost.roofline import Roofs
from snippets.cost.serving import Attention, ServedModel
from snippets.cost.work import Cost
from snippets.planner.cluster import USABLE_SHARE
from snippets.transformer.shape import Shape

_LONG, _MILLION = 131_072, 1_048_576
_h100, _rtx = facts.accelerator("h100_sxm"), facts.accelerator("rtx_4090")
_deepseek, _mistral = facts.model("deepseek_v3"), facts.model("mistral_7b")
_MODEL, _H100 = ServedModel.of(LLAMA), Roofs.from_accelerator(_h100)
_ROOM = USABLE_SHARE * _h100["memory_bytes"]
(_FULL,) = _MODEL.attention

# Three barriers


def _prefill(model: ServedModel, tokens: int) -> Value:
    return derived(ServedModel.prefill_seconds, model, _H100, 1, tokens, unit="s")


def _attention_share(tokens: int) -> Value:
    whole = derived(ServedModel.prefill, _MODEL, 1, tokens)
    attending = derived(Attention.flops, _FULL, tokens, tokens)
    return (attending / derived(getattr, whole, "flops")).shown_as("%", 2)


def _cache(model: ServedModel, tokens: int = _LONG) -> Value:
    return derived(ServedModel.kv_bytes, model, 1, tokens, unit="B")


def _users(model: ServedModel, tokens: int = _LONG) -> Value:
    return derived(ServedModel.max_batch, model, _ROOM, tokens)


barriers = Table(
    ["Tokens", "Prefill", "Attention's share", "Cache", "Users that fit"],
    [
        [
            given(n),
            _prefill(_MODEL, n),
            _attention_share(n),
            _cache(_MODEL, n),
            _users(_MODEL, n),
        ]
        for n in (2048, 16_384, _LONG, _MILLION)
    ],
)
long_cache, long_users = _cache(_MODEL), _users(_MODEL)
long_prefill = _prefill(_MODEL, _LONG)
weights = derived(getattr, _MODEL, "weight_bytes", unit="B")
cache_outweighs_the_model = long_cache > weights
even_flops = derived(lambda: round(2 * _MODEL.block_flops / _FULL.flops_per_pair, -3))
even_bytes = derived(ServedModel.cache_crossover, _MODEL, 1, digits=3)
layer_weights = derived(lambda: _MODEL.block_flops / 2, unit="count", digits=3)
step_weights = (derived(ServedModel.weight_bytes_read, _MODEL) / 2).shown_as("count", 3)
rtx_tokens = (
    (USABLE_SHARE * cited(_rtx, "memory_bytes") - weights) / _cache(_MODEL, 1)
).shown_as("", 2)

# Position
_rope, _ruler = facts.published("llama3_rope"), facts.published("ruler_llama3_1_8b")
llama_theta, llama_first = cited(_rope, "theta"), cited(_rope, "first_context")
llama_factor = cited(_rope, "factor")
llama_kept = cited(_rope, "kept_above_turns")
slow_hands = derived(hands_short_of_a_turn, 32, 10_000, 256)
llama_slow_hands = derived(
    hands_short_of_a_turn, LLAMA.head_dim, llama_theta, llama_first
)
ruler_short = cited(_ruler, "score_at_4k", unit="%", digits=3)
ruler_long = cited(_ruler, "score_at_128k", unit="%", digits=3)

# Windows and states
mistral_window = cited(_mistral, "sliding_window")
mistral_reach = cited(_mistral, "layers") * (mistral_window - 1)
narrow_reach = derived(max, derived(costs.lags_reached, [(64, 1)] * 4))
_WINDOWED = replace(_FULL, window=_mistral["sliding_window"])
window_cache = _cache(replace(_MODEL, attention=(_WINDOWED,)))
state_bytes = (given(LLAMA.heads) * LLAMA.head_dim**2 * 4).shown_as("B", 2)
state_in_tokens = derived(round, state_bytes * LLAMA.layers / _cache(_MODEL, 1))

# Caches
_RANK, _ROPE_DIM = _deepseek["kv_lora_rank"], _deepseek["qk_rope_head_dim"]
rank, rope_dim = cited(_deepseek, "kv_lora_rank"), cited(_deepseek, "qk_rope_head_dim")
_LATENT = costs.latent_token(LLAMA.heads, _RANK, _ROPE_DIM)
_TOKENS = {
    "Multi-head": costs.grouped_token(LLAMA.heads, LLAMA.heads, LLAMA.head_dim),
    "Grouped": costs.grouped_token(LLAMA.heads, LLAMA.kv_heads, LLAMA.head_dim),
    "Multi-query": costs.grouped_token(LLAMA.heads, 1, LLAMA.head_dim),
    "Latent": _LATENT,
}


def _llama_with(token: Cost) -> ServedModel:
    layers = LLAMA.layers * token
    return replace(_MODEL, attention=(Attention(layers.bytes_moved, layers.flops),))


designs = Table(
    ["Attention", "Numbers a token", "Cache", "Users that fit", "Intensity"],
    [
        [
            name,
            derived(round, token.bytes_moved / 2),
            _cache(_llama_with(token)),
            _users(_llama_with(token)),
            derived(round, token.intensity),
        ]
        for name, token in _TOKENS.items()
    ],
)
_wide = derived(costs.latent_token, cited(_deepseek, "heads"), rank, rope_dim)
wide_intensity = derived(getattr, _wide, "intensity", unit="FLOP/B", digits=3)
wide_is_past_the_h200s_ridge = wide_intensity > _speed_values.h200_ridge
h100_ridge = (cited(_h100, "bf16_flops") / cited(_h100, "memory_bandwidth")).shown_as(
    "FLOP/B", 3
)
wide_is_short_of_the_h100s_ridge = (wide_intensity < h100_ridge) & (
    wide_intensity > 0.75 * h100_ridge
)
tuned_speed = cited(facts.published("flash_mla"), "compute_bound_flops", unit="FLOP/s")
tuned_time = (_speed_values.wide_flops / tuned_speed).shown_as("s", 2)
expanding = (2 * rank * LLAMA.heads * 2 * LLAMA.head_dim).shown_as("FLOP", 2)
absorbing = derived(getattr, _LATENT, "flops", unit="FLOP", digits=2)
weights_time = (
    derived(ServedModel.weight_bytes_read, _MODEL) / _speed_values.grouped_rate
).shown_as("s", 2)

# The ring


def _stretch(link: str) -> Value:
    rates = cited(_h100, "bf16_flops"), cited(facts.link(link), "bandwidth")
    return derived(costs.ring_stretch, LLAMA, *rates, digits=2)


nvlink_stretch, network_stretch = _stretch("nvlink4"), _stretch("infiniband_ndr")
million_cache = _cache(_MODEL, _MILLION)
million_prefill = _prefill(_MODEL, _MILLION)
million_on_eight = (million_prefill / 8).shown_as("s", 2)
long_on_one = long_prefill.shown_as("s", 2)

# Exercises
_BIG = ServedModel.of(Shape.from_model(facts.model("llama3_1_70b")))
big_token, big_cache = _cache(_BIG, 1).shown_as("iB"), _cache(_BIG)
big_weights = derived(getattr, _BIG, "weight_bytes", unit="B")
big_users = derived(ServedModel.max_batch, _BIG, 8 * _ROOM, _LONG)
big_wrong = (8 * big_cache).shown_as("B")
usable = given(USABLE_SHARE, "%")
h100_memory = cited(_h100, "memory_bytes").shown_as("B", 3)

longer_slow_hands = derived(hands_short_of_a_turn, LLAMA.head_dim, llama_theta, _LONG)


def _share_of(kind: Attention, share: float) -> Attention:
    sizes = share * kind.bytes_per_token, share * kind.flops_per_pair
    return Attention(*sizes, kind.window)


_MIXED = replace(_MODEL, attention=(_share_of(_FULL, 0.25), _share_of(_WINDOWED, 0.75)))
mixed_cache, mixed_users = _cache(_MIXED), _users(_MIXED)
mixed_prefill = _prefill(_MIXED, _LONG)
mixed_gain = (long_prefill / mixed_prefill).shown_as("×", 2)

grouped_on_eight = derived(
    round, _TOKENS["Grouped"].bytes_moved / 8, unit="B", digits=3
)
latent_on_eight = derived(round, _LATENT.bytes_moved, unit="B", digits=3)
splitting_reverses_them = grouped_on_eight < latent_on_eight

_last = derived(costs.window_pairs, _LONG) - derived(costs.window_pairs, _LONG * 7 // 8)
zigzag_gain = (8 * _last / derived(costs.window_pairs, _LONG)).shown_as("×", 4)
