"""Real conversations and real tokenizers, against transformers' apply_chat_template."""

import json
import random
import subprocess
import sys

import pytest
from transformers import AutoTokenizer

import tokenmill
from chats import BRACKETS, chat, random_chat, trained, tripping_text
from tokenmill.chat import Encoder

STOPS = {
    "smollm2": "<|im_end|>",
    "qwen2.5": "<|im_end|>",
    "qwen3": "<|im_end|>",
    "deepseek-v3": "<｜end▁of▁sentence｜>",
}


@pytest.mark.parametrize("name", STOPS)
def test_the_benchmarks_conversations(name, tokenizer_folder, data_file, tmp_path):
    file, folder = data_file("chat/multiturn-bench.jsonl"), tokenizer_folder(name)
    chats = [json.loads(line)["messages"] for line in file.read_bytes().splitlines()]
    dataset = tokenmill.build(file, folder, tmp_path / "out", kind="chat")
    assert len(dataset) == len(chats)
    rows = range(0, len(chats), 8)
    expected = AutoTokenizer.from_pretrained(folder).apply_chat_template([chats[row] for row in rows])[
        "input_ids"
    ]
    for row, ids in zip(rows, expected, strict=True):
        assert dataset[row]["input_ids"].tolist() == ids
        answers = [message["content"] for message in chats[row] if message["role"] == "assistant"]
        for answer, text in zip(answers, trained(dataset.tokenizer, dataset[row]), strict=True):
            assert text.endswith(STOPS[name])
            inside = text.removeprefix("<think>\n\n</think>\n\n").removesuffix(STOPS[name])
            assert (
                inside.strip()
                == dataset.tokenizer.decode(
                    dataset.tokenizer.encode(answer, add_special_tokens=False)
                ).strip()
            )


@pytest.mark.parametrize(
    ("name", "rows", "options"),
    [
        ("llama-factory/alpaca_en_demo.json", 999, {}),
        ("llama-factory/oaast_sft_zh.json.zst", 766, {}),
        ("llama-factory/glaive_toolcall_en_demo.json", 300, {}),
        ("llama-factory/glaive_toolcall_zh_demo.json", 300, {}),
        ("llama-factory/reason_tool_use_demo_50.jsonl", 50, {}),
        ("llama-factory/kto_en_demo.json", 300, {"unpaired": True}),
        ("llama-factory/identity.json", 91, {"model_name": "Mill", "model_author": "Us"}),
        ("llama-factory/v1_sft_demo.jsonl", 500, {}),
        ("llama-factory/v1_dpo_demo.jsonl", 10, {"pairs": True}),
        ("llama-factory/dpo_en_demo.json.zst", 300, {"pairs": True}),
        ("hh-rlhf/helpful-base-test.jsonl.gz", 2354, {"pairs": True}),
    ],
)
def test_every_record_of_a_real_layout_is_read(name, rows, options, data, tokenizer_folder, tmp_path):
    dataset = tokenmill.build(
        data / "chat" / name, tokenizer_folder("qwen3"), tmp_path / "out", kind="chat", **options
    )
    records = dataset.manifest["records"]
    assert records["dropped"].keys() <= {"equal_pair"}
    assert records["read"] == rows
    assert not records["counts"].keys() & {"messages_left_out", "tools_left_out", "rendered_by_jinja2"}


@pytest.mark.parametrize("name", ["qwen2.5", "qwen3"])
def test_openai_tool_conversations(name, data, tokenizer_folder):
    reference, encoder = (
        AutoTokenizer.from_pretrained(tokenizer_folder(name)),
        Encoder(tokenizer_folder(name)),
    )
    for file in sorted((data / "chat/openai-tools").iterdir()):
        record = json.loads(file.read_bytes())
        ids = encoder.encode(record)["input_ids"]
        # Qwen2.5's template would encode text a second time.
        for message in record["messages"] if name == "qwen2.5" else []:
            for call in message.get("tool_calls") or []:
                if isinstance(call["function"]["arguments"], str):
                    call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        assert ids == reference.apply_chat_template(record["messages"], record["tools"])["input_ids"]


@pytest.mark.parametrize("name", ["llama2", "mistral-v1", "gemma2"])
def test_sentencepiece_labels_agree_with_the_references_offsets(name, tokenizer_folder):
    tagged = BRACKETS.replace("{{ ' ' ~", "{% generation %}{{ ' ' ~").replace(
        "eos_token }}", "eos_token }}{% endgeneration %}"
    )
    reference, encoder = (
        AutoTokenizer.from_pretrained(tokenizer_folder(name)),
        Encoder(tokenizer_folder(name), BRACKETS, replica=True),
    )
    rng = random.Random(name)
    for _ in range(200):
        messages = random_chat(rng, lambda _: tripping_text(rng), False)
        expected = reference.apply_chat_template(
            messages, chat_template=tagged, return_assistant_tokens_mask=True
        )
        row = encoder.encode(messages)
        assert row["input_ids"] == expected["input_ids"]
        assert [int(label != -100) for label in row["labels"]] == expected["assistant_masks"], messages


def test_a_marker_kept_as_text_gains_no_space(tokenizer_folder):
    tokenizer = tokenmill.Tokenizer.load(tokenizer_folder("llama2"))
    row = Encoder(tokenizer, BRACKETS).encode(chat("a", "b", "c</s>", "d"))
    assert row["input_ids"].count(2) == 2
    assert tokenizer.decode(row["input_ids"]) == "[INST] a [/INST] b</s>[INST] c</s> [/INST] d</s>"


def test_llama3_has_one_bos(tokenizer_folder):
    folder = tokenizer_folder("llama3")
    row = Encoder(folder, folder / "tokenizer_config.instruct.json").encode(chat("a", "b"))
    assert row["input_ids"][:2] == [128000, 128006]
    assert [label for label in row["labels"] if label != -100] == [65, 128009]


def test_an_answer_at_the_very_start(tokenizer_folder):
    template = "{% for m in messages %}{{ ' U: ' if m.role == 'user' }}{{ m.content }}{% endfor %}"
    messages = [{"role": "assistant", "content": "B"}, {"role": "user", "content": "go"}]
    row = Encoder(tokenizer_folder("gpt2"), template).encode(messages)
    assert row == {"input_ids": [33, 471, 25, 467], "labels": [33, -100, -100, -100]}


def test_qwen3_trains_each_answer_with_its_reasoning(tokenizer_folder):
    folder = tokenizer_folder("qwen3")
    tokenizer, reference = tokenmill.Tokenizer.load(folder), AutoTokenizer.from_pretrained(folder)
    messages = chat("a", "<think>\none\n</think>\n\nb", "c", "<think>\ntwo\n</think>\n\nd")
    rows = Encoder(tokenizer).encode_rows(messages)
    assert [row["input_ids"] for row in rows] == reference.apply_chat_template([messages[:2], messages])[
        "input_ids"
    ]
    assert [trained(tokenizer, row) for row in rows] == [
        [one["content"] + "<|im_end|>"] for one in messages[1::2]
    ]
    with pytest.raises(tokenmill.DataError, match="FIRST"):
        Encoder(tokenizer).encode(chat("q", "<think>a</think>FIRST <think>b</think>second"))
    developer = [{"role": "developer", "content": "s"}, *messages[:2]]
    assert Encoder(tokenizer).encode(developer) == Encoder(tokenizer).encode(chat(system="s") + messages[:2])


@pytest.mark.parametrize(
    ("name", "template", "control", "kept"),
    [
        (
            "qwen3",
            None,
            ["<|im_end|>", "<|im_start|>", "<|endoftext|>"],
            ["<think>", "<tool_call>", "<|box_start|>"],
        ),
        ("qwen3", "qwen3", ["<|im_end|>", "<|im_start|>", "<|endoftext|>"], ["<think>", "<tool_call>"]),
        (
            "deepseek-v3",
            None,
            [
                "<｜User｜>",
                "<｜Assistant｜>",
                "<｜end▁of▁sentence｜>",
                "<｜begin▁of▁sentence｜>",
                "<｜tool▁outputs▁begin｜>",
            ],
            ["<｜tool▁call▁begin｜>"],
        ),
        (
            "llama3",
            "llama3",
            ["<|eot_id|>", "<|start_header_id|>", "<|begin_of_text|>", "<|end_of_text|>"],
            [],
        ),
        ("llama2", "llama", ["</s>", "<s>"], []),
        ("gemma2", BRACKETS, ["<eos>", "<bos>"], []),
    ],
)
def test_real_tokenizers_keep_control_tokens_as_text(tokenizer_folder, name, template, control, kept):
    tokenizer = tokenmill.Tokenizer.load(tokenizer_folder(name))
    encoder = Encoder(tokenizer, template)
    text = " ".join([*control, *kept, "end"])
    hostile, harmless = (encoder.encode(chat(one, "no"))["input_ids"] for one in (text, "x"))
    assert text in tokenizer.decode(hostile)
    for token in control + kept:
        found = tokenizer.convert_tokens_to_ids(token)
        assert hostile.count(found) - harmless.count(found) == (token in kept), token


@pytest.mark.parametrize(
    ("name", "template"),
    [("qwen2.5", "qwen2_5"), ("qwen3", "qwen3"), ("llama3", "llama3"), ("llama2", "llama")],
)
def test_a_saved_named_template_renders_real_rows(name, template, tokenizer_folder, data_file, tmp_path):
    lines = data_file("chat/multiturn-bench.jsonl").read_bytes().splitlines()[:200]
    records = [json.loads(line) for line in lines]
    dataset = tokenmill.build(
        iter(records), tokenizer_folder(name), tmp_path / "out", kind="chat", chat_template=template
    )
    dataset.tokenizer.save_pretrained(tmp_path / "saved")
    saved = AutoTokenizer.from_pretrained(tmp_path / "saved")
    for record, row in zip(records, dataset, strict=True):
        ids = saved.apply_chat_template(record["messages"])["input_ids"]
        assert saved.decode(ids) == saved.decode(row["input_ids"].tolist())


def test_the_fine_tuning_example_learns_to_answer_and_to_stop(repository, tmp_path):
    command = [sys.executable, repository / "examples/fine_tune_chat.py", tmp_path / "data"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == "It grinds grain into flour.<|endoftext|>"


@pytest.mark.parametrize("row_per_answer", [False, True])
def test_which_answers_of_qwen3_follow_an_empty_thought(tokenizer_folder, row_per_answer):
    tokenizer = tokenmill.Tokenizer.load(tokenizer_folder("qwen3"))
    encoder = Encoder(tokenizer, template_variables={"enable_thinking": False}, row_per_answer=row_per_answer)
    rows = encoder.encode_rows(chat("a", "One.", "b", "Two."))
    texts = [tokenizer.decode(row["input_ids"]) for row in rows]
    assert any("</think>\n\nOne." in text for text in texts) == row_per_answer
    assert "</think>\n\nTwo." in texts[-1]
