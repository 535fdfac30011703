"""Downloads tokenizer files from the Hugging Face hub, for the engine."""

from tokenmill._core import TokenizerError

_FILES = ["tokenizer.json", "tokenizer_config.json"]


def download(model: str, revision: str) -> str:
    """Returns the folder of the hub's cache that holds the model's tokenizer files."""
    from huggingface_hub import snapshot_download

    try:
        return str(snapshot_download(model, revision=revision or None, allow_patterns=_FILES))
    except (OSError, ValueError) as error:
        raise TokenizerError(
            f"{model} is neither a local path nor a hub model in reach\n  {error}"
        ) from error
