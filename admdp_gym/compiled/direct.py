"""Calls that skip the look at their arguments' types."""

from collections.abc import Callable
from typing import Any

import numba


class Direct:
    """`call` is a compiled function, for arguments of the same types as in the first call.

    Typing a struct takes ten times as long as a game's step. Nothing is checked after the first
    call, so the caller must see to it that each array keeps its dtype, dimensions and layout.
    """

    def __init__(self, function: Any) -> None:
        self._function = function
        self.call: Callable[..., Any] = function if numba.config.DISABLE_JIT else self._first

    def _first(self, *arguments: Any) -> Any:
        answer = self._function(*arguments)
        self.call = self._function.compile(tuple(map(numba.typeof, arguments)))
        return answer

    def __reduce__(self) -> Any:
        return Direct, (self._function,)
