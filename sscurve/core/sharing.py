"""Work that several models need is done once.

A result is filed under the settings and the exact data that made it. So finding it again gives what
computing it again would, and sharing can neither leak the future nor depend on who ran first.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

from sscurve.core.panel import Panel

Value = TypeVar("Value")

_PLAIN = (type(None), bool, int, float, str, range)


class Memo:
    """What was computed or asked for at this origin and the one before. Anything older is let go."""

    def __init__(self) -> None:
        self._current: dict[Hashable, Any] = {}
        self._previous: dict[Hashable, Any] = {}

    def next_origin(self) -> None:
        self._current, self._previous = {}, self._current

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self._current:
            try:
                self._current[key] = self._previous[key] if key in self._previous else (compute(), None)
            except Exception as error:
                self._current[key] = None, error
        value, failure = self._current[key]
        if failure is not None:
            raise failure
        return value


_ACTIVE: ContextVar[Memo | None] = ContextVar("memo", default=None)


@contextmanager
def sharing(memo: Memo | None = None) -> Iterator[None]:
    """Share work inside this block: in `memo`, or else with the enclosing block if there is one."""
    token = _ACTIVE.set(memo or _ACTIVE.get() or Memo())
    try:
        yield
    finally:
        _ACTIVE.reset(token)


def is_sharing() -> bool:
    return _ACTIVE.get() is not None


def shared(function: Callable[..., Value], *arguments: Any) -> Value:
    """`function(*arguments)`, computed once for equal arguments inside a `sharing` block."""
    memo = _ACTIVE.get()
    if memo is None:
        return function(*arguments)
    return memo.get((function, *map(key_of, arguments)), lambda: function(*arguments))


def key_of(thing: Any) -> Any:
    """Equal for things that must behave alike. What cannot be looked into equals itself alone."""
    if isinstance(thing, Panel):
        return thing.fingerprint
    if isinstance(thing, _PLAIN):
        return type(thing), thing
    settings = _settings(thing)
    return _Itself(thing) if settings is None else (type(thing), *map(key_of, settings))


def parts(thing: Any) -> Iterator[Any]:
    """A model and everything nested in its settings."""
    yield thing
    for setting in _settings(thing) or ():
        yield from parts(setting)


def _settings(thing: Any) -> list[Any] | None:
    if isinstance(thing, tuple | list):
        return list(thing)
    if isinstance(thing, Mapping):
        return list(thing.items())
    if isinstance(thing, type):
        return None
    if is_dataclass(thing) and type(thing).__module__.startswith("sscurve."):
        return [getattr(thing, field.name) for field in fields(thing)]
    if type(thing).__module__.startswith(("sklearn.", "lightgbm.", "sscurve.")) and hasattr(
        thing, "get_params"
    ):
        return list(vars(thing).items())
    return None


class _Itself:
    """Holds on to the object, so that no other can take over its address."""

    def __init__(self, thing: Any) -> None:
        self.thing = thing

    def __hash__(self) -> int:
        return id(self.thing)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Itself) and other.thing is self.thing
