"""Graphs, adversaries, policy classes and agents, given by a name or a dict."""

import inspect
import pkgutil
import traceback
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from admdp_gym.core import checks

if TYPE_CHECKING:
    from typing_extensions import TypeIs

T = TypeVar("T")
Named: TypeAlias = str | Mapping[str, Any]


def is_named(spec: object) -> "TypeIs[Named]":
    """Whether `spec` is a name or a dict, and not the thing itself."""
    return isinstance(spec, str | Mapping)


def parameters(factory: Callable[..., Any]) -> dict[str, Any]:
    """The parameters that a user can set, with their defaults: all but the positional-only."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(factory).parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }


def call(name: str, factory: Callable[..., T], settings: Mapping[str, Any], *context: Any) -> T:
    """`factory(*context, **settings)`, once the settings are known to be its parameters."""
    valid = parameters(factory)
    kinds = [parameter.kind for parameter in inspect.signature(factory).parameters.values()]
    unknown = [key for key in settings if key not in valid]
    if unknown and inspect.Parameter.VAR_KEYWORD not in kinds:
        choices = f"Its parameters are: {', '.join(valid)}." if valid else "It takes none."
        raise ValueError(f"{name} has no parameter {unknown[0]!r}. {choices}")
    for key, default in valid.items():
        if default is inspect.Parameter.empty and key not in settings:
            raise ValueError(f"{name} needs the parameter {key!r}.")
    return factory(*context, **settings)


class Catalogue(dict[str, Callable[..., T]], Generic[T]):
    """The things of one kind that have names, each with the function or class that makes it.

    Args:
        kind: What they are, for messages.
        factories: Each is known by its own name. Its keyword parameters are its settings, and the
            first paragraph of its docstring appears in `admdp list`.
        renamed: Others, under these names.

    Examples:
        >>> def steady(gap=0.1):
        ...     return gap
        >>> Catalogue("adversary", steady).build({"name": "steady", "gap": 0.3})
        0.3
    """

    def __init__(self, kind: str, *factories: Callable[..., T], **renamed: Callable[..., T]):
        super().__init__({factory.__name__: factory for factory in factories}, **renamed)
        self.kind = kind

    def split(self, spec: Named) -> tuple[str, dict[str, Any]]:
        """The name and the settings of `"name"` or `{"name": ..., **settings}`."""
        settings = dict(spec) if isinstance(spec, Mapping) else {"name": spec}
        if "name" not in settings:
            raise ValueError(
                f"The {self.kind} {settings} needs a 'name', one of: {', '.join(self)}."
            )
        return checks.one_of(self.kind, settings.pop("name"), self), settings

    def build(self, spec: Named, *context: Any) -> T:
        """Make the thing that `spec` names. `context` fills its positional-only parameters."""
        name, settings = self.split(spec)
        return call(f"The {self.kind} {name!r}", self[name], settings, *context)


def imported(kind: str, spec: Named) -> Any:
    """The object of a spec whose name is `package.module:Class`; None for any other name."""
    found = resolved(kind, spec)
    return found and call(f"The {kind} {found[0]!r}", *found[1:])


def resolved(kind: str, spec: Named) -> tuple[str, Callable[..., Any], dict[str, Any]] | None:
    """The same spec's name, its class or function, and its settings."""
    settings = {"name": spec} if isinstance(spec, str) else dict(spec)
    name = settings.pop("name", None)
    if not (isinstance(name, str) and ":" in name):
        return None
    try:
        factory = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        if _raised_within_a_module(error):
            raise
        raise ValueError(
            f"The {kind} {name!r} cannot be imported: {error}. "
            "Write package.module:Class, and run from a folder where Python finds that module."
        ) from None
    if not callable(factory):
        raise ValueError(
            f"The {kind} {name!r} names a {type(factory).__name__}, which cannot be called. "
            "Write package.module:Class, with a class or a function that makes it."
        )
    return name, factory, settings


def _raised_within_a_module(error: Exception) -> bool:
    """Whether the module was found, and its own code failed."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_code.co_name == "<module>" for frame, _ in frames)
