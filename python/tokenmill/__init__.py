"""Turn text into token datasets, and back."""

# The command line imports this package, so it loads nothing but the engine until a name is used.
from tokenmill._core import DataError, DatasetError, Error, TokenizerError, __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokenmill._build.build import build
    from tokenmill._build.count import count
    from tokenmill._curation.decontaminate import decontaminate
    from tokenmill._dataset.dataset import Dataset, open
    from tokenmill._dataset.diff import diff
    from tokenmill._dataset.operations import merge, select
    from tokenmill._dataset.search import search
    from tokenmill._export.export import export
    from tokenmill._loader.check_packing import check_packing
    from tokenmill._loader.loader import Loader
    from tokenmill._loader.sequences import Sequences
    from tokenmill._tokenizer.added_token import AddedToken
    from tokenmill._tokenizer.batch_encoding import BatchEncoding
    from tokenmill._tokenizer.tokenizer import Tokenizer
    from tokenmill._tokenizer.training import train_tokenizer

# Imported on first use, by the module that defines each.
_LAZY = {
    "AddedToken": "_tokenizer.added_token",
    "BatchEncoding": "_tokenizer.batch_encoding",
    "Dataset": "_dataset.dataset",
    "Loader": "_loader.loader",
    "Sequences": "_loader.sequences",
    "Tokenizer": "_tokenizer.tokenizer",
    "build": "_build.build",
    "check_packing": "_loader.check_packing",
    "count": "_build.count",
    "decontaminate": "_curation.decontaminate",
    "diff": "_dataset.diff",
    "export": "_export.export",
    "merge": "_dataset.operations",
    "open": "_dataset.dataset",
    "search": "_dataset.search",
    "select": "_dataset.operations",
    "train_tokenizer": "_tokenizer.training",
}
_MODULES = ("calibration", "chat", "lightning", "megatron", "prompts", "protein", "ray", "swift", "trl")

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
    "count",
    "decontaminate",
    "diff",
    "export",
    "merge",
    "open",
    "search",
    "select",
    "train_tokenizer",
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
