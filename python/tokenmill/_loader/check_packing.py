"""Whether a model keeps packed rows apart."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tokenmill._loader.sequences import boundaries_of, in_format

# Two lines, since some attention code finds the rows only in a batch of one.
_LENGTHS = [[7, 5, 4], [6, 10]]
_REMEDY = 'Train it with layout="padded", or with windows and no isolate_rows.'


def check_packing(model: Any) -> None:
    """Raises ValueError unless `model(**batch)` treats each row of a packed batch as if it stood alone.

    It runs a torch model on a few dozen tokens, without gradients, and leaves it as it was. Call it once the
    model has the device and the attention implementation that it will train with, on every rank.
    """
    import torch

    modes = {module: module.training for module in model.modules()}
    try:
        model.eval()
        with torch.no_grad():
            _compare(model)
    finally:
        for module, mode in modes.items():
            module.training = mode


def _compare(model: Any) -> None:
    inner = next((each for each in model.modules() if hasattr(each, "get_input_embeddings")), model)
    name, config = type(inner).__name__, getattr(inner, "config", None)
    lengths = list(itertools.chain(*_LENGTHS))
    rows = np.split(_ordinary_ids(inner, 2 * sum(lengths)), np.cumsum(lengths + lengths)[:-1])
    rows, others = rows[: len(lengths)], rows[len(lengths) :]
    # ESM scales a line's embeddings by its share of mask tokens.
    if (mask := getattr(config, "mask_token_id", None)) is not None:
        others[0][1] = mask
    if getattr(config, "is_encoder_decoder", False):
        raise ValueError(f"{name} has an encoder and a decoder, so it cannot take packed rows\n  {_REMEDY}")
    alone = [_outputs(model, {"input_ids": row[None]})[0] for row in rows]
    try:
        packed = _packed_outputs(model, rows)
    except (TypeError, RuntimeError) as error:
        raise ValueError(f"{name} cannot take a packed batch: {error}\n  {_REMEDY}") from error

    def moved_by_editing(edited: Sequence[int], watched: Sequence[int]) -> float:
        outputs = _packed_outputs(model, [others[i] if i in edited else row for i, row in enumerate(rows)])
        return max(_distance(outputs[i], packed[i]) for i in watched)

    # Two batches of one shape are mostly rounded alike, so even a faint leak shows. Where they are not, as in
    # a mixture of experts, editing one line moves the other too.
    first, second = range(len(_LENGTHS[0])), range(len(_LENGTHS[0]), len(rows))
    noise = max(moved_by_editing(second, first), moved_by_editing(first, second))
    leak = moved_by_editing(range(0, len(rows), 2), range(1, len(rows), 2))
    shift = max(map(_distance, packed, alone))
    precision = _precision(model)
    if not leak <= (min(4 * noise + 2 * precision, 16 * precision) if noise else 0) + 1e-5:
        raise ValueError(
            f"{name} lets packed rows attend to each other: editing one row moved another's outputs by "
            f"{leak:.2%}\n  {_REMEDY}"
        )
    if not shift <= 16 * precision + 1e-4:
        raise ValueError(
            f"{name} does not count a packed row's positions from its start: its outputs differ by "
            f"{shift:.2%} from those of the row alone\n  {_REMEDY}"
        )


def _ordinary_ids(model: Any, count: int) -> Any:
    """Special ids gather at the two ends of a vocabulary."""
    embeddings = model.get_input_embeddings() if hasattr(model, "get_input_embeddings") else None
    size = getattr(embeddings, "num_embeddings", 32)
    return np.random.default_rng(0).integers(size // 8, size // 2 + 1, count)


def _packed_outputs(model: Any, rows: list[Any]) -> Any:
    positions = np.concatenate([np.arange(len(row)) for row in rows]).reshape(len(_LENGTHS), -1)
    batch = {
        "input_ids": np.concatenate(rows).reshape(positions.shape),
        "position_ids": positions,
        "segment_ids": np.cumsum(positions == 0, axis=1),
    }
    return _outputs(model, batch | boundaries_of(positions)).flatten(0, 1).split([len(row) for row in rows])


def _outputs(model: Any, batch: dict[str, Any]) -> Any:
    device = next(model.parameters()).device
    result = model(**{name: value.to(device) for name, value in in_format(batch, "torch").items()})
    outputs = result if hasattr(result, "shape") else result[0]
    if outputs.shape[:2] != batch["input_ids"].shape:
        raise ValueError(
            f"the model has no output for each token, so it cannot take packed rows\n  {_REMEDY}"
        )
    return outputs.float()


def _distance(outputs: Any, expected: Any) -> float:
    """Relative to how much the outputs vary, since logits may share any offset."""
    finite = expected.isfinite()
    difference, expected = (outputs - expected)[finite], expected[finite]
    return float(difference.norm() / (expected - expected.mean()).norm())


def _precision(model: Any) -> float:
    import torch

    device = next(model.parameters()).device.type
    types = {
        weight.dtype
        for weight in model.parameters()
        if weight.dtype.itemsize > 1 and weight.is_floating_point()
    }
    if torch.is_autocast_enabled(device):
        types.add(torch.get_autocast_dtype(device))
    if device == "cuda" and torch.get_float32_matmul_precision() != "highest":
        types.add(torch.float16)  # TF32 has as many digits.
    return float(max(torch.finfo(each).eps for each in types | {torch.float32}))
