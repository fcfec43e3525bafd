"""An `EnvSpec` that can be written as JSON, as Minari does, whatever files and arrays it holds."""

import dataclasses
import os
from typing import Any

import gymnasium as gym
import networkx as nx
import numpy as np
from gymnasium.envs.registration import EnvSpec

from admdp_gym.files.frames import Frame

_SPECIAL = os.PathLike, np.ndarray, np.generic, nx.Graph, gym.Env


class _PortableSpec(EnvSpec):
    def to_json(self) -> str:
        entry: Any = self.entry_point
        entry = f"{entry.__module__}:{entry.__qualname__}" if isinstance(entry, type) else entry
        vector = self.vector_entry_point if isinstance(self.vector_entry_point, str) else None
        changes = {"entry_point": entry, "vector_entry_point": vector, "kwargs": plain(self.kwargs)}
        return EnvSpec.to_json(dataclasses.replace(self, **changes))


def portable(spec: EnvSpec) -> EnvSpec:
    """The spec itself, or a copy whose `to_json` spells out all that JSON lacks."""
    if not (_holds_special(spec.kwargs) or isinstance(spec.entry_point, type)):
        return spec
    fields = [field.name for field in dataclasses.fields(spec) if field.init]
    return _PortableSpec(**{name: getattr(spec, name) for name in fields})


def _holds_special(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_special, value.values()))
    if isinstance(value, list | tuple):
        return bool(value) and _holds_special(value[0])
    return isinstance(value, _SPECIAL) or hasattr(type(value), "columns")


def plain(value: Any, *, brief: bool = False) -> Any:
    """A value in JSON's types. If `brief`, arrays, graphs and other objects are only named."""
    if brief and not isinstance(
        value, dict | list | tuple | str | int | float | os.PathLike | None
    ):
        return f"<{type(value).__name__}>"
    if isinstance(value, nx.Graph):
        both_ways = value if value.is_directed() else value.to_directed(as_view=True)
        data = plain(nx.node_link_data(both_ways, edges="edges"))
        for node, written in zip(value, data["nodes"], strict=True):
            if "name" in written:  # which would be read back as its label
                written.setdefault("label", str(node))
        return {"name": "node_link", "data": data}
    if isinstance(value, gym.Env) and value.spec is not None:
        return {"name": "gymnasium", "id": value.spec.id, "arguments": plain(value.spec.kwargs)}
    if hasattr(type(value), "columns"):
        return Frame.of(value).as_json()
    if isinstance(value, dict):
        return {key: plain(item, brief=brief) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, brief=brief) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value
