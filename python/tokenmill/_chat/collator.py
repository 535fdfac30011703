"""Joins a batch's ids with what the model's processor makes of its media."""

from __future__ import annotations

import base64
import copy
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from tokenmill._chat.media import Media
from tokenmill._chat.processor_inputs import (
    KINDS,
    Loading,
    hears_videos,
    inputs_for,
    placeholder_of,
    with_settings,
)
from tokenmill._chat.swift_inputs import GridLoading, StoredMedia, SwiftLoading
from tokenmill._core import DataError

if TYPE_CHECKING:
    from tokenmill._loader.loader import Loader
    from tokenmill._loader.sequences import Sequences

_Items = Sequence[Mapping[str, Any]]
_LISTS = [kind + ending for kind in KINDS for ending in ("s", "")]
_SIDES = ("chosen_", "rejected_")
_IGNORED = -100
_REMEDY = "Build again if a file has changed, and use the processor of the model that the build named."
_NAMED_REMEDY = (
    "A named template sizes media as ms-swift does, which may not be as the processor does. Build every "
    "dataset with the model's own template, or with media_settings under which the two agree."
)


class MediaCollator:
    """Adds pixel values, audio features and token types to batches, and checks that they fit the ids.

    Call it with a `Loader`'s batch, or give it to a trainer in the place of `Sequences.collate`. It returns
    torch tensors, as `model(**batch)` takes them. It raises DataError if the stored tokens of an image, a
    video or a sound are not those that the processor makes of its file. For preference pairs it gives
    each key twice, after "chosen_" and after "rejected_".

    Args:
        data: A `Sequences` or a `Loader`, in the padded layout.
        processor: The model's processor from transformers. A copy of it gets the build's media settings.
        media_dir: The folder in which relative paths start. The default is that of the build.
    """

    def __init__(
        self, data: Sequences | Loader, processor: Any, *, media_dir: str | os.PathLike[str] | None = None
    ) -> None:
        manifests = [
            dataset.manifest for dataset, _ in data._mix if {"media", "chosen_media"} & {*dataset.columns}
        ]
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
        self._folders = [*dict.fromkeys(Path(folder).absolute() for folder in folders)]
        self._processor = _with_pad_token(with_settings(processor, settings[0]))
        self._loading = _loading_for(counted or manifests, processor)
        # A hook's grid means what its author likes.
        self._has_own_grids = not any(_option(each, "media_hook") for each in manifests)
        is_sized_apart = any(map(_is_named, manifests)) and not self._loading.resizes
        self._remedy = f"{_REMEDY}\n  {_NAMED_REMEDY}" if is_sized_apart else _REMEDY
        self._kept = {name for dataset, _ in data._mix for name in _LISTS if name in dataset.columns}
        self._collate = getattr(data, "collate", None)

    def __call__(self, batch: Mapping[str, Any] | _Items) -> dict[str, Any]:
        if not isinstance(batch, Mapping):
            if self._collate is None:
                raise TypeError("a MediaCollator for a Loader takes its batches, not a list of rows")
            return self(self._collate(batch))
        if "chosen_input_ids" not in batch:
            return self._join(batch)
        return {
            side + name: value for side in _SIDES for name, value in self._join(_side_of(batch, side)).items()
        }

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
            _check_row(ids[row], theirs[row], *places[row], items, self._remedy)
        if self._has_own_grids:
            _check_grids([item for items in listed for item in items], output, self._remedy)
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
            elif name.endswith("token_type_ids"):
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
            inputs = inputs_for(self._processor, media, self._loading)
        except (OSError, ValueError):
            self._blame(listed, media)
            raise
        images = inputs.get("images")
        # Mllama's processor pads a row without images only between rows that have some.
        is_framed = type(self._processor).__name__ == "MllamaProcessor" and images and not all(images)
        if images and is_framed:
            image, text = next(filter(None, images))[:1], placeholder_of(self._processor, "image")
            inputs["images"], texts = [image, *images, image], [text, *texts, text]
        output = self._processor(text=texts, **inputs, padding=True, return_tensors="pt")
        return {name: value[1:-1] if is_framed else value for name, value in output.items()}

    def _blame(self, listed: Sequence[_Items], media: Sequence[Sequence[Media]]) -> None:
        """Raises for the first medium that cannot be loaded alone."""
        for items, row in zip(listed, media, strict=True):
            for item, found in zip(items, row, strict=True):
                try:
                    inputs_for(self._processor, [[found]], self._loading)
                except (OSError, ValueError) as error:
                    raise DataError(
                        f"cannot load {_names_of([item])}: {error}\n"
                        "  The build reads only headers. Mend the file or remove its record, and build again."
                    ) from error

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
            if not kept and {kind + "s", kind} & self._kept - batch.keys():
                raise DataError(
                    f"a record holds its {kind} as bytes, and the batch lacks the column that keeps them\n"
                    f'  Name it in `columns`. In a mix, build every dataset with keep=["{kind}s?"].'
                )
            if not kept:
                raise DataError(
                    f"a record holds its {kind} as bytes, and the dataset has not kept them\n"
                    f'  Put them into the field {kind}s, and build with keep=["{kind}s"].'
                )
            source = kept[item["index"]] if isinstance(kept, list) else kept
        file = [*map(self._open, source)] if isinstance(source, list) else self._open(source)
        return StoredMedia(kind, 0, file, item["grid"])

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


def _side_of(batch: Mapping[str, Any], side: str) -> dict[str, Any]:
    """A rejected side has the chosen side's files, unless its record lists others."""
    shared = {name: value for name, value in batch.items() if not name.startswith(_SIDES)}
    own = {name.removeprefix(side): value for name, value in batch.items() if name.startswith(side)}
    for name in own.keys() & shared.keys() & {*_LISTS}:
        own[name] = [files or common for files, common in zip(own[name], shared[name], strict=True)]
    return shared | own


def _option(manifest: Mapping[str, Any], name: str) -> Any:
    return (manifest.get("build") or {}).get("options", {}).get(name)


def _is_named(manifest: Mapping[str, Any]) -> bool:
    return "swift_version" in (_option(manifest, "chat_template") or {})


def _loading_for(manifests: Sequence[Mapping[str, Any]], processor: Any) -> type[Loading]:
    if not all(map(_is_named, manifests)):
        return Loading
    has_grids = hasattr(getattr(processor, "image_processor", None), "merge_size") and all(
        (_option(each, "media") or "").startswith("qwen") and not _option(each, "media_hook")
        for each in manifests
    )
    return GridLoading if has_grids else SwiftLoading


def _with_pad_token(processor: Any) -> Any:
    """The processor must pad to make tensors, though its padding is thrown away."""
    if processor.tokenizer.pad_token is None:
        tokenizer = processor.tokenizer = copy.deepcopy(processor.tokenizer)
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.convert_ids_to_tokens(0)
    return processor


def _names_of(items: _Items) -> str:
    return ", ".join(repr(item["path"] or f"an embedded {item['type']}") for item in items)


def _check_grids(items: _Items, output: Mapping[str, Any], remedy: str) -> None:
    """Another shape can have as many tokens."""
    for kind in KINDS:
        ours, theirs = [item for item in items if item["type"] == kind], output.get(f"{kind}_grid_thw")
        if theirs is None or len(theirs) != len(ours):
            continue
        for item, grid in zip(ours, theirs.tolist(), strict=True):
            if len(item["grid"]) == len(grid) and item["grid"] != grid:
                raise DataError(
                    f"the grid for {_names_of([item])} is not the processor's: the row has {item['grid']}, "
                    f"and the processor makes {grid}\n  {remedy}"
                )


def _check_row(
    ours: Any, theirs: Any, our_places: Any, their_places: Any, items: _Items, remedy: str
) -> None:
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
        raise DataError(
            f"the ids for {_names_of(faulty)} are not the processor's: the row has {len(our_places):,} media "
            f"tokens, and the processor makes {len(their_places):,}\n  {remedy}"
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
