"""Times the products that models run, beside the best of PyTorch's ways to do each.

Every side is a CUDA graph in which an empty kernel follows each product, and calls rotate through
copies of the operands that L2 cannot hold. Sides take turns, and each result is checked.
"""

import argparse
import fnmatch
import functools
import math
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import mm67
import torch
import triton
import triton.language as tl

DEVICE = torch.device("cuda")
# L2 keeps prefetched lines while streamed ones pass through, so a few times its size is too little.
ROTATED_BYTES = 2e9
GRAPH_US = 1000

# ---- What is timed ----


@dataclass(frozen=True)
class Layer:
    name: str
    n: int
    k: int
    experts: int = 0


DENSE = (
    Layer("Llama 3 up", 28672, 4096),
    Layer("Llama 3 down", 4096, 14336),
    Layer("Llama 3 qkv", 6144, 4096),
    Layer("DeepSeek up", 4096, 7168),
    Layer("DeepSeek down", 7168, 2048),
    Layer("DeepSeek qkv", 2112, 7168),
)
GATED = (DENSE[0], Layer("Qwen3 up", 1536, 2048), Layer("gpt-oss up", 5760, 2880))
# DeepSeek's 256 experts are spread over eight GPUs.
EXPERTS_UP = (
    Layer("Qwen3 up", 1536, 2048, 128),
    Layer("DeepSeek up", 4096, 7168, 32),
    Layer("gpt-oss up", 5760, 2880, 128),
)
EXPERTS = (
    *EXPERTS_UP,
    Layer("Qwen3 down", 2048, 768, 128),
    Layer("DeepSeek down", 7168, 2048, 32),
    Layer("Mixtral down", 4096, 14336, 8),
)


@dataclass(frozen=True)
class Row:
    format: str  # of the weights
    layers: tuple[Layer, ...]
    sizes: tuple[int, ...]  # m, or an expert's mean share of it
    gated: bool = False


ROWS = {
    "fp8-prefill": Row("fp8", DENSE, (4096,)),
    "fp8-decode": Row("fp8", DENSE, (16, 64, 128)),
    "gated-prefill": Row("bf16", GATED, (1024, 4096), gated=True),
    "gated-decode": Row("bf16", GATED, (1, 64), gated=True),
    "grouped-prefill": Row("bf16", EXPERTS, (256,)),
    "grouped-decode": Row("bf16", EXPERTS, (1, 8)),
    "u4-decode": Row("u4", DENSE, (1, 8, 16, 32, 64)),
    "u4-prefill": Row("u4", DENSE, (2048,)),
    "mxfp4-decode": Row("mxfp4", DENSE, (1, 16, 64)),
    "mxfp4-prefill": Row("mxfp4", DENSE, (2048,)),
    "grouped-fp8-prefill": Row("fp8", EXPERTS, (256,)),
    "grouped-fp8-decode": Row("fp8", EXPERTS, (1, 8)),
    "grouped-u4-prefill": Row("u4", EXPERTS, (256,)),
    "grouped-u4-decode": Row("u4", EXPERTS, (1, 8)),
    "grouped-mxfp4-decode": Row("mxfp4", EXPERTS_UP, (1, 8), gated=True),
    "grouped-gated-prefill": Row("bf16", EXPERTS_UP, (256,), gated=True),
    "grouped-gated-decode": Row("bf16", EXPERTS_UP, (1, 8), gated=True),
}


def total_rows(layer: Layer, size: int) -> int:
    """In a prefill, fewer experts have more rows each: 256 for 128 experts, and 1024 for 8."""
    if not layer.experts:
        return size
    return round(layer.experts * size * (math.sqrt(128 / layer.experts) if size > 64 else 1))


def draw(row: Row, rng: random.Random) -> tuple[Layer, list[int]]:
    def between(low: float, high: float, step: int) -> int:
        return max(1, round(low * (high / low) ** rng.random() / step)) * step

    low, high = row.sizes[0], row.sizes[-1]
    if row.layers[0].experts:
        experts = rng.choice((8, 16, 32, 64, 128, 160))
        side = math.sqrt(1e9 / experts)
        layer = Layer("drawn", between(768, side, 256), between(512, side, 128), experts)
        size = between(low, high, 1) if low < high else between(low / 2, low * 2, 1)
    else:
        k = between(1024, 4096 if row.gated else 16384, 512)
        layer = Layer("drawn", between(1024, 32768, 256), k)
        size = between(low, high, 4 if row.format == "fp8" else 1)  # as its peer demands
    return layer, [total_rows(layer, size)]


def route(m: int, experts: int, rng: random.Random) -> list[int]:
    """The groups' ends, where some experts are several times as popular as others."""
    counts = [0] * experts
    popularity = [rng.lognormvariate(0, 0.7) for _ in counts]
    for expert in rng.choices(range(experts), popularity, k=m):
        counts[expert] += 1
    return [sum(counts[: expert + 1]) for expert in range(experts)]


# ---- Operands ----


def random_scales(*shape: int) -> Any:
    """Of three bits, so that BF16 holds every scaled value and the reference has no error."""
    return torch.randint(4, 8, shape) * torch.exp2(torch.randint(-5, -2, shape))


def spread(scales: Any, *block_and_extent: tuple[int, int]) -> Any:
    """A scale for each element, from one for each block of the last axes."""
    scales = scales.bfloat16()
    for axis, (block, extent) in enumerate(block_and_extent, -len(block_and_extent)):
        scales = scales.repeat_interleave(block, axis).narrow(axis, 0, extent)
    return scales


def copies_of(x: Any, count: int) -> list[Any]:
    return [x, *(x.clone() for _ in range(count - 1))]


def copies_needed(size: float) -> int:
    return min(math.ceil(ROTATED_BYTES / size), 128)


class Weights:
    """One layer's, n x k as checkpoints keep them: `plain` in BF16, and `ours` in the format."""

    def __init__(self, layer: Layer, format: str) -> None:
        self.layer, self.format = layer, format
        self.batch = (layer.experts,) if layer.experts else ()
        self.shape = (*self.batch, layer.n, layer.k)
        self.bytes = math.prod(self.shape) * {"bf16": 2, "fp8": 1}.get(format, 0.5)
        self.copies = copies_needed(self.bytes)
        self.scales: Any = None
        plain = getattr(self, f"make_{format}")()
        self.plain = [w.mT for w in copies_of(plain, copies_needed(plain.nbytes))]
        if format == "bf16":
            self.ours: list[Any] = self.plain

    def make_bf16(self) -> Any:
        return torch.empty(self.shape, dtype=torch.bfloat16).normal_(std=self.layer.k**-0.5)

    def make_fp8(self) -> Any:
        n, k = self.layer.n, self.layer.k
        w = torch.randn(self.shape, dtype=torch.bfloat16).to(torch.float8_e4m3fn)
        scales = random_scales(*self.batch, math.ceil(n / 128), math.ceil(k / 128))
        self.ours, self.scales = [x.mT for x in copies_of(w, self.copies)], scales.mT
        return w.bfloat16().mul_(spread(scales, (128, n), (128, k)))

    def make_u4(self) -> Any:
        self.group = math.gcd(128, self.layer.k)
        self.codes = torch.randint(16, self.shape, dtype=torch.uint8)
        shape = (*self.shape[:-1], self.layer.k // self.group)
        self.scale = (random_scales(*shape) / 64).bfloat16()
        self.zero = torch.randint(6, 10, shape, dtype=torch.uint8)
        self.pack(self.scale.mT, self.zero.mT)
        values = self.codes.bfloat16().unflatten(-1, (-1, self.group))
        return values.sub_(self.zero[..., None]).mul_(self.scale[..., None]).flatten(-2)

    def make_mxfp4(self) -> Any:
        self.codes = torch.randint(16, self.shape, dtype=torch.uint8)
        scale = torch.randint(118, 122, (*self.shape[:-1], self.layer.k // 32), dtype=torch.uint8)
        self.pack(scale.mT, None)
        # E2M1's bits, moved to their places in an E4M3, whose exponent's bias is larger by 6.
        values = (self.codes << 2 & 0x1C | self.codes << 4 & 0x80).view(torch.float8_e4m3fn)
        factors = torch.exp2(scale.float() - 127 + 6).bfloat16()
        return values.bfloat16().unflatten(-1, (-1, 32)).mul_(factors[..., None]).flatten(-2)

    def pack(self, scale: Any, zero: Any) -> None:
        format: Any = self.format
        self.ours = [
            mm67.pack(self.codes.mT, format, scale=scale, zero=zero) for _ in range(self.copies)
        ]

    @functools.cached_property
    def int4pack(self) -> dict[int, list[tuple[Any, Any]]]:
        """Copies for torch._weight_int4pack_mm, for each number of inner k tiles."""
        pairs = self.codes[:, ::2] << 4 | self.codes[:, 1::2]
        offset = (8 - self.zero.bfloat16()) * self.scale
        scales = copies_of(torch.stack([self.scale.T, offset.T], -1).contiguous(), self.copies)
        return {
            tiles: [(torch._convert_weight_to_int4pack(pairs, tiles), each) for each in scales]
            for tiles in (4, 8)
            if self.layer.k % (16 * tiles) == 0
        }


class Case:
    """A layer, and the activations that meet it."""

    def __init__(self, w: Weights, m: int, gated: bool, rng: random.Random) -> None:
        self.w, self.m, self.gated = w, m, gated
        n, k = w.layer.n, w.layer.k
        self.host_ends = route(m, w.layer.experts, rng) if w.layer.experts else []
        self.ends = torch.tensor(self.host_ends, dtype=torch.int32) if self.host_ends else None
        a, self.scales = torch.randn(m, k, dtype=torch.bfloat16), None
        # As in a model, a small activation is still in L2 from the kernel that wrote it.
        copies = copies_needed(a.nbytes) if a.nbytes > 4e6 else 1
        if w.format == "fp8":
            self.scales = random_scales(math.ceil(k / 128), m).T  # the order that the peer demands
            self.ours = copies_of(a.to(torch.float8_e4m3fn), copies)
            a = self.ours[0].bfloat16() * spread(self.scales, (128, k))
        self.plain = copies_of(a, copies)
        if w.format != "fp8":
            self.ours = self.plain
        self.copies = max(copies, w.copies, len(w.plain))
        used = len(set(self.host_ends) - {0}) / len(self.host_ends) if self.host_ends else 1
        self.flops, self.weight_bytes = 2 * m * n * k, w.bytes * used
        self.expected = self.reference()

    def reference(self) -> Any:
        a, b, ends = self.plain[0], self.w.plain[0], self.host_ends
        if ends:
            c = torch.cat([a[i:j] @ w for i, j, w in zip([0, *ends], ends, b, strict=False)])
        else:
            c = a @ b
        if self.gated:
            gate, up = c.chunk(2, -1)
            c = torch.nn.functional.silu(gate) * up
        return c

    def wrong_elements(self, c: Any) -> int:
        size = self.expected.abs()
        bound = (size + 2 * size.mean()) * (2**-5 if self.gated else 2**-6)
        return int((~((c - self.expected).abs() <= bound)).sum())


# ---- The sides ----

Call = Callable[[int], Any]  # takes the number of the call, to choose its copies


@dataclass
class Side:
    name: str
    call: Call
    blas: str = "cublas"
    checked: bool = True
    wrong: int = 0
    graph: Any = None
    times: list[float] = field(default_factory=list)
    eager_times: list[float] = field(default_factory=list)

    @property
    def us(self) -> float:
        return statistics.median(self.times)


def at(copies: list[Any], i: int) -> Any:
    return copies[i % len(copies)]


@triton.jit
def swiglu_kernel(source, target, width, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    row = tl.program_id(0).to(tl.int64) // tl.cdiv(width, BLOCK)
    cols = tl.program_id(0) % tl.cdiv(width, BLOCK) * BLOCK + tl.arange(0, BLOCK)
    gate = tl.load(source + row * 2 * width + cols, cols < width).to(tl.float32)
    up = tl.load(source + (row * 2 + 1) * width + cols, cols < width).to(tl.float32)
    tl.store(target + row * width + cols, gate * tl.sigmoid(gate) * up, cols < width)


def swiglu(x: Any) -> Any:
    m, width = x.shape[0], x.shape[1] // 2
    y = x.new_empty(m, width)
    swiglu_kernel[(m * math.ceil(width / 1024),)](x, y, width, BLOCK=1024)
    return y


def fp8_peers(case: Case) -> Iterator[Side]:
    w, a = case.w, case.ours
    if case.ends is None:
        # cuBLAS wants each column of B's scales to be a multiple of 16 bytes.
        rows = len(w.scales)
        scales = torch.nn.functional.pad(w.scales.T, (0, -rows % 4)).contiguous().T[:rows]
        yield Side(
            "_scaled_mm",
            lambda i: torch._scaled_mm(
                at(a, i), at(w.ours, i), case.scales, scales, out_dtype=torch.bfloat16
            ),
        )
        return
    # It has only a scale for each row and column, which is less work and another result.
    row, col = w.scales.new_ones(case.m), w.scales.new_ones(w.layer.experts, w.layer.n)
    yield Side(
        "_scaled_grouped_mm",
        lambda i: torch._scaled_grouped_mm(
            at(a, i), at(w.ours, i), row, col, case.ends, out_dtype=torch.bfloat16
        ),
        checked=False,
    )


def int4pack_peer(case: Case, tiles: int) -> Side:
    def call(i: int) -> Any:
        codes, scales = at(case.w.int4pack[tiles], i)
        return torch._weight_int4pack_mm(at(case.plain, i), codes, case.w.group, scales)

    return Side(f"int4pack/{tiles}", call)


def peers(case: Case) -> Iterator[Side]:
    a, b = case.plain, case.w.plain
    finish = swiglu if case.gated else lambda x: x
    if case.w.format == "fp8":
        yield from fp8_peers(case)
    if case.ends is not None:
        yield Side(
            "_grouped_mm", lambda i: finish(torch._grouped_mm(at(a, i), at(b, i), case.ends))
        )
    elif case.w.format != "fp8":
        for blas in ("cublas", "cublaslt"):
            yield Side(blas, lambda i: finish(torch.mm(at(a, i), at(b, i))), blas)
        if case.w.format == "u4" and case.m <= 64:
            yield from (int4pack_peer(case, tiles) for tiles in case.w.int4pack)


def ours(case: Case, kernel: str | None, batch_invariant: bool) -> Side:
    a, w, activation = case.ours, case.w, "silu" if case.gated else None

    def call(i: int, report: Any = None) -> Any:
        return mm67.matmul(
            at(a, i),
            at(w.ours, i),
            out_dtype=torch.bfloat16,
            batch_invariant=batch_invariant,
            activation=activation,  # type: ignore[arg-type]
            gated=case.gated,
            a_scale=case.scales,
            b_scale=w.scales,
            group_ends=case.ends,
            _kernel=kernel,
            _report=report,
        )

    chosen: list[str] = []
    call(0, chosen.append)
    return Side(kernel or chosen[0], call)


# ---- Timing ----


class Timer:
    def __init__(self, rounds: int, eager: bool) -> None:
        self.rounds, self.eager = rounds, eager
        self.pool = torch.cuda.graph_pool_handle()
        # This graph also keeps the pool alive.
        self.empty, _ = self.capture(lambda _: None, 256)
        self.empty_us = min(self.replay(self.empty) for _ in range(5)) / 256

    def capture(self, call: Call, calls: int) -> tuple[Any, Any]:
        graph, result = torch.cuda.CUDAGraph(), None
        graph.capture_begin(self.pool)
        try:
            for i in range(calls):
                del result
                result = call(i)
                torch.cuda._sleep(0)
        finally:
            graph.capture_end()
        return graph, result

    @staticmethod
    def replay(graph: Any) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(100_000)  # cycles, during which the host launches the graph
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return start.elapsed_time(end) * 1e3

    @staticmethod
    def run_eagerly(side: Side, calls: int) -> float:
        torch.backends.cuda.preferred_blas_library(side.blas)
        start = time.perf_counter()
        for i in range(calls):
            side.call(i)
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e6

    def time(self, case: Case, sides: list[Side]) -> None:
        guess = max(case.flops / 700e6, case.weight_bytes / 2.5e6, 5)
        calls = math.ceil(GRAPH_US / guess / case.copies) * case.copies
        for side in sides:
            torch.backends.cuda.preferred_blas_library(side.blas)
            side.graph, result = self.capture(side.call, calls)
            result.fill_(math.nan)
            side.graph.replay()
            side.wrong = case.wrong_elements(result) if side.checked else 0
        for turn in range(self.rounds):
            for side in sides[:: -1 if turn % 2 else 1]:
                side.times.append(self.replay(side.graph) / calls - self.empty_us)
        for _ in range(2 if self.eager else 0):
            for side in sides:
                side.eager_times.append(self.run_eagerly(side, calls) / calls)


def working_peers(case: Case) -> Iterator[Side]:
    for side in peers(case):
        torch.backends.cuda.preferred_blas_library(side.blas)
        try:
            side.call(0)
        except (RuntimeError, ValueError) as error:
            print(f"  {side.name} refuses the next: {str(error).splitlines()[0][:100]}")
        else:
            yield side


def named_kernels(case: Case, options: argparse.Namespace) -> Iterator[Side]:
    names = mm67._core.kernel_names(mm67._context(torch.cuda.current_device()))
    for text in options.kernel:
        pattern, comma, config = text.partition(",")
        for name in fnmatch.filter(names, pattern):
            try:
                yield ours(case, name + comma + config, options.batch_invariant)
            except (NotImplementedError, ValueError) as error:
                if name == pattern:
                    print(f"  {text} refuses the next: {error}")


@dataclass
class Result:
    ratio: float | None  # the best peer's time over ours
    eager_ratio: float | None
    best_ratio: float | None  # with the best of the named kernels and the planner's
    wrong: bool


def describe(case: Case, side: Side, peer: Side | None) -> str:
    text = f"{side.us:8.1f} us {case.flops / side.us / 1e6:5.0f} TFLOP/s "
    text += f"{case.weight_bytes / side.us / 1e6:4.2f} TB/s "
    text += f"{peer.us / side.us:5.2f} {side.name}" if peer else f"    - {side.name}"
    return text + (f" WRONG in {side.wrong} elements" if side.wrong else "")


def measure(case: Case, timer: Timer, options: argparse.Namespace) -> Result:
    planned, named = ours(case, None, options.batch_invariant), list(named_kernels(case, options))
    others = list(working_peers(case))
    timer.time(case, [planned, *named, *others])
    for side in others:
        if side.wrong:
            print(f"  {side.name} is wrong in {side.wrong} elements of the next, and is left out")
    others = [side for side in others if not side.wrong]
    peer = min(others, key=lambda side: side.us, default=None)

    layer = case.w.layer
    shape = f"{case.m} x {layer.n} x {layer.k}" + (f" / {layer.experts}" if layer.experts else "")
    line = f"  {layer.name:13} {shape:26}{describe(case, planned, peer)}"
    result = Result(None, None, None, any(side.wrong for side in (planned, *named)))
    if peer:
        line += f"; {peer.name} {peer.us:.1f}"
        result.ratio = peer.us / planned.us
        result.best_ratio = peer.us / min(side.us for side in (planned, *named)) if named else None
    if peer and timer.eager:
        mine, theirs = min(planned.eager_times), min(min(side.eager_times) for side in others)
        line += f"; eager {mine:.1f} and {theirs:.1f}"
        result.eager_ratio = theirs / mine
    print(line)
    for place, side in enumerate(sorted(named, key=lambda side: side.us)):
        if place < options.top or side.wrong:
            print(f"{'':42}{describe(case, side, peer)}")
    return result


def cases_of(name: str, options: argparse.Namespace) -> Iterator[Case]:
    row, rng = ROWS[name], random.Random(f"{name} {options.seed}")
    layers = [
        (layer, [total_rows(layer, size) for size in options.m or row.sizes])
        for layer in options.shape or row.layers
        if fnmatch.fnmatch(layer.name, options.layers)
    ]
    for layer, sizes in layers + [draw(row, rng) for _ in range(options.draw)]:
        with DEVICE:  # not for longer, since it slows every call of PyTorch
            weights = Weights(layer, row.format)
        for m in sizes:
            with DEVICE:
                case = Case(weights, m, row.gated, random.Random(f"{layer} {m} {options.seed}"))
            yield case


def summary(ratios: list[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio]
    return f"{statistics.geometric_mean(known):.2f} ({min(known):.2f})" if known else "-"


def parse(arguments: list[str]) -> argparse.Namespace:
    def numbers(text: str) -> list[int]:
        return [int(part) for part in text.split(",")]

    def shape(text: str) -> Layer:
        return Layer("given", *numbers(text))

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", default=["*"], help=f"shell patterns for {', '.join(ROWS)}")
    add("--layers", default="*", metavar="PATTERN", help="of the real layers, only these")
    add("--shape", type=shape, action="append", metavar="N,K[,EXPERTS]", help="in their place")
    add("--m", type=numbers, metavar="M,...", help="rows, or the mean for an expert")
    add("--draw", type=int, default=0, metavar="COUNT", help="add random layers to each row")
    add("--seed", type=int, default=1, help="of those layers, and of the routings")
    add("--kernel", action="append", default=[], metavar="PATTERN[,CONFIG]", help="time these too")
    add("--top", type=int, default=4, help="how many of those to print for a shape")
    add("--batch-invariant", action="store_true")
    add("--eager", action="store_true", help="also time calls from Python, without a graph")
    add("--rounds", type=int, default=5)
    add("--seconds", type=float, default=math.inf, help="cut rows short, to end by then")
    options = parser.parse_args(arguments)
    for pattern in options.rows:
        if not fnmatch.filter(ROWS, pattern):
            parser.error(f"no row is named {pattern}")
    options.rows = [row for row in ROWS if any(fnmatch.fnmatch(row, p) for p in options.rows)]
    return options


@functools.cache
def warm_up() -> None:
    """Loads and compiles what the first cases would."""
    torch.cuda.set_stream(torch.cuda.Stream())
    x = torch.ones(64, 64, dtype=torch.bfloat16, device=DEVICE)
    swiglu(mm67.matmul(x, x @ x))
    torch.cuda.synchronize()


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    warm_up()
    torch.manual_seed(options.seed)
    timer, deadline = Timer(options.rounds, options.eager), time.monotonic() + options.seconds
    results: dict[str, list[Result]] = {name: [] for name in options.rows}
    failed = False
    for index, name in enumerate(options.rows):
        print(f"{name}: m x n x k / experts, our time and rates, the best peer's time over ours")
        end = time.monotonic() + (deadline - time.monotonic()) / (len(options.rows) - index)
        try:
            for case in cases_of(name, options):
                results[name].append(measure(case, timer, options))
                if time.monotonic() > end:
                    print("  the row's time is up")
                    break
        except (NotImplementedError, ValueError) as error:
            print(f"  mm67 refuses the next: {error}")
            failed = True

    print(f"\n{'Geometric mean (least)':24}{'Shapes':8}{'In graphs':14}{'Eager':14}Best kernel")
    for name, row in results.items():
        wrong = any(result.wrong for result in row)
        failed |= wrong
        print(
            f"{name:24}{sum(bool(x.ratio) for x in row):<8}{summary([x.ratio for x in row]):14}"
            f"{summary([x.eager_ratio for x in row]):14}{summary([x.best_ratio for x in row])}"
            + (" WRONG" if wrong else "")
        )
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
