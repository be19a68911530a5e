"""What differs between the libraries whose arrays can lie in a GPU's memory."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ON_HOST = (1, 3, 11)
"""DLPack's numbers for the CPU, and for the host's memory that CUDA or ROCm has pinned."""


def is_on_card(data: Any) -> bool:
    if isinstance(data, np.ndarray) or not hasattr(data, "__dlpack_device__"):
        return False
    try:
        return data.__dlpack_device__()[0] not in _ON_HOST
    except BufferError:
        # It is spread over several devices.
        return False


def type_name(given: Any) -> str:
    """NumPy's name for a type, or for that of an array."""
    kind = given if isinstance(given, type) else getattr(given, "dtype", given)
    return str(kind).removeprefix("torch.") if type(kind).__module__ == "torch" else _numpy_name(kind)


@cache
def _numpy_name(kind: Any) -> str:
    return str(np.dtype(kind).name)


class Library:
    """One that follows the array API standard, as JAX does. Its new arrays lie on the same device as `like`."""

    def __init__(self, like: Any, module: Any) -> None:
        self.xp, self.device = module, getattr(like, "device", None)

    def on_device(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def empty(self, shape: tuple[int, ...], name: str) -> Any:
        return self.xp.empty(shape, dtype=getattr(self.xp, name), device=self.device)

    def cast(self, array: Any, name: str) -> Any:
        return self.xp.astype(array, getattr(self.xp, name))

    def permuted(self, array: Any, order: tuple[int, ...]) -> Any:
        return self.xp.permute_dims(array, order)

    def contiguous(self, array: Any) -> Any:
        return array

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array) if hasattr(array, "__array__") else np.from_dlpack(array, device="cpu")

    def from_host(self, array: NDArray[Any]) -> Any:
        return self.xp.asarray(array, device=self.device)


class CuPy(Library):
    def on_device(self) -> Any:
        return self.device

    def empty(self, shape: tuple[int, ...], name: str) -> Any:
        return self.xp.empty(shape, name)

    def cast(self, array: Any, name: str) -> Any:
        return array.astype(name)

    def permuted(self, array: Any, order: tuple[int, ...]) -> Any:
        return array.transpose(order)

    def contiguous(self, array: Any) -> Any:
        return self.xp.asarray(array, order="C")

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.get())

    def from_host(self, array: NDArray[Any]) -> Any:
        return self.xp.asarray(array)


class Torch(Library):
    def on_device(self) -> Any:
        return self.xp.cuda.device(self.device) if getattr(self.device, "type", None) == "cuda" else nullcontext()

    def cast(self, array: Any, name: str) -> Any:
        return array.to(getattr(self.xp, name))

    def permuted(self, array: Any, order: tuple[int, ...]) -> Any:
        return array.permute(order)

    def contiguous(self, array: Any) -> Any:
        return array.resolve_neg().contiguous()

    def to_host(self, array: Any) -> NDArray[Any]:
        # NumPy has no bfloat16.
        return np.asarray((array.float() if type_name(array) == "bfloat16" else array).cpu().numpy())


def library_of(array: Any) -> Library:
    for name, kind, library in (("cupy", "ndarray", CuPy), ("torch", "Tensor", Torch)):
        if isinstance(array, getattr(sys.modules.get(name), kind, ())):
            return library(array, sys.modules[name])
    if hasattr(array, "__array_namespace__"):
        return Library(array, array.__array_namespace__())
    raise TypeError(f"a {type(array).__name__} on a GPU has no __array_namespace__, so no such result can be made")
