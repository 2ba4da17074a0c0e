"""A two-layer perceptron on PyTorch's tensors and stream, through ctypes, checked against PyTorch.

Build bias_silu.cu as it says, and then: python3 perceptron.py [MODULE]
"""

import ctypes
import sys
from ctypes import byref, c_char_p, c_double, c_int32, c_int64, c_uint64, c_void_p

import torch

TYPES = {torch.float32: 1, torch.float64: 2, torch.float16: 3, torch.bfloat16: 4}


class Matrix(ctypes.Structure):
    """mm67_matrix"""

    _fields_ = (
        ("data", c_void_p),
        ("rows", c_int64),
        ("cols", c_int64),
        ("row_stride", c_int64),
        ("col_stride", c_int64),
        ("batch", c_int64),
        ("batch_stride", c_int64),
        ("type", c_int32),
        ("memory", c_int32),
    )


class Options(ctypes.Structure):
    """mm67_options. It carries its size, so it stays valid when later releases add fields."""

    _fields_ = (
        ("size", c_uint64),
        ("stream", c_void_p),
        ("workspace", c_void_p),
        ("workspace_size", c_uint64),
        ("precision", c_int32),
        ("flags", c_int32),
        ("max_sms", c_int32),
        ("activation", c_int32),
        ("kernel", c_char_p),
        ("row_scale", ctypes.POINTER(Matrix)),
        ("col_scale", ctypes.POINTER(Matrix)),
        ("bias", ctypes.POINTER(Matrix)),
        ("memory_budget", c_uint64),
        ("progress", c_void_p),
        ("progress_user", c_void_p),
        ("epilogue", c_void_p),
        ("epilogue_data", c_void_p),
    )


mm67 = ctypes.CDLL("libmm67.so.0")
mm67.mm67_last_error.restype = c_char_p


def must(status: int) -> None:
    if status != 0:
        raise RuntimeError(mm67.mm67_last_error().decode(errors="replace"))


def view(x: torch.Tensor) -> Matrix:
    return Matrix(x.data_ptr(), *x.shape, *x.stride(), 1, 0, TYPES[x.dtype])


def linear(ctx: c_void_p, x: torch.Tensor, weight: torch.Tensor, **fields: object) -> torch.Tensor:
    """x @ weight.T on the current stream, with those fields of mm67_options."""
    y = x.new_empty(x.shape[0], weight.shape[0])
    options = Options(ctypes.sizeof(Options), torch.cuda.current_stream().cuda_stream, **fields)
    a, b, c = byref(view(x)), byref(view(weight.T)), byref(view(y))
    must(mm67.mm67_gemm(ctx, c_double(1), a, b, c_double(0), c, byref(options)))
    return y


def main() -> int:
    ctx, bias_silu = c_void_p(), c_void_p()
    path = sys.argv[1] if len(sys.argv) > 1 else "bias_silu"
    must(mm67.mm67_context_create(byref(ctx), torch.cuda.current_device()))
    must(mm67.mm67_module_load(ctx, byref(bias_silu), path.encode(), None))

    torch.manual_seed(0)
    with torch.no_grad(), torch.cuda.stream(torch.cuda.Stream()):
        first = torch.nn.Linear(768, 3072, device="cuda", dtype=torch.bfloat16)
        second = torch.nn.Linear(3072, 768, device="cuda", dtype=torch.bfloat16)
        network = torch.nn.Sequential(first, torch.nn.SiLU(), second)
        x = torch.randn(2000, 768, device="cuda", dtype=torch.bfloat16)

        hidden = linear(
            ctx, x, first.weight, epilogue=bias_silu, epilogue_data=first.bias.data_ptr()
        )
        ours = linear(ctx, hidden, second.weight, bias=ctypes.pointer(view(second.bias[None])))

        theirs = network(x)
        exact = network.double()(x.double())
        errors = [float((y - exact).norm() / exact.norm()) for y in (ours, theirs)]

    print(f"relative error against FP64: libmm67 {errors[0]:.2e}, PyTorch {errors[1]:.2e}")
    mm67.mm67_module_unload(bias_silu)
    mm67.mm67_context_destroy(ctx)
    return 0 if errors[0] <= 2 * errors[1] else 1


if __name__ == "__main__":
    sys.exit(main())
