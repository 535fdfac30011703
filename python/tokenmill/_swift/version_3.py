"""What the releases of ms-swift 3 changed one by one. Each rule is read from a row that shows it."""

import copy
import functools
import importlib
from typing import Any
from unittest import mock

from tokenmill._swift.library import Library, Record
from tokenmill._swift.patterns import choose, literal, say
from tokenmill._swift.probe import Probe, stand_in


@functools.cache
def rules_of(library: Library) -> dict[str, bool]:
    tokenizer = copy.deepcopy(stand_in()[1])
    start, end, piece, first, second = tokenizer.convert_tokens_to_ids(
        ["<s>", "</s>", "▁", "<0x62>", "<0x63>"]
    )

    def row(name: str, record: Record, **options: Any) -> Record:
        return library.encode(Probe(library, name, None).whole_template(tokenizer, **options), record)

    one, two = row("default", _answering("b")), row("default", _answering("b", "c"))
    after_empty = row("default", _answering("", "b"))["input_ids"]
    unweighted, after_result = _answering("b", "c</s>"), _answering("b", "c")
    unweighted["messages"][3]["loss"] = False
    after_result["messages"][2]["role"] = "tool"
    trained = [label for label in row("chatml", unweighted)["labels"] if label != -100]
    last_turn = row("chatml", after_result, loss_scale="last_round")["labels"]
    cut = row("default", _answering("b"), max_length=2, truncation_strategy="left")
    rules = {
        "has_stop_words": row("chatml", _answering("b</s>"))["input_ids"][-1] == end,
        "reads_message_loss": second not in trained,
        "trains_last_separator": second not in trained and trained[-1] != first,
        "masks_first_token": row("default", _answering("b"), loss_scale="all")["labels"][0] == -100,
        "masks_first_token_after_truncation": cut["labels"][0] == -100,
        "splits_at_empty_answer": after_empty.count(piece) > one["input_ids"].count(piece),
        "forces_suffix_labels": two["labels"].count(end) > two["input_ids"].count(end),
        "last_turn_spans_tool_calls": first in last_turn,
        "has_fixed_thinking_prefixes": not hasattr(library.meta("default"), "is_thinking"),
    }
    processors = importlib.import_module("tokenizers").processors
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", start), ("</s>", end)]
    )
    ids = row("phi3", _answering("b"))["input_ids"]
    return {
        **rules,
        "opens_with_tokenizer_suffix": ids[1] == end,
        "closes_with_tokenizer_suffix": ids[-1] == end,
    }


def add_thinking(probe: Probe, fields: Record) -> None:
    """Version 3.12 has these as fields of a template's meta, and earlier ones as code in its class."""
    meta = probe.meta
    if hasattr(meta, "is_thinking"):
        prefixes = (say(literal(one)) for one in (meta.thinking_prefix, meta.non_thinking_prefix))
        if step := choose(f"options.enable_thinking | default({meta.is_thinking})", *prefixes):
            fields["steps"]["response_prefix"] = step
        return
    if meta.chat_sep is None:
        return
    record = _answering("<think>⟦a⟧</think>⟦b⟧", "<think></think>⟦c⟧")
    earlier = [probe.watch(record, loss_scale=scale).answers[0] for scale in ("default", "last_round")]
    has_answer_tags = getattr(probe.template(), "with_answer", False)
    if "⟦a⟧" in earlier[1] and _shortens_prompts(probe, record):
        cause = "that ms-swift version shortens earlier answers in a generation prompt only"
        fields["steps"]["response_prefix"] = say(f"raise_exception({literal(cause)})")
    if "⟦a⟧" not in earlier[1] or has_answer_tags:
        fields["is_thinking"] = True
    if "⟦a⟧" not in earlier[1]:
        fields["history_thinking_prefix"] = earlier[1].partition("⟦b⟧")[0]
    if "⟦a⟧" not in earlier[0]:
        fields["preserve_thinking"] = False
    if prefix := getattr(probe.template(), "no_think_prefix", ""):
        fields["non_thinking_prefix"] = prefix
        fields["prefixes_after_results"] = getattr(probe.template(), "add_no_think_prefix_after_tool", True)


def _shortens_prompts(probe: Probe, record: Record) -> bool:
    with mock.patch.object(probe.template(), "mode", "pt"):
        return "⟦a⟧" not in probe.watch({"messages": record["messages"][:-1]}).answers[0]


def _answering(*answers: str) -> Record:
    rounds = ([{"role": "user", "content": "q"}, {"role": "assistant", "content": one}] for one in answers)
    return {"messages": [message for both in rounds for message in both]}
