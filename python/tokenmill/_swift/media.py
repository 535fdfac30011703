"""A definition's fields for images, video and audio. The text for each tag comes from the template."""

import contextlib
import re
import sys
from typing import Any
from unittest import mock

from tokenmill._swift.media_classes import BY_VERSION, TEXT_ONLY, find_media
from tokenmill._swift.probe import Probe

_MEDIA = ("image", "video", "audio")
_SLOT = "{{MEDIA}}"
_NUMBER = 8765


def keeps_text_rows(probe: Probe) -> bool:
    """Whether the class's code for media is known to leave a row of text alone. Much of it needs a model."""
    name = probe.library.template_class(probe.name).__name__
    return name in TEXT_ONLY or (
        name != "FlorenceTemplate" and find_media("4.5.2", probe.name, name) is not None
    )


def media_fields(probe: Probe) -> tuple[dict[str, Any], str]:
    """With the reason for any medium that ms-swift takes and they lack."""
    library, cls = probe.library, probe.library.template_class(probe.name)
    has_tags = any(
        f"{medium}_placeholder" in vars(one) for one in library.own_classes(probe.name) for medium in _MEDIA
    )
    if library.version not in BY_VERSION:
        known, cause = None, f"tokenmill follows them only for ms-swift {' and '.join(BY_VERSION)}"
    else:
        known, cause = (
            find_media(library.version, probe.name, cls.__name__),
            "the model's own code counts them",
        )
    if known is None:
        return {}, cause if has_tags or library.overrides(probe.name, "replace_tag", "_encode") else ""
    media: dict[str, Any] = {"family": known.family, "rules": {}}
    for medium, rule in known.rules.items():
        tag = known.tags.get(medium) or _tag(probe, medium) or _SLOT
        if rule.get("rule") == "fixed" and "tokens" not in rule:
            rule = {**rule, "tokens": tag.count(rule["token"])}
            tag = tag.replace(rule["token"] * rule["tokens"], rule["token"])
        media[medium] = tag
        media["rules"].update({medium: rule} if rule else {})
    fields = {"media": media, **known.limit, "puts_media_first": known.comes_first}
    return {key: one for key, one in fields.items() if one}, known.lacks


def _tag(probe: Probe, medium: str) -> str:
    """Asks the template, with stubs for all that would read a file."""
    template = probe.template()
    template.processor.image_seq_length = 1
    stub = mock.MagicMock(FPS=2)
    stub.fetch_video.return_value = ((stub, stub), stub)
    inputs = mock.MagicMock(chat_template_kwargs={})
    with contextlib.ExitStack() as stack:
        stack.enter_context(
            mock.patch.dict(sys.modules, dict.fromkeys(["qwen_vl_utils", "qwen_omni_utils"], stub))
        )
        for module in {sys.modules[one.__module__] for one in probe.library.own_classes(probe.name)}:
            for name in filter(re.compile("load_(audio|video)|_process_image").match, [*vars(module)]):
                stack.enter_context(mock.patch.object(module, name, lambda *_, **__: [stub]))
        pieces = template.replace_tag(medium, _NUMBER - 1, inputs)
    # A negative id holds the run's place.
    return "".join(one if isinstance(one, str) else _SLOT for one in pieces).replace(
        str(_NUMBER), "{{NUMBER}}"
    )
