"""Florence-2's tasks. A query names one by a tag, which stands for a fixed prompt."""

import importlib
from unittest import mock

from tokenmill._swift.library import Refusal
from tokenmill._swift.patterns import choose, fill, literal, say


def task_step() -> str:
    """The prompts are those of transformers' processor."""
    try:
        module = importlib.import_module("transformers.models.florence2.processing_florence2")
    except ImportError as error:
        raise Refusal("its prompts come from transformers 4.56 or later") from error
    with mock.patch.object(module.ProcessorMixin, "__init__"):
        processor = module.Florence2Processor(mock.MagicMock(), mock.MagicMock())

    def refused(cause: str) -> str:
        return say(f"raise_exception({literal(cause)})")

    source = say("text")
    for tag, prompt in reversed(processor.task_prompts_with_input.items()):
        rest = f"text.replace({literal(tag)}, '')"
        # transformers strips the rest, and the model's own code does not.
        filled = choose(
            f"{rest} == {rest} | trim",
            fill(prompt, {"{input}": rest}),
            refused("a task's text has spaces around it"),
        )
        source = choose(f"{literal(tag)} in text", filled, source)
    for tag, prompt in reversed(processor.task_prompts_without_inputs.items()):
        alone = choose(
            f"text == {literal(tag)}", say(literal(prompt)), refused(f"{tag} must be the whole query")
        )
        source = choose(f"{literal(tag)} in text", alone, source)
    return choose("role == 'user'", source, say("text"))
