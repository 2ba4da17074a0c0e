from typing import Any, final

CPU: int
HOST: int
version: str
# XLA's handlers of a product that `describe` made.
xla_on_host: object
xla_on_gpu: object

@final
class View:
    """Where an array's elements lie. It keeps them alive."""

    read_only: bool
    conjugate: bool
    stream: int
    foreign_stream: bool
    @property
    def gpu(self) -> int:
        """The GPU's index, or HOST."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def reversed(self) -> bool:
        """Whether a stride is negative."""

    @property
    def dense(self) -> bool:
        """Whether the elements lie in C order without gaps."""

    @property
    def dtype(self) -> str:
        """Such as "bfloat16"; empty for a type that libmm67 lacks. E8M0 counts as "uint8"."""

    @property
    def multipliable(self) -> bool:
        """Whether a product may have its type."""

    def reinterpret(self, dtype: str, /) -> None:
        """Takes the elements as of that type, which has their size, if libmm67 knows it."""

    def transpose(self) -> None:
        """Exchanges the last two axes."""

    def is_readable_beside(self, out: View | None, /) -> bool:
        """Whether no stride is negative, and its range of addresses does not meet that of `out`."""

def from_capsule(capsule: object, /) -> View:
    """The view of what `__dlpack__` returned."""

def from_exchange_api(api: object, array: object, /) -> View:
    """The view of an array with its current stream, by its type's `__dlpack_c_exchange_api__`."""

def from_shape(shape: tuple[int, ...], dtype: str, /) -> View:
    """The view of a dense array that does not exist yet, for `describe`."""

def create_context(device: int, /) -> object:
    """For a GPU's index, for CPU, or for HOST, which takes a GPU if there is one."""

def gpu_of(*views: View | None) -> int:
    """The one GPU that any of them are on, or HOST."""

def kernel_names(context: object, /) -> list[str]: ...
def result_shape(a: View, b: View, group_ends: View | None, gated: bool, /) -> tuple[int, ...]: ...
def multiply(
    a: View,
    b: View,
    out: View,
    bias: View | None,
    a_scale: View | None,
    b_scale: View | None,
    group_ends: View | None,
    context: object,
    alpha: complex,
    beta: complex,
    precision: int,
    activation: int,
    flags: int,
    kernel: str | None,
    report: bool,
    /,
) -> str | None:
    """With `report`, the name of the kernel that ran."""

def multiply_tensors(
    a: object,
    b: object,
    out: object,
    bias: object,
    a_scale: object,
    b_scale: object,
    group_ends: object,
    context: object,
    alpha: complex,
    beta: complex,
    precision: int,
    activation: int,
    flags: int,
    out_dtype: object,
    torch: tuple[object, ...],
    /,
) -> Any:
    """The result, or None if the call is not a usual one on PyTorch's tensors.

    `context` is a dict of each GPU's; or else that of packed weights, whose View is `b`.
    """

def describe(
    a: View,
    b: View,
    out: View,
    bias: View | None,
    a_scale: View | None,
    b_scale: View | None,
    group_ends: View | None,
    context: object,
    alpha: complex,
    beta: complex,
    precision: int,
    activation: int,
    flags: int,
    host_device: int,
    /,
) -> bytes:
    """Checks the product, and gives it as the attribute of XLA's custom call."""

def pack(codes: View, scale: View, zero: View | None, context: object, format: int, /) -> View:
    """The view of the packed weights, which frees them when it goes."""
