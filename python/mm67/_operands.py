"""From the caller's arrays to views that libmm67 can use, by a copy where need be."""

from typing import Any, NoReturn

from . import _core
from ._core import View
from ._libraries import Library, by_type, library_of, usual_float_result


def _view(x: Any, name: str) -> View | None:
    library = by_type.get(type(x)) or library_of(x, name)
    try:
        return library.view(x)
    except (BufferError, TypeError) as error:
        raise TypeError(f"cannot use {name}: {error}") from error


def check_scalars(**scalars: Any) -> None:
    """A tensor that becomes a number is refused for the same reasons as any other."""
    for name, x in scalars.items():
        if hasattr(x, "requires_grad"):
            _view(x, name)


def view_of_new(x: Any, name: str) -> View:
    view = _view(x, name)
    if not view or view.reversed:
        raise TypeError(f"cannot use {name}: its library makes new arrays with negative strides")
    return view


def _readable(x: Any, name: str, out: View | None) -> View:
    """The view of x, or of a copy where libmm67 cannot read the elements as they lie."""
    view = _view(x, name)
    if view and view.is_readable_beside(out) and (not view.conjugate or name in ("a", "b")):
        return view
    return view_of_new(library_of(x, name).copy(x), name)


def refuse_type(x: Any, name: str) -> NoReturn:
    raise TypeError(
        f"{name} has type {getattr(x, 'dtype', 'unknown')}; mm67 multiplies float64, float32, "
        "float16, bfloat16, float8_e4m3fn, float8_e5m2, int8, complex64 and complex128, and the "
        "4-bit weights of mm67.pack"
    )


def input_view(x: Any, name: str, out: View | None) -> View:
    view = _readable(x, name, out)
    return view if view.multipliable else refuse_type(x, name)


def check_ends_are_int64(x: Any) -> None:
    dtype = getattr(x, "dtype", "unknown")
    if str(dtype).rpartition(".")[2] != "int64":  # which is what cumsum gives
        raise TypeError(f"group_ends has type {dtype}, but must be int32 or int64")


def ends_view(x: Any, out: View | None) -> View:
    """The view of x, or of a copy, as contiguous int32."""
    view = _readable(x, "group_ends", out)
    if view.dtype == "int32":
        if view.dense:
            return view
        return view_of_new(library_of(x, "group_ends").copy(x), "group_ends")
    check_ends_are_int64(x)
    return view_of_new(library_of(x, "group_ends").saturate_to_int32(x), "group_ends")


def output_view(library: Library, out: Any, out_dtype: Any) -> tuple[Any, View]:
    """The array that the product writes: `out`, or a copy of it."""
    if out_dtype is not None and library_dtype(library, out, out_dtype) != out.dtype:
        raise ValueError(f"out has type {out.dtype}, but out_dtype is {out_dtype}")
    view = _view(out, "out")
    if not library.mutable or (view and view.read_only):
        raise ValueError("out is read-only")
    if view and not (view.reversed or view.conjugate):
        return out, view
    copy = library.copy(out)
    return copy, view_of_new(copy, "out")


def usual_out_dtype(dtype: str, alpha: complex, *epilogue: object) -> str:
    if dtype == "int8":
        return "int32" if alpha == 1 and not any(epilogue) else "float32"
    return usual_float_result(dtype)


def library_dtype(library: Library, like: Any, dtype: Any) -> Any:
    try:
        return library.dtype(like, dtype) if isinstance(dtype, str) else dtype
    except AttributeError:
        raise TypeError(f"out_dtype is {dtype!r}, which the array's library lacks") from None


def shape_view(x: Any, name: str) -> View:
    view = _core.from_shape(x.shape, x.dtype.name)
    return view if view.multipliable else refuse_type(x, name)


def packing_view(x: Any, name: str, least_axes: int) -> View:
    view = _readable(x, name, None)
    dtype = getattr(x, "dtype", "unknown")
    if not view.dtype or (name == "codes" and view.dtype != "uint8"):
        expected = "uint8, with a code in each" if name == "codes" else "uint8 or floating-point"
        raise TypeError(f"{name} has type {dtype}, but must be {expected}")
    if name != "scale" and str(dtype).endswith("e8m0fnu"):  # whose view is of its bits
        raise TypeError(f"{name} has type {dtype}, which only the scales of mxfp4 may have")
    if not least_axes <= len(view.shape) <= 3:
        rows = "k" if name == "codes" else "k / g"
        raise ValueError(
            f"{name} has shape {view.shape}, but must have ({rows}, n) or (groups, {rows}, n)"
        )
    return view
