"""`TypedDict` as mypy knows it, and nearly free for Python.

That of `typing` compiles every annotation, which for the model takes a tenth of a `hosttune check`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

__all__ = ["TypedDict"]

if TYPE_CHECKING:
    from typing import TypedDict
else:

    class TypedDict:
        """Called with values it gives a plain dict, and with a name and fields a new type."""

        def __init_subclass__(cls, total: bool = True) -> None:
            inherited = (vars(base).get("__annotations__", {}) for base in reversed(cls.__mro__))
            cls.__annotations__ = {key: kind for fields in inherited for key, kind in fields.items()}

        def __new__(cls, *args: object, **values: object) -> object:
            if cls is TypedDict:
                return type(args[0], (cls,), {"__annotations__": args[1]})
            return dict(*args, **values)
