"""Turn text into token datasets, and back."""

# The command line imports this package, so it loads nothing but the engine until a name is used.
from tokenmill._core import DataError, DatasetError, Error, TokenizerError, __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokenmill._added_token import AddedToken
    from tokenmill._batch_encoding import BatchEncoding
    from tokenmill._build import build
    from tokenmill._check_packing import check_packing
    from tokenmill._dataset import Dataset, open
    from tokenmill._diff import diff
    from tokenmill._loader import Loader
    from tokenmill._sequences import Sequences
    from tokenmill._tokenizer import Tokenizer

# Imported on first use, by the module that defines each.
_LAZY = {
    "AddedToken": "_added_token",
    "BatchEncoding": "_batch_encoding",
    "Dataset": "_dataset",
    "Loader": "_loader",
    "Sequences": "_sequences",
    "Tokenizer": "_tokenizer",
    "build": "_build",
    "check_packing": "_check_packing",
    "diff": "_diff",
    "open": "_dataset",
}
_MODULES = ("calibration", "chat", "lightning", "megatron", "prompts", "protein", "ray", "swift")

__all__ = [
    "AddedToken",
    "BatchEncoding",
    "DataError",
    "Dataset",
    "DatasetError",
    "Error",
    "Loader",
    "Sequences",
    "Tokenizer",
    "TokenizerError",
    "__version__",
    "build",
    "check_packing",
    "diff",
    "open",
]


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name in _MODULES:
        return import_module(f"tokenmill.{name}")
    if name not in _LAZY:
        raise AttributeError(f"module 'tokenmill' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"tokenmill.{_LAZY[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*__all__, *(name for name in globals() if name in _MODULES or name.startswith("__"))})
