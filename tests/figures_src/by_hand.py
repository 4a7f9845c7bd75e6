"""Every varied problem, worked from its question alone, with none of the book's code.

Where a key's words say which limit binds, only that limit is worked out here, so a
seed for which the words are false gives another answer. `only_if` states the rest.
"""

from fractions import Fraction
from math import ceil, comb, exp, floor, frexp, gcd, log, log2, pi, sqrt

BY_HAND = {}


def only_if(words_hold, answer):
    assert words_hold
    return answer


def chapter(page, **problems):
    BY_HAND.update({f"{page}.{name}": solve for name, solve in problems.items()})


def rounded(number, mantissa_bits):
    gap = 2.0 ** (frexp(number)[1] - 1 - mantissa_bits)
    return round(number / gap) * gap


def product_bytes(m, k, n):
    return 2 * (m * k + k * n + m * n)


def product_floor(m, k, n, peak, bandwidth):
    return max(2 * m * k * n / peak, product_bytes(m, k, n) / bandwidth)


def ring_share(ranks):
    return 2 * (ranks - 1) / ranks


def filled(size, tile):
    return size / (tile * ceil(size / tile))


def thin(p):
    times = {
        "Arithmetic": 2 * p.tokens * p.inputs * p.outputs / p.peak,
        "Memory": product_bytes(p.tokens, p.inputs, p.outputs) / p.bandwidth,
        "The launch": p.launch,
    }
    *_, second, first = sorted(times, key=times.get)
    return only_if(times[first] > 1.25 * times[second], first)


def narrowest(p):
    formats = {
        "fp8 E4M3": (2**-6, 448, 2**-4),
        "fp16": (2**-14, 65_504, 2**-11),
        "bf16": (1e-38, 3e38, 2**-8),
        "fp32": (1e-38, 3e38, 2**-24),
    }
    will_do = [
        name
        for name, (least, most, error) in formats.items()
        if least <= p.least and p.most <= most and error <= p.error
    ]
    # Two formats of one width must not both be right.
    return only_if(will_do[:2] != ["fp16", "bf16"], will_do[0])


def bits_for(span, error):
    return ceil(log2(span / error / sqrt(12) + 1))


def faster(p):
    activations = 4 * p.tokens * p.width
    compute = 2 * p.tokens * p.width**2 / p.peak
    wide = (2 * p.width**2 + activations) / p.bandwidth
    narrow = (p.bits / 8 * p.width**2 + activations) / p.bandwidth
    return only_if(narrow < compute < wide, wide / compute)


def shards(p):
    each = 16, 4 + 12 / p.ranks, 2 + 14 / p.ranks, 16 / p.ranks
    fits = [f"Stage {n}" for n, size in enumerate(each) if size * p.parameters < p.room]
    return fits[0] if fits else "None of them"


def node(p):
    tokens = p.batch * p.length
    compute = 6 * 1.24e9 * tokens / 8 / p.speed
    data = 1.75 * 2 * 1.24e9 / p.rate
    tensor = 4 * 16 * 1.75 * 2 * tokens * 2048 / p.rate
    passing, stretch = 2 * 2 * tokens * 2048 / p.rate, 1 + 7 / p.batch
    steps = {  # With messages hidden where they can be, and with none hidden.
        "Data": (max(compute, data), compute + data),
        "Tensor": (compute + tensor, compute + tensor),
        "Pipeline": (compute * stretch, (compute + passing) * stretch),
    }
    best = min(steps, key=lambda cut: steps[cut][1])
    clear = all(steps[cut][0] > 1.15 * steps[best][1] for cut in steps if cut != best)
    moral = {
        "Data": data < compute,
        "Tensor": data > compute and p.rate > 100e9,
        "Pipeline": data > compute and p.rate < 100e9,
    }
    return only_if(clear and moral[best], f"{best} parallelism")


def cluster(p):
    compute = 6 * 70.6e9 * p.batch * p.length / (8 * p.nodes) / p.speed
    busy = compute + 4 * 80 * 1.75 * 2 * p.batch / p.nodes * p.length * 8192 / p.rate
    lap = (p.nodes - 1) / p.nodes * 2 * 70.6e9 / p.bit_rate
    fetching, room = 3 * p.batch / p.nodes * lap, p.capacity * 2 / 3
    passing = 2 * p.batch * p.length * 8192 * 2 / p.bit_rate
    piped = (busy + passing) * (1 + (p.nodes - 1) / p.batch)
    whole = 16 * 70.6e9 / 8
    assert whole / p.nodes < room and abs(whole / room - 1) > 0.15
    plain, sharded = max(busy, 2 * lap), max(busy, fetching)
    if whole < room and plain < piped:
        return only_if(1.15 * plain < piped, "Plain data parallelism")
    if sharded < piped:
        return only_if(fetching < busy < piped / 1.15, "ZeRO stage 3")
    rival = plain if whole < room else sharded
    return only_if(rival > 1.15 * piped and fetching > busy, "A pipeline")


def two_clocks(host, card):
    return 100 * max(host, card) + min(host, card)


def excess(p):
    product, norm = p.product - p.flops / p.peak, p.norm - p.moved / p.bandwidth
    return only_if(
        min(product, norm) > 0, "The product" if product > norm else "The norm"
    )


def by_hand(p):
    step = (p.high - p.low) / (2**p.bits - 1)
    levels = [p.low + code * step for code in range(2**p.bits)]
    return min(levels, key=lambda level: abs(level - p.weight))


def dropped(p):
    loads = [p.first, p.second] + 6 * [p.others]
    kept = sum(min(load, p.factor * sum(loads) / 8) for load in loads)
    return 1 - kept / sum(loads)


chapter(
    "calibration",
    update=lambda p: 2 / (3 * int(p.dtype[2:]) / 8),
    ridge=lambda p: 8 * p.peak / (p.wires * p.wire_rate),
    floor=lambda p: product_floor(p.tokens, p.inputs, p.outputs, p.peak, p.bandwidth),
    thin=thin,
    tile=lambda p: 1 / (1 / p.rows + 1 / p.columns + 1 / p.depth),
    fusion=lambda p: p.kernels / (p.kernels - p.share * (p.kernels - 1)),
    cache=lambda p: 4 * p.layers * p.heads * p.head_size * p.batch * p.context,
    decode=lambda p: p.bandwidth / (2 * p.parameters / p.batch + p.cache),
    stored=lambda p: rounded(p.number, 3),
    narrowest=narrowest,
    nudge=lambda p: only_if(rounded(p.weight + p.change, 7) == p.weight, p.weight),
    stall=lambda p: only_if(rounded(257 * p.term, 7) == 256 * p.term, 256 * p.term),
    grid=lambda p: p.span / (2**p.bits - 1) / sqrt(12),
    outlier=lambda p: only_if(
        bits_for(p.span, p.error) < bits_for(p.stretched, p.error),
        bits_for(p.stretched, p.error),
    ),
    erased=lambda p: only_if(
        round(p.ordinary * 127 / p.giant) == 1, p.giant / 254 / p.ordinary
    ),
    packed=lambda p: p.weights / p.group * ((p.group + 1) * p.bits + p.scale_bits) / 8,
    faster=faster,
    ring=lambda p: 2 * (p.ranks - 1) * (p.latency + 8 * p.size / p.ranks / p.bit_rate),
    small=lambda p: only_if(
        p.size / p.ranks / p.rate < 0.02 * p.latency,
        (p.ranks - 1)
        * (p.latency + p.size / p.ranks / p.rate)
        / (log2(p.ranks) * (p.latency + p.size / p.rate)),
    ),
    replicas=lambda p: ring_share(p.ranks) * 16 / p.bit_rate * p.speed / 6,
    shards=shards,
    tensor=lambda p: (
        8 * (p.ranks - 1) * 2 * p.width / p.rate * p.speed / (6 * p.weights)
    ),
    bubble=lambda p: ceil((p.stages - 1) * (1 / Fraction(str(p.idle)) - 1)),
    node=node,
    cluster=cluster,
)
chapter(
    "workload",
    weights=lambda p: (
        p.width
        * (p.layers * (2 * p.width + 256 * p.kv_heads + 3 * p.wide) + 2 * p.vocab)
    ),
    training=lambda p: 6 * p.parameters * p.tokens / p.cards / p.speed,
    prompt=lambda p: 2 * p.parameters * max(p.tokens / p.peak, 1 / p.bandwidth),
    conversations=lambda p: (
        (p.capacity - 2 * p.parameters) // (512 * p.layers * p.kv_heads * p.context)
    ),
)
chapter(
    "measuring",
    unwaited=lambda p: 2 * p.side**3 / p.seconds / p.peak,
    cached=lambda p: only_if(
        6 * p.elements / p.seconds > p.bandwidth, 6 * p.elements / p.bandwidth
    ),
    first_call=lambda p: 1 + (p.first / p.steady - 1) / p.calls,
    luck=lambda p: (
        sum(
            comb(p.rounds, n)
            for n in range(p.rounds + 1)
            if min(n, p.rounds - n) <= p.losses
        )
        / 2**p.rounds
    ),
)
chapter(
    "cpu",
    accumulators=lambda p: 2 * p.lanes * p.clock * min(2, p.chains / p.latency),
    branch=lambda p: (p.base + (0.5 - abs(p.taken - 0.5)) * p.penalty) / p.masked,
    tile=lambda p: 2 * p.rate * (1 / p.rows + 1 / p.columns),
    left_behind=lambda p: (1 - p.share) / (1 - p.share + p.share / p.gain),
)
chapter(
    "why-gpus",
    peak=lambda p: 2 * p.sms * p.lanes * p.clock,
    in_flight=lambda p: min(p.bandwidth, p.sms * p.threads * p.each / p.latency),
    offload=lambda p: (
        2
        * p.side**3
        / p.host
        / (p.fixed + 12 * p.side**2 / p.link + 2 * p.side**3 / p.card)
    ),
)
chapter(
    "execution-model",
    rare=lambda p: p.usual + p.extra - p.extra * (1 - p.chance) ** 32,
    resident=lambda p: (
        p.threads
        / 2048
        * min(
            2048 // p.threads, 65_536 // (p.threads * p.registers), 196_608 // p.shared
        )
    ),
    tail=lambda p: ceil(p.blocks / p.sms / p.each) * p.seconds,
    streams=lambda p: (
        max(p.inwards, p.work, p.outwards)
        + sum(sorted([p.inwards, p.work, p.outwards])[:2]) / p.pieces
    ),
)
chapter(
    "memory-wall",
    sweep=lambda p: p.wires * p.wire_rate / (16 * p.parameters),
    one_field=lambda p: p.records * min(4 * p.fields, 32) / p.bandwidth,
    largest_batch=lambda p: (p.capacity - 14 * p.parameters) // (p.token * p.length),
    upgrade=lambda p: 1 / (1 - p.share * (1 - p.old / p.new)),
)
chapter(
    "tensor-cores",
    peak=lambda p: 1024 * p.depth / p.cycles * p.sms * p.clock,
    padding=lambda p: filled(p.rows, p.side) * filled(p.columns, p.side),
    sparse=lambda p: (36 / 32 * p.width + 4 * p.tokens) * p.width / p.bandwidth,
)
chapter(
    "memory-hierarchy",
    gather=lambda p: only_if(
        p.size < p.fixed * p.rate,
        (p.fixed * p.rate + p.size) / (p.fixed * p.rate / p.tensors + p.size),
    ),
    column=lambda p: only_if(p.row % 2 == 0, gcd(p.row, 32)),
    traffic=lambda p: 4 * p.side**3 / p.tile / p.rate,
    joules=lambda p: 8 * p.bit / p.flop,
)
chapter(
    "roofline",
    ceiling=lambda p: min(p.peak, p.intensity * p.bandwidth),
    headroom=lambda p: p.seconds * p.bandwidth / p.moved,
    to_the_ridge=lambda p: ceil(
        round(1 / (p.bandwidth / p.peak - 1 / p.inputs - 1 / p.outputs), 6)
    ),
    next_card=lambda p: (
        product_floor(p.tokens, p.width, p.width, p.peak, p.bandwidth)
        / product_floor(p.tokens, p.width, p.width, p.new_peak, p.new_bandwidth)
    ),
)
chapter(
    "accelerators",
    cycles=lambda p: p.rows + 2 * p.depth + p.columns - 2,
    fill=lambda p: filled(p.inputs, p.side) * filled(p.outputs, p.side),
    starved=lambda p: 2 * p.rows * min(p.side * p.clock, p.bandwidth),
)
chapter(
    "edge",
    battery=lambda p: p.battery / (p.sleep + p.work * p.each * p.rate),
    code=lambda p: min(
        range(-128, 128), key=lambda q: abs(p.scale * (q - p.zero_point) - p.number)
    ),
    fallback=lambda p: (
        1 / (1 - p.share + p.share / p.gain + p.crossings * p.toll / p.seconds)
    ),
)
chapter(
    "interconnects",
    gather=lambda p: (p.ranks - 1) * (p.latency + 8 * p.shard / p.bit_rate),
    bus=lambda p: ring_share(p.ranks) * p.size / p.seconds / p.rate,
    bucket=lambda p: (
        (p.latency + p.size / p.ranks / p.rate)
        / (p.latency / p.tensors + p.size / p.ranks / p.rate)
    ),
    two_levels=lambda p: p.size * (1.75 / p.inside + ring_share(p.nodes) / p.bit_rate),
)
chapter(
    "quantisation",
    by_hand=by_hand,
    damage=lambda p: p.rise * ((2**p.bits - 1) / (2**p.fewer - 1)) ** 2,
    decoding=lambda p: (
        p.bandwidth / (p.weights * (p.bits / 8 + 2 / p.group) + 2 * p.wide)
    ),
    fading=lambda p: p.bits / 8 / p.bandwidth / (2 / p.peak),
)
chapter(
    "distributed",
    mfu=lambda p: 6 * p.parameters * p.tokens / (p.seconds * p.cards * p.peak),
    sharded=lambda p: (
        p.parameters
        * {1: 4 + 12 / p.ranks, 2: 2 + 14 / p.ranks, 3: 16 / p.ranks}[p.stage]
    ),
    overlap=lambda p: (
        p.parameters
        * (
            2 * p.tokens / p.speed
            + max(4 * p.tokens / p.speed, 16 * ring_share(p.ranks) / p.bit_rate)
        )
    ),
    interleave=lambda p: (
        (p.microbatches + p.stages - 1) / (p.microbatches + (p.stages - 1) / p.chunks)
    ),
)
chapter(
    "synthesis",
    budget=lambda p: (
        (p.weights + p.kernels * p.toll * p.bandwidth)
        / (p.weights / p.shrink + p.kernels * p.toll * p.bandwidth)
    ),
    convolution=lambda p: 1 / (1 / p.side**2 + 2 / (9 * p.channels)),
    chain=lambda p: (1 + 2 / p.width) * p.peak / p.bandwidth,
)
chapter(
    "cuda",
    sum_blocks=lambda p: -(-p.elements // (p.threads * p.each)),
    transpose=lambda p: (4 + 32) * p.rows * p.columns / p.rate,
    turns=lambda p: (
        p.peak / max(4 / p.rows + 4 / p.columns, 1 + 1 / p.rows + 1 / p.columns)
    ),
)
chapter(
    "triton-and-fusion",
    softmax=lambda p: (6 * p.columns + 4) * 2 * p.rows / p.bandwidth,
    masked=lambda p: 1 - p.columns / 2 ** ceil(log2(p.columns)),
    residual=lambda p: (4 * p.rows + 1) * 2 * p.columns / p.bandwidth,
)
chapter(
    "matmul",
    fed=lambda p: p.cache / (1 / p.rows + 1 / p.columns) / p.peak,
    last_wave=lambda p: filled(p.rows // 128 * (p.columns // 256), p.sms),
    epilogue=lambda p: 1 + 4 / p.bandwidth / (2 * p.depth / p.peak),
)
chapter(
    "flash-attention",
    scores=lambda p: 8 * p.heads * p.length**2 / p.bandwidth,
    causal=lambda p: comb(p.length // p.tile + 1, 2),
    band=lambda p: 512 * p.heads * p.window * (p.length - (p.window - 1) / 2) / p.speed,
)
chapter(
    "profiling",
    item=lambda p: 100 * (p.host + p.card) / two_clocks(p.host, p.card),
    wrong_clock=lambda p: (100 * p.card + p.host) / (100 * p.host + p.card / p.gain),
    excess=excess,
)
chapter(
    "inference",
    wait=lambda p: 2 * p.parameters * (p.prompt / p.peak + p.reply / p.bandwidth),
    knee=lambda p: p.parameters / (256 * p.layers * p.kv_heads * p.context),
    price=lambda p: p.rent / 0.0036 * (p.weights / p.batch + p.cache) / p.bandwidth,
)
chapter(
    "serving",
    seats=lambda p: p.batch / (p.few + (p.batch - p.few) * p.short / p.long),
    pages=lambda p: p.room // p.page // ceil(p.used / p.page),
    speculation=lambda p: (
        (1 - p.kept ** (p.guesses + 1)) / (1 - p.kept) / (p.guesses * p.draft + 1)
    ),
)
chapter(
    "mixture-of-experts",
    woken=lambda p: (
        p.size
        * p.count
        * (1 - (comb(p.count - 1, p.chosen) / comb(p.count, p.chosen)) ** p.batch)
    ),
    dropped=dropped,
    journey=lambda p: 4 / p.rate / (6 / p.speed),
)
chapter(
    "long-context",
    square=lambda p: 1 / (1 + p.parameters / (p.layers * p.width * (p.length + 1))),
    latent=lambda p: 2 * (p.rank + p.rotary) * p.layers * p.length,
    stretch=lambda p: p.kv_heads / p.heads * 8 * p.speed / p.bit_rate,
)
chapter(
    "lithography",
    pitch=lambda p: 2 * p.k1 * p.wavelength / p.aperture,
    photons=lambda p: sqrt(
        1.47e-17 / (p.dose * 1e-3 * (100 * p.side) ** 2 * p.absorbed)
    ),
    throughput=lambda p: 3600 / (p.overhead + p.dose * 1e-3 * pi * 15**2 / p.watts),
)
chapter(
    "packaging",
    good_die=lambda p: p.wafer / p.dies * exp(p.density * p.area * 1e4),
    package=lambda p: (
        (p.carrier + p.chiplets * p.each) / (p.sound * p.bond) ** p.chiplets
    ),
    tower=lambda p: (p.bond * p.dies / (1 - p.caught * (1 - p.dies))) ** p.layers,
)
chapter(
    "custom-silicon",
    depth=lambda p: 1 / (2 * p.parameters / p.group / p.bandwidth + p.layers * p.toll),
    delivered=lambda p: 1e18 / (p.peak * p.used) / 3600 / p.busy * p.rent,
    repay=lambda p: p.design / (p.speed * p.buy - p.make - (1 - p.speed) * p.run),
)
chapter(
    "fabrics",
    optics=lambda p: 16 * p.cards * p.rate * p.bit,
    tree=lambda p: p.radix**p.tiers // 2 ** (p.tiers - 1),
    sites=lambda p: 1 / (1 + 8 * p.size / p.bit_rate / (p.every * p.step)),
)
chapter(
    "power",
    building=lambda p: p.cards * floor(p.site / p.pue / (1 + p.shared) / p.rack + 1e-9),
    coolant=lambda p: 60 * p.rack / (4180 * p.rise),
    checkpoint=lambda p: sqrt(7200 * p.save * p.life / p.cards),
)
chapter(
    "limits",
    runway=lambda p: (
        p.doubling * log2(p.energy / (p.bits * 1.38e-23 * p.kelvin * log(2)))
    ),
    cold=lambda p: p.watts + p.watts * (300 / p.kelvin - 1) / p.share,
)
chapter(
    "build-your-own",
    wall=lambda p: ((96 * p.amps - p.other) * p.efficiency - p.host) / p.cards,
    rent_or_buy=lambda p: (
        p.price / (p.rent - p.watts / 1000 * p.tariff) / (p.years * 8766)
    ),
    accumulator=lambda p: 2 * p.bits + floor(log2(p.terms)),
)
chapter(
    "training",
    expected=lambda p: 1 / (1 / p.share + p.peak / p.bandwidth * p.moved / p.flops),
    budget=lambda p: sqrt(p.cards * p.speed * p.days * 720),
    longer=lambda p: 2100 * p.tokens**-0.37 * (1 - p.more**-0.37),
)
