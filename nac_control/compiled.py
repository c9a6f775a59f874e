"""Hot kernels are written once: numba compiles them where it is installed; elsewhere they run as they are."""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

COMPILED = find_spec("numba") is not None
_digests: dict[str, int] = {}


def kernel(function: Function, **options: Any) -> Function:
    """Compile `function` at its first call, and cache the result on disk.

    Import other modules' kernels by name, so that a change to them renews this one's cache.
    """
    if not COMPILED:
        return function
    numba = _import_numba()
    # numba's cache misses changes to kernels called in other files, so their digest goes in its key.
    function.__qualname__ += f"_{_digest(function):08x}"
    compiled: Any = numba.njit(cache=True, error_model="numpy", **options)(function)
    return compiled


def inline_kernel(function: Function) -> Function:
    """A kernel that is copied into its callers, which spares them counting references to its arrays."""
    return kernel(function, forceinline=True)


@cache
def _import_numba() -> Any:
    """numba would load SciPy's BLAS, 13 MiB and 0.1 s, only to choose how it compiles `np.convolve`."""
    blas = "scipy.linalg.cython_blas"
    hidden = sys.modules.setdefault(blas, None) is None  # type: ignore[arg-type]
    try:
        import_module("numba.np.arraymath")
    finally:
        if hidden:
            del sys.modules[blas]
    return import_module("numba")


def _digest(function: Callable[..., Any]) -> int:
    module = function.__module__
    if module not in _digests:
        from numba.extending import is_jitted

        imported = [_digests[value.__module__] for value in function.__globals__.values() if is_jitted(value)]
        _digests[module] = zlib.crc32(
            Path(function.__code__.co_filename).read_bytes() + repr(imported).encode()
        )
    return _digests[module]


def boxed(value: Any) -> Any:
    """A named tuple as a kernel's argument, which finds it in `.value`. Passed bare, its fields' types would
    be worked out at each call, which takes longer than a whole update."""
    if not COMPILED:
        return SimpleNamespace(value=value)
    from nac_control.box import box

    return box(value)
