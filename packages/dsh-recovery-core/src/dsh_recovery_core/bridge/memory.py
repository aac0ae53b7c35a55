"""Keeps glibc from holding on to freed memory. The sidecar would otherwise stay at its peak size all day."""

import sys
from collections.abc import Callable
from contextlib import suppress

import anyio

_EVERY_SECONDS = 5
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call it before any thread starts. Each would get a heap, and could not reuse what another has freed."""
    if _from_libc("malloc_trim") and (configure := _from_libc("mallopt")):  # only glibc has both
        configure(_M_ARENA_MAX, 1)


async def keep_trimming() -> None:
    """Returns at once where the C library has no `malloc_trim`."""
    if trim := _from_libc("malloc_trim"):
        while True:
            await anyio.sleep(_EVERY_SECONDS)
            trim(0)


def _from_libc(name: str) -> Callable[..., int] | None:
    if sys.platform == "linux":
        with suppress(ImportError, OSError):
            import ctypes

            return getattr(ctypes.CDLL(None), name, None)
    return None
