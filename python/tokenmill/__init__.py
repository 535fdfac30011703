"""Turn text into token datasets, and back."""

# The command line imports this package, so nothing here may import NumPy or another slow module.
from tokenmill._build import build
from tokenmill._core import DataError, DatasetError, Error, Tokenizer, TokenizerError, __version__
from tokenmill._dataset import Dataset, open
from tokenmill._loader import Loader

__all__ = [
    "DataError",
    "Dataset",
    "DatasetError",
    "Error",
    "Loader",
    "Tokenizer",
    "TokenizerError",
    "__version__",
    "build",
    "open",
]
