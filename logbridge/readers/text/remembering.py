"""Spares reading a line's words again in the next log, since the logs of one code base print the same lines."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import AnyStr, TypeVar

T = TypeVar("T")
_MOST_TEXTS = 4096
_LONGEST = 400  # what is made of a long line is large


def remembered(function: Callable[[AnyStr], T]) -> Callable[[AnyStr], T]:
    """For a function whose result depends on the text alone, and is never changed."""
    cached = lru_cache(_MOST_TEXTS)(function)
    return wraps(function)(lambda text: cached(text) if len(text) <= _LONGEST else function(text))
