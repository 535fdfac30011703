"""The tokenizer object's part for chats."""

import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any

from tokenmill import _core
from tokenmill._tokenizer.batches import Batching


class Chatting(Batching):
    @property
    def chat_template(self) -> str | dict[str, str] | None:
        """A Jinja template, or several by name."""
        return copy.copy(self._settings.get("chat_template"))

    @chat_template.setter
    def chat_template(self, template: str | Mapping[str, str] | None) -> None:
        self._apply(config={"chat_template": dict(template) if isinstance(template, Mapping) else template})

    def apply_chat_template(
        self,
        conversation: Any,
        tools: Sequence[Mapping[str, Any]] | None = None,
        documents: Sequence[Mapping[str, Any]] | None = None,
        chat_template: str | None = None,
        add_generation_prompt: bool = False,
        continue_final_message: bool | str = False,
        tokenize: bool = True,
        *,
        padding: bool | str = False,
        truncation: bool = False,
        max_length: int | None = None,
        return_tensors: str | None = None,
        return_dict: bool = True,
        return_assistant_tokens_mask: bool = False,
        tokenizer_kwargs: Mapping[str, Any] | None = None,
        **variables: Any,
    ) -> Any:
        """Renders and encodes a conversation or a batch of them, as transformers 5 does.

        The assistant mask needs no generation tags: without them it marks what a build would train.
        """
        from tokenmill._chat import template as chats

        if return_assistant_tokens_mask and not (tokenize and return_dict):
            raise ValueError("return_assistant_tokens_mask needs tokenize and return_dict")
        if continue_final_message and (add_generation_prompt or return_assistant_tokens_mask):
            raise ValueError(
                "continue_final_message goes with neither a generation prompt nor an assistant mask"
            )
        if variables.pop("sanitize_control_tokens", None) or (
            tokenize and self._settings.get("sanitize_control_tokens")
        ):
            raise NotImplementedError(
                "for sanitize_control_tokens, use chat.Encoder, which keeps them as text"
            )
        if any(map(callable, tools or ())):
            raise NotImplementedError("tools must be JSON schemas, not functions")
        template = _core.template_to_apply(self, chat_template, tools is not None)
        first = conversation[0] if isinstance(conversation, list | tuple) and conversation else None
        is_batch = isinstance(first, list | tuple) or hasattr(first, "messages")
        batch = [chats.plain_messages(one) for one in (conversation if is_batch else [conversation])]
        if not batch[0]:
            raise ValueError("the conversation is empty")
        variables = {
            **self.special_tokens_map,
            **variables,
            "tools": tools,
            "documents": documents,
            "add_generation_prompt": add_generation_prompt,
        }

        if continue_final_message:
            field = continue_final_message if isinstance(continue_final_message, str) else "content"
            rendered: list[tuple[str, chats.Spans]]
            rendered = [(chats.render_open(template, messages, variables, field), []) for messages in batch]
        else:
            rendered = [chats.render(template, messages, variables) for messages in batch]
        texts, spans = [text for text, _ in rendered], [spans for _, spans in rendered]
        if not tokenize:
            return texts if is_batch else texts[0]

        options: dict[str, Any] = {"padding": padding, "truncation": truncation, "max_length": max_length}
        if self._settings.get("tokenizer_class") == "MistralCommonBackend":
            options["split_special_tokens"] = False  # It finds none in text, but the template's are not text.
        options.update(tokenizer_kwargs or {}, add_special_tokens=False)
        encoded = self(texts if is_batch else texts[0], return_tensors=return_tensors, **options)
        if return_assistant_tokens_mask:
            if not re.search(r"\{%[-+]?\s*generation\s*[-+]?%\}", template):
                spans = chats.answer_spans(self, template, batch, texts, variables)
            offsets = self(texts, **{**options, "return_offsets_mapping": True})["offset_mapping"]
            masks = list(map(chats.mask_of, offsets, spans))
            encoded["assistant_masks"] = masks if is_batch or return_tensors else masks[0]
            encoded.convert_to_tensors(return_tensors)
        return encoded if return_dict else encoded["input_ids"]
