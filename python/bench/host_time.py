"""Prints the host's time for a call on a GPU, beside each library's own product."""

import importlib
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import mm67

CALLS, ROUNDS = 100, 41  # so few calls never fill the GPU's queue


def compare(label: str, finish: Callable[[Any], object], *calls: Callable[[], object]) -> None:
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, samples in zip(calls, times, strict=True):
            finish(call())
            start = time.perf_counter()
            for _ in range(CALLS):
                call()
            samples.append((time.perf_counter() - start) / CALLS * 1e6)
    ours, theirs = map(statistics.median, times)
    print(f"{label:32} {ours:7.1f} us against {theirs:6.1f} us: {ours / theirs:.2f}")


def time_torch(torch: Any, dtype: str) -> None:
    a, b, c = torch.ones(3, 128, 128, dtype=getattr(torch, dtype), device="cuda")
    bias = b[0]
    for name, ours, theirs in (
        ("mm", lambda: mm67.matmul(a, b), lambda: torch.mm(a, b)),
        ("mm with out", lambda: mm67.matmul(a, b, out=c), lambda: torch.mm(a, b, out=c)),
        ("addmm", lambda: mm67.matmul(a, b, bias=bias), lambda: torch.addmm(bias, a, b)),
    ):
        compare(f"torch.{name}, {dtype}", lambda _: torch.cuda.synchronize(), ours, theirs)


def time_models(torch: Any) -> None:
    a, b = torch.ones(2, 256, 256, dtype=torch.bfloat16, device="cuda")
    a, experts, fp8 = a[:16], torch.stack([b, b]).mT, torch.float8_e4m3fn
    ends = torch.tensor([3, 16], dtype=torch.int32, device="cuda")
    packed = mm67.pack(b.byte(), "u4", scale=b[:2])
    codes, scales = torch._convert_weight_to_int4pack(b[:, :128].byte(), 8), a.new_ones(2, 256, 2)
    a8, b8 = a.new_ones(16, 512).to(fp8), b.new_ones(256, 512).to(fp8).T
    a_scale, b_scale = a.new_ones(4, 16).float().T, a.new_ones(2, 4).float().T
    for name, ours, theirs in (
        (
            "_scaled_mm",
            lambda: mm67.matmul(a8, b8, a_scale=a_scale, b_scale=b_scale, out_dtype=a.dtype),
            lambda: torch._scaled_mm(a8, b8, a_scale, b_scale, out_dtype=a.dtype),
        ),
        (
            "_grouped_mm",
            lambda: mm67.matmul(a, experts, group_ends=ends),
            lambda: torch._grouped_mm(a, experts, ends),
        ),
        (
            "_weight_int4pack_mm",
            lambda: mm67.matmul(a, packed),
            lambda: torch._weight_int4pack_mm(a, codes, 128, scales),
        ),
    ):
        compare(f"torch.{name}", lambda _: torch.cuda.synchronize(), ours, theirs)


def time_operator(label: str, a: Any, finish: Callable[[Any], object]) -> None:
    compare(label, finish, lambda: mm67.matmul(a, a), lambda: a @ a)


def main() -> None:
    for name in sys.argv[1:] or ["torch"]:
        library = importlib.import_module(name)
        if name == "torch":
            for dtype in ("bfloat16", "float32"):
                time_torch(library, dtype)
            time_models(library)
        elif name == "cupy":
            a = library.ones((128, 128), "float32")
            time_operator("CuPy's @, float32", a, lambda c: c.device.synchronize())
        elif name == "jax":
            a = library.numpy.ones((128, 128), "float32")
            time_operator("JAX's @, float32", a, library.block_until_ready)
        else:
            sys.exit("usage: host_time.py [torch | cupy | jax]...")


if __name__ == "__main__":
    main()
