"""How the package uses numba: its decorators, a cache that is never stale, and arrays on the stack."""

import hashlib
import re
import sys
from collections.abc import Callable, Sized
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba import types
from numba.core import caching, cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

Function = TypeVar("Function", bound=Callable[..., Any])

# Something whose length is the number of states. A tuple's length is part of its type, so the compiler
# unrolls the small loops; an array's is not, so one compilation serves every larger size.
Dims = Sized

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (sscurve[\w.]*) import", re.MULTILINE)
# Fused multiply-adds only: full fastmath would assume away the NaNs that mark missing cells.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and keep the machine code on disk."""
    return _cached(function, _OPTIONS)


def kernel_in_place(function: Function) -> Function:
    """A kernel that allocates nothing. It counts no references, which saves two atomic operations on each view."""
    return _cached(function, _OPTIONS | {"_nrt": False})


def _cached(function: Function, options: dict[str, Any]) -> Function:
    compiled = numba.njit(nogil=True, **options)(function)
    # numba raises RuntimeError when no folder is writable; the kernel then compiles in each process.
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:
        compiled._cache = _NoCache()
    return compiled


def routine(function: Function) -> Function:
    """Compile a function into the kernels that call it. It may not allocate, so it counts no references."""
    return _inlined(function, _OPTIONS)


def summing_routine(function: Function) -> Function:
    """A routine whose sums may be reordered, which lets a loop that accumulates use vector instructions."""
    return _inlined(function, _OPTIONS | {"fastmath": {"contract", "reassoc"}})


def _inlined(function: Function, options: dict[str, Any]) -> Function:
    return numba.njit(forceinline=True, _nrt=False, no_cpython_wrapper=True, **options)(function)


class _Cache(caching.FunctionCache):
    """numba watches a kernel's own file alone. This also watches the package files that it imports."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self._cache_file._source_stamp = _fingerprint(Path(self._py_func.__code__.co_filename))
        found = super().load_overload(sig, target_context)
        # Two workers that save different signatures at the same moment can take the same file name.
        if found is not None and found.signature.args == tuple(sig):
            return found
        _announce_compiling()
        return None


class _NoCache(caching.NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce_compiling()


@cache
def _fingerprint(source: Path) -> str:
    files, digest = [source], hashlib.sha256()
    for file in files:
        text = file.read_bytes()
        digest.update(text)
        for module in _IMPORT.findall(text):
            imported = _ROOT.joinpath(*module.decode().split(".")).with_suffix(".py")
            if imported not in files and imported.exists():
                files.append(imported)
    return digest.hexdigest()


@cache
def _announce_compiling() -> None:
    print("sscurve: compiling for this machine, which takes a few seconds on first use.", file=sys.stderr)


def stack_zeros(shape_of: Callable[[Any], tuple[Any, ...]]) -> Any:
    """A maker of zeroed scratch arrays, which live until the compiled function that asks for them returns.

    On the stack they cost no allocation, and the compiler can keep them in registers. Ask for them outside
    loops, and never return one.
    """
    if numba.config.DISABLE_JIT:
        return lambda dims: np.zeros(shape_of(len(dims)))

    @intrinsic
    def zeros(_: Any, dims: Any) -> Any:
        array_type = types.Array(types.float64, len(shape_of(0)), "C")

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def whole(value: Any) -> Any:
                return context.get_constant(types.intp, value) if isinstance(value, int) else value

            double = context.get_value_type(types.float64)
            known = isinstance(dims, types.BaseTuple)
            size = len(dims) if known else context.make_array(dims)(context, builder, args[0]).nitems
            shape = [whole(extent) for extent in shape_of(size)]
            strides = [whole(8)]
            for extent in reversed(shape):
                strides.insert(0, builder.mul(strides[0], extent))
            size_in_bytes = strides.pop(0)
            if known:
                data = cgutils.alloca_once(builder, double, size=int(np.prod(shape_of(size))))
            else:
                data = builder.alloca(double, size=builder.udiv(size_in_bytes, whole(8)))
            data.align = 64  # a vector that straddles two cache lines costs twice as much to store
            cgutils.memset(builder, data, size_in_bytes, 0)
            array = context.make_array(array_type)(context, builder)
            populate_array(array, data, shape, strides, itemsize=whole(8), meminfo=None)
            return array._getvalue()

        return array_type(dims), generate

    return zeros


# Dates that a sweep handles at once. A block of states stays in the first-level cache, and its rows are not a
# power of two apart, which would make their loads wait on each other's stores.
BLOCK = 400

vector = stack_zeros(lambda m: (m,))
matrix = stack_zeros(lambda m: (m, m))
block = stack_zeros(lambda m: (m, BLOCK))
