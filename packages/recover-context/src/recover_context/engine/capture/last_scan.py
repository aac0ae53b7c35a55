"""Lets calls that follow each other at once share one scan between them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_LEEWAY = 1.5


class LastScan:
    """Any scan misses what is saved after it has passed a file. One that has only just ended is as good as new."""

    def __init__(self) -> None:
        self._quickest: float | None = None  # in seconds, which is the least that a new one would take
        self._ended = 0.0
        self._good_until = 0.0  # by the monotonic clock

    @contextmanager
    def running(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        seconds = time.monotonic() - began
        # Time that went into storing files makes a scan older, and a new one no slower.
        self._good_until = began + _LEEWAY * min(seconds, self._quickest or 0)
        self._quickest, self._ended = min(seconds, self._quickest or seconds), time.time()

    @property
    def seconds(self) -> float:
        return self._quickest or 0

    def serves(self, waiting_since: float) -> bool:
        """Whether it will do as the scan before a call."""
        return waiting_since <= self._ended and time.monotonic() <= self._good_until
