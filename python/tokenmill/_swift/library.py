"""One face for the templates of ms-swift 2, 3 and 4."""

import copy
import functools
import importlib
import types
from collections.abc import Iterator
from typing import Any
from unittest import mock

Record = dict[str, Any]


class Refusal(ValueError):
    """A template, or a part of one, that no definition reproduces."""


class Library:
    """ms-swift 3 and 4."""

    def __init__(self, version: str, module: Any) -> None:
        self.version = version
        self.release = tuple(int(part) for part in version.split(".")[:2])
        self._module = module

    def names(self) -> list[str]:
        return sorted(self._module.TEMPLATE_MAPPING)

    def find(self, name: str) -> str | None:
        """Version 2 has hyphens in some names where later ones have underscores, and lacks one "_hf"."""
        known = self._module.TEMPLATE_MAPPING
        earlier = "llava1_5" if name == "llava1_5_hf" else name.replace("_", "-")
        return next((one for one in (name, earlier) if one in known), None)

    def meta(self, name: str) -> Any:
        return self._module.TEMPLATE_MAPPING[name]

    def template_class(self, name: str) -> Any:
        return self.meta(name).template_cls

    def own_classes(self, name: str) -> list[Any]:
        """Those that add to the plain template, the most derived first."""
        plain = self._module.Template.__mro__
        return [one for one in self.template_class(name).__mro__ if one not in plain]

    def own_texts(self, name: str, *methods: str) -> list[str]:
        """The strings in those methods of its own classes."""
        functions = (vars(one).get(method) for one in self.own_classes(name) for method in methods)
        codes = (function.__code__ for function in functions if hasattr(function, "__code__"))
        return sorted({text for code in codes for text in _texts_in(code)})

    def overrides(self, name: str, *methods: str) -> bool:
        return any(method in vars(one) for one in self.own_classes(name) for method in methods)

    def own_placeholders(self, name: str) -> Any:
        """A new template writes its tokenizer's ids into a list of its class. This lends it a copy."""
        cls = self.template_class(name)
        return mock.patch.object(
            cls, "placeholder_tokens", [*getattr(cls, "placeholder_tokens", [])], create=True
        )

    def make(self, name: str, processor: Any, model: Any, **options: Any) -> Any:
        """A template for training, with no length limit."""
        with self.own_placeholders(name):
            if self.release >= (4, 0):
                template = self._module.get_template(processor, template_type=name, **options)
            else:
                template = self._module.get_template(name, processor, **options)
        template.model = model
        template.set_mode("train")
        if getattr(template, "_agent_template", None) or "agent_template" in vars(template):
            # As after its first row with a call: until then it writes all results in ChatML.
            template.agent_template.template_meta = template.template_meta
        return template

    def encode(self, template: Any, record: Record) -> Record:
        return dict(template.encode(copy.deepcopy(record)))

    def skip_media_code(self, template: Any) -> None:
        template._encode = types.MethodType(self._module.Template._encode, template)


class Library2(Library):
    """Its templates are objects with no meta, and its records have a history."""

    def meta(self, name: str) -> Any:
        return self._module.TEMPLATE_MAPPING[name]["template"]

    def template_class(self, name: str) -> Any:
        return type(self.meta(name))

    def make(self, name: str, processor: Any, model: Any, **options: Any) -> Any:
        tokenizer = copy.copy(processor.tokenizer)
        tokenizer.processor = processor
        template = self._module.get_template(name, tokenizer, model=model, **options)
        template._is_training = True
        return template

    def encode(self, template: Any, record: Record) -> Record:
        messages = list(record["messages"])
        system = messages.pop(0)["content"] if messages[0]["role"] == "system" else None
        rounds = list(zip(messages[::2], messages[1::2], strict=True))
        if any(answer["role"] != "assistant" or "tool_calls" in answer for _, answer in rounds):
            raise ValueError("version 2 has no such record")
        *history, (query, response) = ([one["content"] for one in both] for both in rounds)
        *roles, (role, _) = ([one["role"] for one in both] for both in rounds)
        own = {"history": history, "history_roles": roles, "query": query, "query_role": role}
        others = {key: value for key, value in record.items() if key != "messages"}
        return dict(
            template.encode({**copy.deepcopy(others), **own, "system": system, "response": response})[0]
        )


@functools.cache
def load_library() -> Library:
    try:
        version = importlib.import_module("swift").__version__
        if version.startswith("2."):
            return Library2(version, importlib.import_module("swift.llm.utils.template"))
        module = "swift.llm.template" if version.startswith("3.") else "swift.template"
        return Library(version, importlib.import_module(module))
    except (AttributeError, ImportError, RuntimeError) as error:
        cause = str(error).strip().rpartition("\n")[2]
        raise ImportError(f"converting needs ms-swift: pip install ms-swift==4.5.2 ({cause})") from error


def _texts_in(code: Any) -> Iterator[str]:
    for constant in code.co_consts:
        if isinstance(constant, str):
            yield constant
        elif isinstance(constant, types.CodeType):
            yield from _texts_in(constant)
