"""Runs the readers of trainers that cannot be installed whole."""

import ast
import importlib.machinery
import sys
import types
from pathlib import Path

SOURCES = Path(__file__).parents[2] / "build/trainer-sources"


def taken_from(source, *wanted, **names):
    """Runs some of a file's functions, classes and assignments as they stand. `names` are its imports."""
    if isinstance(source, str):
        source = SOURCES / source

    def name_of(statement):
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement
        return getattr(target, "name", None) or getattr(target, "id", None)

    chosen = [each for each in ast.parse(source.read_text()).body if name_of(each) in wanted]
    assert set(map(name_of, chosen)) == set(wanted)
    # Annotations name what is not imported.
    module = ast.Module([*ast.parse("from __future__ import annotations").body, *chosen], [])
    names["__name__"] = __name__
    exec(compile(module, source, "exec"), names)
    return types.SimpleNamespace(**names)


def import_streaming():
    """Mosaic's package imports torchvision for its image datasets, and that has no CPU build to install."""
    import transformers.utils  # noqa: F401  It must look for the real one first.

    members = {
        "torchvision": {},
        "torchvision.datasets": {"VisionDataset": type("VisionDataset", (), {})},
        "torchvision.transforms": {},
        "torchvision.transforms.functional": {"to_tensor": None},
    }
    for name, own in members.items():
        sys.modules[name] = types.ModuleType(name)
        vars(sys.modules[name]).update(own, __spec__=importlib.machinery.ModuleSpec(name, None))
    try:
        import streaming
    finally:
        for name in members:
            del sys.modules[name]
    return streaming
