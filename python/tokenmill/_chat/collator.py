"""Joins a batch's ids with what the model's processor makes of its media."""

from __future__ import annotations

import base64
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from tokenmill._chat.media import Media
from tokenmill._chat.processor_inputs import KINDS, hears_videos, inputs_for, placeholder_of, with_settings
from tokenmill._core import DataError

if TYPE_CHECKING:
    from tokenmill._loader.loader import Loader
    from tokenmill._loader.sequences import Sequences

_Items = Sequence[Mapping[str, Any]]
_LISTS = [kind + ending for kind in KINDS for ending in ("s", "")]
_IGNORED = -100


class MediaCollator:
    """Adds pixels, sound features and token types to the batches of `data`, and checks that they fit the ids.

    Call it with a `Loader`'s batch, or give it to a trainer in the place of `Sequences.collate`. It returns
    torch tensors, as `model(**batch)` takes them, and raises DataError where a run is not what the processor
    makes of its file.

    Args:
        data: A `Sequences` or a `Loader`, in the padded layout.
        processor: The model's, from transformers. A copy gets the build's media settings.
        media_dir: Where relative paths start, if not where they did for the build.
    """

    def __init__(
        self, data: Sequences | Loader, processor: Any, *, media_dir: str | os.PathLike[str] | None = None
    ) -> None:
        manifests = [dataset.manifest for dataset, _ in data._mix if "media" in dataset.columns]
        if not manifests:
            raise ValueError('no dataset has the column "media"; build chats with the model\'s own folder')
        # A validation split has no counts of its own.
        counted = [each for each in manifests if "media_tokens" in each["records"].get("counts", {})]
        settings = [_option(each, "media_settings") or {} for each in counted or manifests]
        if any(each != settings[0] for each in settings):
            raise ValueError("the datasets were built with different media_settings\n  Build them alike.")
        folders = (
            [_option(each, "media_dir") or "" for each in manifests] if media_dir is None else [media_dir]
        )
        self._folders = [*dict.fromkeys(map(Path, folders))]
        self._processor = with_settings(processor, settings[0])
        self._collate = getattr(data, "collate", None)

    def __call__(self, batch: Mapping[str, Any] | _Items) -> dict[str, Any]:
        if isinstance(batch, Mapping):
            return self._join(batch)
        if self._collate is None:
            raise TypeError("a MediaCollator for a Loader takes its batches, not a list of rows")
        return self._join(self._collate(batch))

    def _join(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        import torch

        if "attention_mask" not in batch or "position_ids" in batch:
            raise ValueError('a model places media only in rows of their own\n  Use layout="padded".')
        joined = {
            name: torch.as_tensor(value)
            for name, value in batch.items()
            if name not in _LISTS and not isinstance(value, list)
        }
        ids = joined["input_ids"]
        is_feature = self._is_feature(ids) & joined["attention_mask"].bool()
        listed: Sequence[_Items] = batch.get("media") or [[]] * len(ids)
        if any(has_some and not items for has_some, items in zip(is_feature.any(1), listed, strict=True)):
            raise DataError(
                'a row has placeholders, but the batch lists no "media" for it\n'
                "  Keep that column: under Trainer, pass remove_unused_columns=False."
            )
        output = self._process(batch, listed)
        theirs = output.pop("input_ids")
        places = [
            (ours.nonzero()[:, 0], other.nonzero()[:, 0])
            for ours, other in zip(is_feature, self._is_feature(theirs), strict=True)
        ]
        for row, items in enumerate(listed):
            _check_row(ids[row], theirs[row], *places[row], items)
        for name, value in output.items():
            if name == "cross_attention_mask":
                joined[name] = _carried_on(value, ids, places)
            elif name == "mm_token_type_ids" and hasattr(self._processor, "create_mm_token_type_ids"):
                # They may go by markers that the template has written.
                joined[name] = torch.tensor(self._processor.create_mm_token_type_ids(ids))
            elif name == "token_type_ids" and "labels" in output:
                # PaliGemma's tell the answer from the prompt, which attends both ways.
                joined[name] = (joined["labels"] != _IGNORED).long().cummax(1).values
            elif name in ("attention_mask", "labels"):
                continue
            elif torch.is_tensor(value) and value.shape == theirs.shape and not value.is_floating_point():
                joined[name] = _scattered(value, ids, places)
            elif name != "video_metadata":
                joined[name] = value
        if hears_videos(self._processor) and "video_grid_thw" in output:
            joined["use_audio_in_video"] = True
        return joined

    def _is_feature(self, ids: Any) -> Any:
        """Where a model puts a medium's features, or its processor's markers for them."""
        import torch

        processor = self._processor
        known = [
            number
            for kind in KINDS
            for number in getattr(
                processor, f"{kind}_token_ids", [getattr(processor, f"{kind}_token_id", None)]
            )
            if number is not None
        ]
        tokens = [token for kind in KINDS if (token := placeholder_of(processor, kind))]
        return torch.isin(ids, torch.tensor(known + processor.tokenizer.convert_tokens_to_ids(tokens)))

    def _process(self, batch: Mapping[str, Any], listed: Sequence[_Items]) -> dict[str, Any]:
        """Even without media, the processor shows which token types the model wants."""
        media = [[self._find(item, batch, row) for item in items] for row, items in enumerate(listed)]
        texts = [self._text_for(items) or "." for items in listed]
        try:
            inputs = inputs_for(self._processor, media)
        except (OSError, ValueError) as error:
            raise DataError(f"cannot load a batch's media: {error}\n  Build the dataset again.") from error
        return dict(self._processor(text=texts, **inputs, padding=True, return_tensors="pt"))

    def _text_for(self, items: _Items) -> str:
        """Some models treat media that touch each other as one group."""
        text, end = "", None
        for item in items:
            if not (placeholder := placeholder_of(self._processor, item["type"])):
                raise DataError(f"{type(self._processor).__name__} takes no {item['type']}")
            text += ("" if end in (None, item["start"]) else "\n") + placeholder
            end = item["start"] + item["tokens"]
        return text

    def _find(self, item: Mapping[str, Any], batch: Mapping[str, Any], row: int) -> Media:
        kind, source = item["type"], item["path"]
        if "index" in item:
            kept = next((batch[name][row] for name in (kind + "s", kind) if name in batch), None)
            if not kept:
                raise DataError(
                    f"a record holds its {kind} as bytes, and the dataset has not kept them\n"
                    f'  Put them into the field {kind}s, and build with keep=["{kind}s"].'
                )
            source = kept[item["index"]] if isinstance(kept, list) else kept
        return Media(kind, 0, [*map(self._open, source)] if isinstance(source, list) else self._open(source))

    def _open(self, source: str | Mapping[str, Any]) -> Path | BinaryIO:
        """As the build has found it."""
        if isinstance(source, Mapping):
            if coded := next(filter(None, map(source.get, ("bytes", "data", "base64"))), None):
                return io.BytesIO(base64.b64decode(coded.rpartition(",")[2]))
            return self._open(source.get("path") or source["url"])
        paths = [folder / source.removeprefix("file://") for folder in self._folders]
        if found := [*filter(os.path.isfile, paths)]:
            if not all(path.samefile(found[0]) for path in found):
                raise DataError(
                    f"{source!r} is in the media folders of several datasets\n"
                    "  Build them with one media_dir, and paths that start there."
                )
            return found[0]
        if source.startswith("data:") or (len(source) >= 88 and not {*"._-"} & {*source}):
            return self._open({"data": source})
        raise DataError(
            f"the file {str(paths[0])!r} is gone\n  Say where relative paths start with media_dir."
        )


def _option(manifest: Mapping[str, Any], name: str) -> Any:
    return (manifest.get("build") or {}).get("options", {}).get(name)


def _check_row(ours: Any, theirs: Any, our_places: Any, their_places: Any, items: _Items) -> None:
    """From each medium's first feature to its last, all ids must be the processor's."""
    faulty = items
    if len(our_places) == len(their_places):
        faulty = []
        for item in items:
            inside = (our_places >= item["start"]) & (our_places < item["start"] + item["tokens"])
            mine, other = our_places[inside], their_places[inside]
            if len(mine) and not ours[mine[0] : mine[-1] + 1].equal(theirs[other[0] : other[-1] + 1]):
                faulty.append(item)
    if faulty:
        names = ", ".join(repr(item["path"] or f"an embedded {item['type']}") for item in faulty)
        raise DataError(
            f"the ids for {names} are not the processor's: the row has {len(our_places):,} media tokens, and "
            f"the processor makes {len(their_places):,}\n"
            "  Build again if a file has changed, and use the processor of the model that the build named."
        )


def _scattered(values: Any, ids: Any, places: list[tuple[Any, Any]]) -> Any:
    """The processor's value at each feature, and 0 elsewhere."""
    spread = values.new_zeros(ids.shape)
    for row, (ours, theirs) in enumerate(places):
        spread[row, ours] = values[row, theirs]
    return spread


def _carried_on(values: Any, ids: Any, places: list[tuple[Any, Any]]) -> Any:
    """Each token sees what the last image before it does."""
    spread = values.new_zeros((*ids.shape, *values.shape[2:]))
    for row, (ours, theirs) in enumerate(places):
        for our_place, their_place in zip(ours.tolist(), theirs.tolist(), strict=True):
            spread[row, our_place:] = values[row, their_place]
    return spread
