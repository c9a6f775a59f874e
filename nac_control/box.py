"""numba's side of `compiled.boxed`."""

from typing import Any

from numba.core.types import StructRef
from numba.experimental import structref

from nac_control.compiled import kernel


@structref.register
class BoxType(StructRef):
    pass


class Box(structref.StructRefProxy):
    pass


structref.define_proxy(Box, BoxType, ["value"])


@kernel
def box(value: Any) -> Any:
    return Box(value)
