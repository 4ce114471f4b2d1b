"""One way to compile a numba kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile at the first call and cache on disk. The kernel releases the GIL.

    Sums may be reordered so that loops vectorise; NaN and infinity keep their meaning.
    """
    flags = {"reassoc", "contract", "arcp", "nsz", "afn"}
    compiler = numba.njit(cache=True, nogil=True, fastmath=flags, error_model="numpy")
    return cast(Function, compiler(function))
