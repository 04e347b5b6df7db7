"""The stream of random keys, as a function sees it while it is captured.

A program draws its keys when it runs, so a seed that the function sets would come too early. From
that seed on, its ops are given their keys, and each run leaves the stream where they did.
"""

from __future__ import annotations

import threading

from ._convert import operand
from ._library import Handle
from ._tensor import Tensor

_MASK = 2**64 - 1
_GOLDEN_RATIO = 0x9E3779B97F4A7C15


def _scrambled(bits: int) -> int:
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _MASK
    return bits ^ bits >> 31


class CapturedStream:
    def __init__(self) -> None:
        self.state: tuple[int, int] | None = None  # Once the function has set it.
        self.early_draws = 0
        self.was_read = False  # Before the function set it.

    def next_key(self) -> Handle | None:
        """As random_next_key in the library, or None for a key that each run draws."""
        if self.state is None:
            self.early_draws += 1
            return None
        seed, draws = self.state = self.state[0], self.state[1] + 1 & _MASK
        return operand(_scrambled(_scrambled(seed) + draws * _GOLDEN_RATIO & _MASK))


class _Capturing(threading.local):
    stream: CapturedStream | None = None  # None unless this thread is capturing.


capturing = _Capturing()


def key_handle(key: Tensor | int | None) -> Handle | None:
    """What to pass to a random op."""
    if key is not None:
        return operand(key)
    return capturing.stream.next_key() if capturing.stream else None
