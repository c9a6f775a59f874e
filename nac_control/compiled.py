"""Hot kernels are written once: numba compiles them where it is installed; elsewhere they run as they are."""

import os
import sys
import zlib
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
COMPILED = find_spec("numba") is not None and os.environ.get("NUMBA_DISABLE_JIT", "0") == "0"
_BLAS = "scipy.linalg.cython_blas"
_digests: dict[str, int] = {}

if COMPILED:
    # numba would load SciPy's BLAS, 13 MiB and 0.1 s, only to choose how it compiles `np.convolve`.
    _hidden = sys.modules.setdefault(_BLAS, None) is None  # type: ignore[arg-type]
    try:
        import_module("numba.np.arraymath")
    finally:
        if _hidden:
            del sys.modules[_BLAS]
    import numba
    from numba.experimental import structref

    @structref.register
    class BoxType(numba.types.StructRef): ...

    class Box(structref.StructRefProxy):
        # As numba's own property it would run Python in a place that swallows exceptions, Ctrl-C among them.
        _numba_type_ = vars(structref.StructRefProxy)["_type"]

    structref.define_proxy(Box, BoxType, ["value"])


def kernel(function: Function, **options: Any) -> Function:
    """Compile `function` at its first call, and cache the result on disk.

    Import other modules' kernels by name, so that a change to them renews this one's cache.
    """
    if not COMPILED:
        return function
    # numba's cache misses changes to kernels called in other files, so their digest goes in its key.
    function.__qualname__ += f"_{_digest(function):08x}"
    compiled: Any = numba.njit(cache=True, error_model="numpy", **options)(function)
    return compiled


def inline_kernel(function: Function) -> Function:
    """A kernel that is copied into its callers. It makes no array, and so need not count references."""
    return kernel(function, forceinline=True, _nrt=False)


def _digest(function: Callable[..., Any]) -> int:
    module = function.__module__
    if module not in _digests:
        imported = [value for value in function.__globals__.values() if numba.extending.is_jitted(value)]
        digests = repr([_digests[value.__module__] for value in imported]).encode()
        _digests[module] = zlib.crc32(Path(function.__code__.co_filename).read_bytes() + digests)
    return _digests[module]


@kernel
def boxed(value: Any) -> Any:
    """A named tuple for a kernel to find in `.value`. Bare, it would be taken apart at each call."""
    return _BOX(value)


_BOX: Any = Box if COMPILED else lambda value: SimpleNamespace(value=value)


def fixed_types(function: Any, *examples: Any) -> Any:
    """A kernel for arguments of just these types. It skips the check of them, which takes longer than it."""
    return function.compile(tuple(map(numba.typeof, examples))) if COMPILED else function
