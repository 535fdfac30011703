"""Checks a chat template's labels against transformers' renders. As a script, it takes folders of them."""

import collections
import hashlib
import itertools
import json
import re
import sys
import tempfile
from pathlib import Path

from transformers import AutoTokenizer

import tokenmill
from chats import TOOLS, answer, markers_in, runs, save_tokenizer
from tokenmill.chat import Encoder

# Each text says whose it is: the assistant's are QA, for reasoning QR, and all others' QX.
SAID = re.compile(r"Q[ARX]\d")
MARKER = r"<[^<>\s]+>|\[[^\[\]\s\"{]+\]"


def question(number):
    return {"role": "user", "content": f"QX{number}"}


def asking(text, *numbers):
    calls = [
        {
            "id": f"x7Kq2mP9{n}",
            "type": "function",
            "function": {"name": "get_weather", "arguments": {"city": f"QA{n}"}},
        }
        for n in numbers
    ]
    results = [
        {"role": "tool", "tool_call_id": f"x7Kq2mP9{n}", "name": "get_weather", "content": f"QX{n}"}
        for n in numbers
    ]
    return [answer(text, tool_calls=calls), *results]


CHATS = {
    "plain": [question(0), answer("QA0")],
    "system": [{"role": "system", "content": "QX9"}, question(0), answer("QA0")],
    "multi-turn": [question(0), answer("QA0"), question(1), answer("QA1"), question(2), answer("QA2")],
    "reasoning": [
        question(0),
        answer("QA0", reasoning_content="QR0"),
        question(1),
        answer("QA1", reasoning_content="QR1"),
    ],
    "inline reasoning": [question(0), answer("<think>QR0</think>QA0")],
    "tool": [question(0), *asking("", 1), answer("QA0")],
    "tool with text": [question(0), *asking("QA2", 1), answer("QA0")],
    "last call": [question(0), asking("", 1)[0]],
    "parallel tools": [
        question(0),
        *asking("", 1, 2),
        answer("QA0"),
        question(3),
        *asking("", 4),
        answer("QA3"),
    ],
}


def forms_of(messages):
    """With arguments as objects or as text, and contents as text or as parts."""
    for has_text_arguments, has_parts in itertools.product([False, True], repeat=2):
        form = json.loads(json.dumps(messages))
        for message in form:
            for call in message.get("tool_calls", []) if has_text_arguments else []:
                call["function"]["arguments"] = json.dumps(call["function"]["arguments"])
            if has_parts:
                message["content"] = [{"type": "text", "text": message["content"]}]
        yield form


def squeezed(text):
    return "".join(text.split())


class Template:
    def __init__(self, source, folder):
        self.source = source
        save_tokenizer(folder, source, markers_in(source))
        self.tokenizer, self.reference = (
            tokenmill.Tokenizer.load(folder),
            AutoTokenizer.from_pretrained(folder),
        )

    def render(self, messages, tools, **options):
        """Empty where the template fails."""
        try:
            return self.reference.apply_chat_template(messages, tools, tokenize=False, **options)
        except Exception:
            return ""

    def writable_form(self, messages, tools):
        """One in which the template writes each answer whole as the last message, and other text always."""
        for form in forms_of(messages):
            text = self.render(form, tools)
            is_garbled = "'text': " in text or "{'city'" in text or '\\"city' in text
            if (
                is_garbled
                or (tools and "Tells the weather" not in text)
                or not set(re.findall(r"QX\d", json.dumps(form))) <= set(SAID.findall(text))
            ):
                continue
            starts = [(form[:end], one) for end, one in enumerate(form, 1) if one["role"] == "assistant"]
            if all(
                set(SAID.findall(json.dumps(one))) <= set(SAID.findall(self.render(start, tools)))
                for start, one in starts
            ):
                return form
        return None

    def encode(self, messages, tools):
        """Answers the build's questions for stops, as a user would."""
        stops = []
        while True:
            try:
                return Encoder(self.tokenizer, end_of_turn=stops).encode_rows(messages, tools)
            except tokenmill.DataError as error:
                asked = re.search(r'comes next.*\n.*end_of_turn="([^"]+)"', str(error))
                if not asked or asked[1] in stops:
                    raise
                stops.append(asked[1])

    def check(self, name):
        """Returns "not written", "right", or what went wrong."""
        messages = CHATS[name]
        tools = TOOLS if any("tool_calls" in message for message in messages) else None
        form = self.writable_form(messages, tools)
        try:
            rows = self.encode(messages, tools)
        except tokenmill.DataError as error:
            return "not written" if form is None else f"refused: {error}"
        learnt = [
            said
            for row in rows
            for text, is_on in runs(self.tokenizer, row)
            if is_on
            for said in set(SAID.findall(text))
        ]
        if sorted(learnt) != sorted(re.findall(r"Q[AR]\d", json.dumps(messages))):
            return f"wrong: trains {learnt}"
        if form is None:  # tokenmill has found another form, as for reasoning in a part.
            return "right"
        faults = (self.fault_in(row, form, tools, name) for row in rows)
        return next((f"wrong: {fault}" for fault in faults if fault), "right")

    def fault_in(self, row, form, tools, name):
        pieces = runs(self.tokenizer, row)
        text = "".join(piece for piece, _ in pieces)
        count = max(
            end
            for end, one in enumerate(form, 1)
            if set(SAID.findall(json.dumps(one))) & set(SAID.findall(text))
        )
        expected = self.render(form[:count], tools)
        # A stop may have been added, and a second block of reasoning avoided.
        is_same = row["input_ids"] == self.reference.encode(expected, add_special_tokens=False)
        has_added_stop = re.fullmatch(
            rf"\s*({MARKER})", text.removeprefix(expected[: len(text.rsplit("<", 1)[0])])
        )
        if (
            not is_same
            and not has_added_stop
            and not (name == "inline reasoning" and expected.count("think>") > 2)
        ):
            return f"the text is {text!r}, not {expected!r}"
        begin = 0
        for piece, is_on in pieces:
            if is_on:
                first = next(i for i, one in enumerate(form) if SAID.findall(piece)[0] in json.dumps(one))
                if fault := self.fault_at_start(text, begin, piece, form[:first], tools) or self.fault_at_end(
                    text, begin, piece
                ):
                    return f"{fault}: {piece!r}"
            begin += len(piece)
        return None

    def fault_at_start(self, text, begin, piece, before, tools):
        prompt = self.render(before, tools, add_generation_prompt=True)
        header = squeezed(prompt).removeprefix(squeezed(self.render(before, tools)))
        done, piece = squeezed(text[:begin]), squeezed(piece)
        if (
            header
            and squeezed(text).startswith(squeezed(prompt))
            and not SAID.search(done[len(squeezed(prompt)) :])
        ):
            return None if done == squeezed(prompt) else "does not start where the generation prompt ends"
        # Otherwise no marker of the prompt's may be trained, unless the prompt has it in another place.
        opening = re.match(MARKER, piece)
        own = re.findall(MARKER, SAID.split(prompt)[-1])
        if opening and own and opening[0] in (own[-1], *own[:-1]) and not done.endswith(own[-1]):
            return "trains a header or a prefill"
        return "trains a header" if re.match(r"(assistant|model)\W", piece, re.I) else None

    def fault_at_end(self, text, begin, piece):
        closing = SAID.split(piece)[-1]
        if re.search(
            r"\b(user|human|system)\b(?!\|>$|#>$)|USER_TOKEN|SYSTEM_TOKEN|CHATBOT_TOKEN", closing, re.I
        ):
            return "trains the next header"
        is_last = not SAID.search(text[begin + len(piece) :])
        return "has no stop" if is_last and not re.search(rf"({MARKER}|\[e~\[)$", closing) else None


def check_folders(folders):
    """For each distinct template, the outcome of each chat."""
    sources = {}
    for file in sorted(file for folder in folders for file in Path(folder).glob("*.jinja")):
        sources.setdefault(hashlib.sha256(file.read_bytes()).digest(), file)
    outcomes = {}
    for file in sources.values():
        with tempfile.TemporaryDirectory() as scratch:
            template = Template(file.read_text(), Path(scratch))
            outcomes[file] = {name: template.check(name) for name in CHATS}
    return outcomes


def faults_in(outcomes, kind):
    return {
        file.stem: found
        for file, by_chat in outcomes.items()
        if (found := {name: outcome for name, outcome in by_chat.items() if outcome.startswith(kind)})
    }


if __name__ == "__main__":
    checked = check_folders(sys.argv[1:])
    print(
        json.dumps(
            {kind: faults_in(checked, kind) for kind in ("wrong", "refused")}, indent=2, ensure_ascii=False
        )
    )
    print(len(checked), "templates")
    for chat_name in CHATS:
        print(
            chat_name,
            dict(collections.Counter(by_chat[chat_name].split(":")[0] for by_chat in checked.values())),
        )
    sys.exit(bool(faults_in(checked, "wrong")))
