"""Matrix multiplication on NVIDIA GPUs, for arrays of NumPy, PyTorch, CuPy and JAX."""

import functools
import math
import os
from collections.abc import Callable
from typing import (
    Any,
    Literal,
    Self,
    SupportsComplex,
    SupportsFloat,
    TypeVar,
    final,
)

from . import _core
from ._core import CPU, HOST, View
from ._libraries import Jax, by_type, library_of
from ._operands import (
    check_ends_are_int64,
    check_scalars,
    ends_view,
    input_view,
    library_dtype,
    output_view,
    packing_view,
    refuse_type,
    shape_view,
    usual_out_dtype,
    view_of_new,
)

__all__ = ["Packed", "matmul", "pack"]
__version__: str = _core.version

_Array = TypeVar("_Array")
_Scalar = complex | SupportsFloat | SupportsComplex
_Precision = Literal["default", "split", "tf32", "emulated"]
_Activation = Literal["relu", "gelu", "gelu-tanh", "silu"] | None

# The values of mm67.h.
_PRECISIONS = {"default": 0, "split": 1, "tf32": 2, "emulated": 3}
_ACTIVATIONS = {None: 0, "relu": 1, "gelu": 2, "gelu-tanh": 3, "silu": 4}
_FORMATS = {"u4": 11, "mxfp4": 12}
_BATCH_INVARIANT, _GATED = 1, 4

# Multiply-adds that a CPU does in the 100 us that the shortest trip to an H100 and back takes.
_SMALL_PRODUCT = 128**3
_DEVICE_IS_NAMED = bool(os.environ.get("MM67_DEVICE"))

# torch.compile would see through functools.cache, and make a context for each call.
_contexts: dict[int, object] = {}
# A child cannot use its parent's CUDA, and with a new context its host arrays take the CPU.
os.register_at_fork(after_in_child=_contexts.clear)


def _context(device: int) -> object:
    if device not in _contexts:
        _contexts[device] = _core.create_context(device)
    return _contexts[device]


def _host_device(a: View, out: View, batch_invariant: bool) -> int:
    small = math.prod(out.shape + a.shape[-1:]) <= _SMALL_PRODUCT
    return CPU if small and not (batch_invariant or _DEVICE_IS_NAMED) else HOST


def _trace(jax: Any, settings: tuple[Any, ...], *arrays: Any) -> Any:
    """The product as a custom call of XLA, which runs on its stream and never waits."""
    out_dtype, alpha, precision, activation, flags = settings
    *inputs, ends = arrays
    library, gated = library_of(inputs[0], "a"), bool(flags & _GATED)
    if ends is not None and ends.dtype != "int32":
        check_ends_are_int64(ends)
        ends = library.saturate_to_int32(ends)
    names = ("a", "b", "bias", "a_scale", "b_scale", "group_ends")
    present = {name: x for name, x in zip(names, (*inputs, ends), strict=True) if x is not None}
    # XLA gives C order, and tensor cores want k last in 8-bit operands. Two transposes cancel.
    k_last = present["b"].ndim > 1 and present["b"].dtype.itemsize == 1
    if k_last:
        present["b"] = present["b"].mT
    views = {name: shape_view(x, name) for name, x in present.items()}
    if k_last:
        views["b"].transpose()
    a, b, (bias, a_scale, b_scale, ends) = views["a"], views["b"], map(views.get, names[2:])
    if out_dtype is None:
        out_dtype = usual_out_dtype(a.dtype, alpha, bias, a_scale, b_scale, activation, gated)
    shape = _core.result_shape(a, b, ends, gated)
    result = jax.ShapeDtypeStruct(shape, library_dtype(library, inputs[0], out_dtype))
    out = shape_view(result, "the result")
    product = _core.describe(
        *(a, b, out, bias, a_scale, b_scale, ends),
        *(_context(CPU), alpha, 0, precision, activation, flags),
        _host_device(a, out, bool(flags & _BATCH_INVARIANT)),
    )
    call = jax.ffi.ffi_call("mm67_matmul", result, vmap_method="sequential")
    c = call(*present.values(), product=product)
    if jax.sharding.get_abstract_mesh().manual_axes:
        # shard_map takes a custom call's result to be the same on all shards, and would add up its
        # gradients wrongly. These predicates are true, and vary along the axes that each input does.
        for x in present.values():
            c = jax.numpy.where(x.ravel()[:0].all(), c, c)
    return c


@functools.cache
def _compiled(jax: Any) -> Callable[..., Any]:
    jax.ffi.register_ffi_target("mm67_matmul", _core.xla_on_host, platform="cpu")
    jax.ffi.register_ffi_target("mm67_matmul", _core.xla_on_gpu, platform="CUDA")
    return jax.jit(functools.partial(_trace, jax), static_argnums=0, inline=True)


@final
class Packed:
    """4-bit weights from `pack`, which serve as the `b` of `matmul`. They never change."""

    __slots__ = ("__weakref__", "_context", "_format", "_view")

    def __init__(self, view: View, format: str, context: object) -> None:
        self._view, self._format, self._context = view, format, context

    @property
    def shape(self) -> tuple[int, ...]:
        return self._view.shape

    @property
    def format(self) -> str:
        return self._format

    def __repr__(self) -> str:
        place = "the host" if self._view.gpu == HOST else f"GPU {self._view.gpu}"
        return f"<mm67.Packed {self.format} of shape {self.shape} on {place}>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> str:
        raise TypeError("packed weights serve one process; save the codes and pack them again")


def pack(codes: Any, format: Literal["u4", "mxfp4"], *, scale: Any, zero: Any = None) -> Packed:
    """Packs 4-bit weights for the GPU that holds the arrays, or else for the first, or the CPU.

    codes: k x n or G x k x n of uint8, with a code from 0 to 15 in each.
    format: "u4" is (code - zero) * scale; "mxfp4" has E2M1 codes and E8M0 scales.
    scale, zero: k / g x n, for groups of g = 32, 64 or 128 rows, or 1 x n. The zero is 8 if absent.

    The arrays have been read when it returns.
    """
    if format not in _FORMATS:
        raise ValueError(f"format is {format!r}; use one of {list(_FORMATS)}")
    views = (
        packing_view(codes, "codes", 2),
        packing_view(scale, "scale", 1),
        None if zero is None else packing_view(zero, "zero", 1),
    )
    context = _context(_core.gpu_of(*views))
    return Packed(_core.pack(*views, context, _FORMATS[format]), format, context)


def matmul(
    a: _Array,
    b: Any,
    *,
    out: Any = None,
    out_dtype: Any = None,
    alpha: _Scalar = 1,
    beta: _Scalar = 0,
    precision: _Precision = "default",
    batch_invariant: bool = False,
    bias: Any = None,
    activation: _Activation = None,
    gated: bool = False,
    a_scale: Any = None,
    b_scale: Any = None,
    group_ends: Any = None,
    _kernel: str | None = None,  # for model_times.py: the kernel to run,
    _report: Callable[[str], object] | None = None,  # and who is told of the one that ran
) -> _Array:
    """activation(alpha * a_scale * b_scale * (a @ b) + beta * out + bias), rounded once.

    Shapes are as in numpy.matmul. The result is `out`, or a new array of the library and on the
    device of `a`. On a GPU the product is enqueued on that library's current stream.

    b: an array, or 4-bit weights from `pack`.
    out_dtype: by default the type of `a`. 8-bit floats give float32; so does int8, unless the
        product is plain, which gives int32.
    precision: what may be done with float32 and complex64, or ("emulated") float64 and complex128.
    batch_invariant: a row of the result has the same bits whatever the rows around it.
    bias: one row or one column.
    gated: the result has half of b's columns: activation(left half) * right half.
    a_scale, b_scale: one column, and one row. For 8-bit floats either may instead be
        m x ceil(k / 128), and ceil(k / 128) x ceil(n / 128).
    group_ends: rows from group_ends[g - 1] up to group_ends[g] of `a` meet b[g]. Rows past the last
        end are not written, so in a new array they hold anything.
    """
    precision_code, activation_code = _PRECISIONS.get(precision), _ACTIVATIONS.get(activation)
    if precision_code is None:
        raise ValueError(f"precision is {precision!r}; use one of {list(_PRECISIONS)}")
    if activation_code is None:
        raise ValueError(f"activation is {activation!r}; use one of {list(_ACTIVATIONS)}")
    if hasattr(alpha, "requires_grad") or hasattr(beta, "requires_grad"):
        check_scalars(alpha=alpha, beta=beta)
    alpha, beta, packed = complex(alpha), complex(beta), type(b) is Packed
    if out is None and beta:
        raise ValueError("beta is not 0, but there is no `out` for it to multiply")
    flags = (_BATCH_INVARIANT if batch_invariant else 0) | (_GATED if gated else 0)

    library = by_type.get(type(a)) or library_of(a, "a")
    if library.shortcut and not (_kernel or _report):
        result = _core.multiply_tensors(
            a,
            b._view if packed else b,
            out,
            bias,
            a_scale,
            b_scale,
            group_ends,
            b._context if packed else _contexts,
            alpha,
            beta,
            precision_code,
            activation_code,
            flags,
            out_dtype,
            library.shortcut,
        )
        if result is not None:
            if out is not None:
                library.mark_written(out)
            return result

    choices, out_view = (precision_code, activation_code, flags), None
    if out is not None:
        library = library_of(out, "out")
        written, out_view = output_view(library, out, out_dtype)
    elif isinstance(library, Jax) and not packed:
        arrays = (a, b, bias, a_scale, b_scale, group_ends)
        if library.suits_xla(arrays, alpha):
            return _compiled(library.jax)((out_dtype, alpha, *choices), *arrays)
    a_view, b_view = (
        input_view(a, "a", out_view),
        b._view if packed else input_view(b, "b", out_view),
    )
    bias = None if bias is None else input_view(bias, "bias", out_view)
    a_scale = None if a_scale is None else input_view(a_scale, "a_scale", out_view)
    b_scale = None if b_scale is None else input_view(b_scale, "b_scale", out_view)
    ends = None if group_ends is None else ends_view(group_ends, out_view)
    if not out_view:
        if out_dtype is None:
            epilogue = (bias, a_scale, b_scale, activation, gated)
            out_dtype = usual_out_dtype(a_view.dtype, alpha, *epilogue)
        shape = _core.result_shape(a_view, b_view, ends, bool(gated))
        written = library.empty(a, shape, library_dtype(library, a, out_dtype))
        out_view = view_of_new(written, "the result")
    if not out_view.multipliable:
        refuse_type(written, "the result" if out is None else "out")

    views = (a_view, b_view, out_view, bias, a_scale, b_scale, ends)
    device = _core.gpu_of(*views)
    if packed:
        if device != b_view.gpu:
            raise ValueError(f"b was packed for the CPU, but other arrays are on GPU {device}")
        context = b._context
    elif device == HOST:
        context = _context(_host_device(a_view, out_view, batch_invariant))
    else:
        context = _context(device)
    kernel = _core.multiply(*views, context, alpha, beta, *choices, _kernel, _report is not None)
    if _report and kernel:
        _report(kernel)
    if out is None:
        return library.result(written)
    if written is not out:
        out[...] = written
    library.mark_written(out)
    return out
