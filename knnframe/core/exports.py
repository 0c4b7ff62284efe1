"""The package's public names, each imported on first use so that `import knnframe` is quick."""

import ast
import inspect
from importlib import import_module
from pathlib import Path
from typing import Any

from knnframe.core.hints import explains_calls, refuse_attribute


def export_lazily(package: dict[str, Any]) -> None:
    """Give a package, by its globals, the names that its stub file imports."""
    stub = ast.parse(Path(package["__file__"]).with_suffix(".pyi").read_bytes())
    homes = {
        alias.name: str(line.module)
        for line in stub.body
        if isinstance(line, ast.ImportFrom)
        for alias in line.names
    }

    def load(name: str) -> Any:
        if name not in homes:
            refuse_attribute(package["__name__"], name, homes)
        value = getattr(import_module(homes[name]), name)
        if inspect.isfunction(value):
            value = explains_calls(value)
            value.__module__, value.__qualname__ = package["__name__"], name  # for pickle
        return package.setdefault(name, value)

    names = sorted(homes)
    package.update(__all__=names, __getattr__=load, __dir__=lambda: [*names, "__version__"])
