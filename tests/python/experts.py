"""examples/experts beside the layer of transformers, with random weights.

`experts.py --time` also times both on a GPU, at the sizes of Qwen3-30B.
"""

import copy
import ctypes
import functools
import statistics
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import cases

torch, transformers = cases.need("torch"), cases.need("transformers")
qwen = cases.need("transformers.models.qwen3_moe.modeling_qwen3_moe")

TOP = Path(__file__).resolve().parents[2]
ON_GPU = cases.REQUIRE_GPU or torch.cuda.is_available()
DEVICE = torch.device("cuda" if ON_GPU else "cpu")
# Experts, those of a token, its width, and the width inside an expert.
SIZES = (128, 8, 2048, 768) if ON_GPU else (16, 4, 72, 40)


class Layer(ctypes.Structure):
    _fields_ = (
        ("sizes", ctypes.c_int32 * 5),
        ("arrays", ctypes.c_void_p * 6),
        ("prepared", ctypes.c_void_p * 6),
    )


@functools.cache
def example():
    """Its functions, and a context. It uses the libmm67 that the package has loaded."""
    library = ctypes.CDLL("libmm67.so.0", ctypes.RTLD_GLOBAL)
    command = ["nvcc", "-Xcompiler=-fPIC", "on_gpu.cu"] if ON_GPU else ["cc", "-fPIC", "on_cpu.c"]
    with tempfile.TemporaryDirectory() as directory:
        command += ["-shared", f"-I{TOP}/include", "layer.c", "-o", f"{directory}/layer.so"]
        subprocess.run(command, cwd=TOP / "examples/experts", check=True)
        functions = ctypes.CDLL(f"{directory}/layer.so")
    context, device = ctypes.c_void_p(), ctypes.c_int.in_dll(functions, "layer_device")
    assert library.mm67_context_create(ctypes.byref(context), device) == 0
    return functions, context


@functools.cache
def their_layer():
    experts, active, width, inner = SIZES
    config = transformers.Qwen3MoeConfig(
        num_experts=experts,
        num_experts_per_tok=active,
        hidden_size=width,
        moe_intermediate_size=inner,
        norm_topk_prob=True,
        experts_implementation="grouped_mm",
    )
    torch.manual_seed(67)
    with DEVICE:
        block = qwen.Qwen3MoeSparseMoeBlock(config).requires_grad_(False).bfloat16()
    for weight in block.parameters():
        weight.normal_(std=weight.shape[-1] ** -0.5)
    return block


class OurLayer:
    def __init__(self, tokens):
        _, active, width, _ = SIZES
        with DEVICE:
            self.input, self.output = torch.empty(2, tokens, width, dtype=torch.bfloat16)
            self.chosen = torch.empty(tokens, active, dtype=torch.int32)
            self.weights = torch.empty(tokens, active)
        experts = their_layer().experts
        arrays = [experts.gate_up_proj, experts.down_proj]
        arrays += [self.input, self.chosen, self.weights, self.output]
        self.layer = Layer((tokens, *SIZES), tuple(x.data_ptr() for x in arrays))
        self.functions, context = example()
        self.functions.layer_prepare(ctypes.byref(self.layer), context)

    def draw_tokens(self, skew):
        """What the tokens share makes some experts popular. Returns their layer's arguments."""
        self.input.normal_().add_(torch.randn_like(self.input[0]), alpha=skew)
        _, weights, chosen = their_layer().gate(self.input)
        self.chosen.copy_(chosen)
        self.weights.copy_(weights)
        return self.input, chosen, weights

    def run(self):
        self.functions.layer_run(ctypes.byref(self.layer), None)

    def close(self):
        self.functions.layer_free(ctypes.byref(self.layer))


class ExpertsTest(unittest.TestCase):
    def test_it_is_as_near_as_theirs_to_their_layer_in_float64(self):
        exact = copy.deepcopy(their_layer().experts).double()
        exact.config._experts_implementation = "eager"
        for tokens in (1, 333):
            ours = OurLayer(tokens)
            self.addCleanup(ours.close)
            for skew in (0, 0.5, 4):
                x, chosen, weights = ours.draw_tokens(skew)
                ours.output.fill_(torch.nan)
                ours.run()
                expected = exact(x.double(), chosen, weights.double())
                our_error, their_error = (
                    float((y - expected).norm() / expected.norm())
                    for y in (ours.output, their_layer().experts(x, chosen, weights))
                )
                with self.subTest(tokens=tokens, skew=skew):
                    self.assertLess(our_error, 2**-8)
                    self.assertLess(our_error, 1.1 * their_error)


def microseconds(call):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    call()
    start.record()
    for _ in range(5):
        call()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) * 1e3 / 5


def print_times():
    print("Tokens   Ours, us   Theirs in a graph   Ratio   Theirs, eager")
    for tokens in (1, 16, 128, 1024, 4096):
        ours = OurLayer(tokens)
        theirs = functools.partial(their_layer().experts, *ours.draw_tokens(0.3))
        theirs()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            theirs()
        turns = [
            [microseconds(call) for call in (ours.run, graph.replay, theirs)] for _ in range(5)
        ]
        mine, captured, eager = map(statistics.median, zip(*turns, strict=True))
        print(f"{tokens:6}{mine:11.1f}{captured:20.1f}{captured / mine:8.2f}{eager:16.1f}")
        ours.close()


if __name__ == "__main__":
    if sys.argv[1:] == ["--time"]:
        print_times()
    else:
        unittest.main()
