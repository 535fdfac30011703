"""Turn text into token datasets, and back."""

# The command line imports this package, so nothing here may import NumPy or another slow module.
from tokenmill._core import DataError, DatasetError, Error, Tokenizer, TokenizerError, __version__

__all__ = [
    "DataError",
    "DatasetError",
    "Error",
    "Tokenizer",
    "TokenizerError",
    "__version__",
]
