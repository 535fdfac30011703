"""Seeded records for the comparison of all of ms-swift's templates."""

import json

from chats import chat
from media_cases import asking
from swift_cases import some_text

THOUGHTS = [
    "<think>\nHm.\n</think>\n\n",
    "<think>Hm. So?</think>",
    "<think></think>\n",
    "<|channel>thought\nHm.<channel|>",
    "<think>Hm.</think><answer>So.</answer>",
    "<|channel|>analysis<|message|>",
    " to=self<|message|>",
    "<response>",
    "\n ",
]
LEVELS = ["no_think", "low", "medium", "high", "xhigh", "max"]


def any_value(rng, depth=0):
    kinds = [None, True, 3, -2.5, some_text(rng), "a<b\n&c", "é"]
    if depth < 2:
        kinds += [
            [any_value(rng, depth + 1) for _ in range(rng.randrange(3))],
            any_members(rng, any_value, depth),
        ]
    return rng.choice(kinds)


def any_members(rng, make, depth):
    return {
        key: make(rng, depth + 1)
        for key in rng.sample(["city", "Days", "b", "items", "名"], rng.randrange(4))
    }


def any_schema(rng, depth=0):
    kind = rng.choice(["string", "integer", "number", "boolean", *(["array", "object"] if depth < 3 else [])])
    schema = {"type": kind, "description": " What it is. ", "nullable": True, "default": 1}
    schema.update({"enum": ["a", "é"]} if kind == "string" else {})
    schema.update({"items": any_schema(rng, depth + 1)} if kind == "array" else {})
    if kind == "object":
        schema.update(properties=any_members(rng, any_schema, depth), required=["city"])
    return {key: one for key, one in schema.items() if rng.random() < 0.7}


def tool_record(rng, version):
    """With nested schemas and arguments. Versions before 3.4 have no role for calls."""
    has_calls = tuple(map(int, version.split(".")[:2])) >= (3, 4)
    tools = []
    for name in ["weather", "时间", "f"][: rng.randint(1, 3)]:
        parameters = {"type": "object", "properties": any_members(rng, any_schema, 0), "required": ["b"]}
        function = {"name": name, "description": "Tells it.\n", "parameters": parameters}
        tools.append({"type": "function", "function": function} if rng.random() < 0.7 else function)
    count = rng.randint(1, 3) if has_calls else 1
    calls = [{"name": "weather", "arguments": any_members(rng, any_value, 0)} for _ in range(count)]
    turns = [("system", some_text(rng))] * (rng.random() < 0.5) + [("user", "Rain?")]
    if not has_calls:
        turns += [("assistant", "Action: weather\nAction Input: {}")]
    else:
        turns += [("assistant", rng.choice(THOUGHTS) + some_text(rng))] * (rng.random() < 0.5)
        turns += [("tool_call", json.dumps(one)) for one in calls]
    turns += [*(("tool", some_text(rng)) for _ in calls), ("assistant", "No.")]
    turns += [("user", "Sure?"), ("assistant", "Yes.")] * (rng.random() < 0.5)
    return {"messages": [{"role": role, "content": text} for role, text in turns], "tools": tools}


def with_loss(rng, record):
    for message in record["messages"]:
        if message["role"] == "assistant" and rng.random() < 0.5:
            message["loss"] = rng.random() < 0.5
    return record


def own_records(rng):
    """What only some templates look for: marks of reasoning, its effort, and Florence's tasks."""
    for thought in rng.sample(THOUGHTS, 4):
        settings = {
            "reasoning_effort": rng.choice(LEVELS),
            "thinking_mode": rng.choice(["enabled", "adaptive"]),
        }
        settings = {**settings, "enable_thinking": rng.random() < 0.5, "preserve_thinking": False}
        yield {
            "messages": chat(" Who?\n", thought + "He. ", "Why?", rng.choice(THOUGHTS) + "Wheat.\n"),
            "chat_template_kwargs": dict(rng.sample(sorted(settings.items()), 2)),
        }
    for query in ("<OD>", "<CAPTION_TO_PHRASE_GROUNDING>A mill"):
        yield {"messages": chat(query, "mill<loc_1><loc_20>")}
    yield {"messages": [{"role": "system", "content": " Be brief.\n"}, *chat("Who?", "He.")]}


def any_file(rng, model, medium, is_plain):
    if medium == "image":
        sides = (
            rng.choice([rng.randint(30, 200), 28 * rng.randint(2, 20), rng.randint(200, 1100)]) for _ in "wh"
        )
        return "image-640-480.png" if is_plain else "image-{}-{}.png".format(*sides)
    if medium == "video":
        step = model.video_step
        size = f"{step * rng.randint(4, 8)}-{step * rng.randint(3, 8)}"
        return f"video-{size}-{rng.randint(32, 40)}-{rng.choice([10, 25])}.mp4"
    return f"audio-{rng.randint(4000, 40000) if is_plain else rng.randint(400_000, 520_000)}-16000.wav"


def media_records(rng, model, fields, is_thorough):
    """Alone, without a tag, after a system text, in a later round, and several in one record."""
    media = model.media.split()
    has_system = bool(fields.get("system_prefix"))
    for medium in media:
        yield medium, asking(any_file(rng, model, medium, True))
        if not is_thorough:
            continue
        record = asking(any_file(rng, model, medium, False))
        record["messages"] = [{"role": "system", "content": "Be brief."}] * has_system + chat(
            "What is it?", "Grey."
        )
        yield medium, record
        if fields["chat_sep"] is not None:
            record = asking(any_file(rng, model, medium, medium != "image"))
            yield medium, {**record, "messages": chat("Who?", "He.") + record["messages"]}
    if model.limit != "one" and is_thorough:
        yield media[0], asking(*(any_file(rng, model, media[0], one) for one in (False, True)))
        if len(media) > 1 and model.limit != "one_type":
            yield "mixed", asking(*(any_file(rng, model, medium, True) for medium in reversed(media)))
