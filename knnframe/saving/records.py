"""Looking inside the frozen dataclasses that a fitted workflow is made of."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any


def stored_fields(value: object) -> dict[str, object]:
    """What a dataclass is made from, by name. Any other value has no fields."""
    if not is_dataclass(value):
        return {}
    return {field.name: getattr(value, field.name) for field in fields(value) if field.init}


def parts_of(value: object) -> Iterator[object]:
    """The value, and all that its fields hold, at any depth."""
    yield value
    for part in stored_fields(value).values():
        yield from parts_of(part)


def with_parts_changed(value: Any, change: Callable[[object], Any]) -> Any:
    """The value with each of its parts put through `change`, outermost first."""
    changed = change(value)
    if changed is not value:
        return changed
    old = stored_fields(value)
    new = {name: with_parts_changed(part, change) for name, part in old.items()}
    return value if all(new[name] is old[name] for name in old) else replace(value, **new)
