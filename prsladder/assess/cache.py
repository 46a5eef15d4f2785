"""Intermediate results that several measures need."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Cache:
    """A mixin. ``functools.cached_property`` takes a lock on Python 3.11, which would make threads wait."""

    _cache: dict[Hashable, Any]

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        cache = self.__dict__.setdefault("_cache", {})
        if key not in cache:
            cache[key] = compute()
        return cache[key]

    def clear_cache(self) -> None:
        self._cache = {}
