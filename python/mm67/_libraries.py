"""What DLPack leaves to each array library: making arrays, and its current stream."""

import sys
from types import SimpleNamespace
from typing import Any

from . import _core
from ._core import HOST, View

_CUDA_DEVICES = (2, 13)  # DLPack's device memory and managed memory
_NO_STREAM, _LEGACY_STREAM = -1, 1  # as `__dlpack__` numbers them
_INT32_MAX = 2**31 - 1
_FLOATS = ("float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2")


def usual_float_result(dtype: str) -> str:
    return "float32" if dtype.startswith("float8") else dtype


def _export(x: Any, stream: int | None) -> View:
    try:
        capsule = x.__dlpack__(stream=stream, max_version=(1, 1))
    except TypeError:  # older than DLPack 1.0
        capsule = x.__dlpack__(stream=stream)
    return _core.from_capsule(capsule)


class Library:
    """Any library that speaks DLPack. It makes arrays through the array API standard."""

    mutable = True
    shortcut: tuple[object, ...] | None = None  # for _core.multiply_tensors

    def view(self, x: Any) -> View | None:
        """None if only a copy of x can be viewed."""
        on_gpu = x.__dlpack_device__()[0] in _CUDA_DEVICES
        view = _export(x, _LEGACY_STREAM if on_gpu else None)
        view.foreign_stream = True
        return view

    def dtype(self, like: Any, name: str) -> Any:
        return getattr(self._namespace(like), name)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: Any) -> Any:
        return self._namespace(like).empty(shape, dtype=dtype, device=like.device)

    def copy(self, x: Any) -> Any:
        return self._namespace(x).asarray(x, copy=True)

    def saturate_to_int32(self, x: Any) -> Any:
        """A contiguous copy, in which a negative number is 0."""
        namespace = self._namespace(x)
        return namespace.astype(namespace.clip(x, 0, _INT32_MAX), namespace.int32)

    def mark_written(self, x: Any) -> None:
        pass

    def result(self, x: Any) -> Any:
        return x

    @staticmethod
    def _namespace(x: Any) -> Any:
        if not hasattr(x, "__array_namespace__"):
            raise TypeError(
                f"cannot make another {type(x).__name__}, which has no __array_namespace__; "
                "give an `out` that overlaps no input, and no negative strides"
            )
        return x.__array_namespace__()


class NumPy(Library):
    def __init__(self, numpy: Any) -> None:
        self.numpy = numpy

    def view(self, x: Any) -> View | None:
        writeable = x.flags.writeable  # a scalar is not, though the array made of it is
        x = self.numpy.asarray(x)
        flags, dtype = x.flags, x.dtype
        if not (flags.aligned and dtype.isnative):
            return None
        if dtype.kind == "c" and any(stride % dtype.itemsize for stride in x.strides):
            return None
        if not flags.writeable:  # which NumPy exports only since 2.1
            interface = x.__array_interface__ | {"typestr": f"V{dtype.itemsize}"}
            interface["data"] = (interface["data"][0], False)
            del interface["descr"]
            x = self.numpy.asarray(SimpleNamespace(__array_interface__=interface, x=x)).view(dtype)
        if dtype.isbuiltin == 2:  # ml_dtypes, which NumPy does not export at all
            view = _core.from_capsule(x.view(f"u{dtype.itemsize}").__dlpack__())
            view.reinterpret(dtype.name)
        else:
            view = _core.from_capsule(x.__dlpack__())
        view.read_only = not writeable
        return view

    def dtype(self, like: Any, name: str) -> Any:
        return name

    def empty(self, like: Any, shape: tuple[int, ...], dtype: Any) -> Any:
        return self.numpy.empty(shape, self.numpy.dtype(dtype).newbyteorder("="))

    def copy(self, x: Any) -> Any:
        return self.numpy.array(x, x.dtype.newbyteorder("="))

    def saturate_to_int32(self, x: Any) -> Any:
        return x.clip(0, _INT32_MAX).astype("int32")

    def result(self, x: Any) -> Any:
        return x if x.ndim else x[()]


class MaskedNumPy(NumPy):
    def __init__(self, ma: Any) -> None:
        super().__init__(sys.modules["numpy"])

    def view(self, x: Any) -> View | None:
        if self.numpy.ma.is_masked(x):
            raise BufferError("it has masked elements, and mm67 knows no masks; use filled()")
        return super().view(x)


class CuPy(Library):
    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy

    def view(self, x: Any) -> View:
        view = _export(x, _NO_STREAM)
        view.stream = self.cupy.cuda.get_current_stream(view.gpu).ptr
        return view

    def dtype(self, like: Any, name: str) -> Any:
        return name

    def empty(self, like: Any, shape: tuple[int, ...], dtype: Any) -> Any:
        with like.device:
            return self.cupy.ndarray(shape, dtype)

    def copy(self, x: Any) -> Any:
        with x.device:
            return x.copy()

    def saturate_to_int32(self, x: Any) -> Any:
        with x.device:
            return x.clip(0, _INT32_MAX).astype("int32")


class PyTorch(Library):
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        is_tracing, forward_ad = torch._C._is_tracing, torch.autograd.forward_ad
        is_in_mode = torch.utils._python_dispatch.is_in_torch_dispatch_mode
        # Whether _refuse_if_recorded could find anything. The public ways take microseconds.
        self.may_record = lambda: is_tracing() or forward_ad._current_level >= 0 or is_in_mode()
        # Several times quicker than `__dlpack__`, but blind to the flags that view() checks.
        self.exchange_api = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
        if self.exchange_api:
            self.shortcut = self._make_shortcut()

    def _make_shortcut(self) -> tuple[object, ...]:
        """In the order that core/tensors.c has."""
        torch = self.torch

        def empty(like: Any, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Any:
            return torch.empty_strided(shape, strides, dtype=dtype, device=like.device)

        named = {name: getattr(torch, name) for name in _FLOATS}
        return (
            self.exchange_api,
            {torch.Tensor, torch.nn.Parameter},
            "requires_grad",
            torch.Tensor.is_neg,
            torch.is_grad_enabled,
            self.may_record,
            empty,  # quicker than new_empty
            {name: named[usual_float_result(name)] for name in named},
            named | {dtype: dtype for dtype in named.values()},
        )

    def view(self, x: Any) -> View | None:
        if x.requires_grad and self.torch.is_grad_enabled():
            raise BufferError(
                "it requires grad, and mm67 records none; use torch.no_grad() or detach()"
            )
        if self.may_record():
            self._refuse_if_recorded(x)
        if x.is_neg():
            return None
        try:
            api = self.exchange_api
            view = _core.from_exchange_api(api, x) if api else self._export(x)
        except RuntimeError as error:  # sparse, meta and the like; a C++ backtrace follows
            raise BufferError(str(error).partition("\n")[0]) from None
        if not x.untyped_storage().data_ptr() and x.numel():
            raise BufferError("its storage is empty, or has been freed")
        view.conjugate = x.is_conj()
        return view

    def _refuse_if_recorded(self, x: Any) -> None:
        """The product is no operator of PyTorch's, so whatever follows those would miss it."""
        make_fx = sys.modules.get("torch.fx.experimental.proxy_tensor")
        if self.torch.jit.is_tracing() or (make_fx and make_fx.get_proxy_mode()):
            raise BufferError("it is being traced, and the trace would miss the product")
        if self.torch.autograd.forward_ad.unpack_dual(x).tangent is not None:
            raise BufferError("it has a tangent, and mm67 computes none; use detach()")

    def _export(self, x: Any) -> View:
        view = _core.from_capsule(self.torch.utils.dlpack.to_dlpack(x.conj() if x.is_conj() else x))
        if view.gpu != HOST:
            view.stream = self.torch.cuda.current_stream(view.gpu).cuda_stream
        return view

    def dtype(self, like: Any, name: str) -> Any:
        return getattr(self.torch, name)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: Any) -> Any:
        return like.new_empty(shape, dtype=dtype)

    def copy(self, x: Any) -> Any:
        return x.clone()

    def saturate_to_int32(self, x: Any) -> Any:
        return x.clamp(0, _INT32_MAX).int()

    def mark_written(self, x: Any) -> None:
        """Autograd may have saved x, and must not use its new values."""
        self.torch.autograd.graph.increment_version(x)


class Jax(Library):
    mutable = False

    def __init__(self, jax: Any) -> None:
        self.jax = jax
        self.allocators: dict[Any, Any] = {}

    def view(self, x: Any) -> View | None:
        if isinstance(x, self.jax.core.Tracer):
            raise TypeError(
                "it is being traced, which only matmul allows, with a JAX array as `a`, no `out` "
                "and no packed `b`; call mm67 outside jax.jit and vmap"
            )
        view = _export(x.block_until_ready(), None)
        view.foreign_stream = True
        return view

    def empty(self, like: Any, shape: tuple[int, ...], dtype: Any) -> Any:
        # Compiled for the device, it takes a fraction of the time of a plain call.
        sharding = like.sharding
        if sharding not in self.allocators:
            self.allocators[sharding] = self.jax.jit(
                self.jax.numpy.empty,
                static_argnums=(0, 1),
                out_shardings=self.jax.sharding.SingleDeviceSharding(*like.devices()),
            )
        return self.allocators[sharding](shape, dtype)

    def suits_xla(self, arrays: tuple[Any, ...], alpha: complex) -> bool:
        """XLA would compile the call again for each alpha, and move another library's arrays."""
        if alpha == 1 and all(x is None or isinstance(x, self.jax.Array) for x in arrays):
            return True
        return any(isinstance(x, self.jax.core.Tracer) for x in arrays)


_KNOWN = (
    ("numpy.ma", ("MaskedArray",), MaskedNumPy),
    ("numpy", ("ndarray", "generic"), NumPy),
    ("torch", ("Tensor",), PyTorch),
    ("cupy", ("ndarray",), CuPy),
    ("jax", ("Array",), Jax),
)
by_type: dict[type, Library] = {}


def _find(x: Any, name: str) -> Library:
    # A library that has made x is imported already, so none is imported here.
    for module_name, classes, adapter in _KNOWN:
        module = sys.modules.get(module_name)
        if module and any(isinstance(x, getattr(module, each)) for each in classes):
            return adapter(module)
    if not hasattr(x, "__dlpack__"):
        raise TypeError(f"{name} is a {type(x).__name__}, but must be an array that has __dlpack__")
    return Library()


def library_of(x: Any, name: str) -> Library:
    library = by_type.get(type(x))
    if not library:
        library = by_type[type(x)] = _find(x, name)
    return library
