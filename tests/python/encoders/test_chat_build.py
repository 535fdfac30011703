"""Building chat datasets, and preference pairs."""

import csv
import json
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tokenmill
from building import column_files, dropped_of, lines_of
from chats import THINKING, TOOLS, answer, call, chat, result, save_tokenizer, shown, trained
from tokenmill.chat import Encoder

TWO = chat("a", "b", "c", "d", system="s")
SHAREGPT = [{"from": role, "value": text} for role, text in zip(["human", "gpt"] * 2, "abcd", strict=True)]
CALLING = [*chat("q"), {"role": "assistant", "tool_calls": [call({"city": "x"})]}, result("r")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tokenizer(tmp_path_factory.mktemp("thinking"), THINKING)


@pytest.fixture(scope="module")
def tokenizer(folder):
    return tokenmill.Tokenizer.load(folder)


@pytest.fixture
def build_chats(tokenizer, tmp_path):
    def run(records, **options):
        if isinstance(records, list):
            (tmp_path / "in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
            records = tmp_path / "in.jsonl"
        return tokenmill.build(records, tokenizer, tmp_path / "out", kind="chat", **options)

    return run


def rows_of(dataset):
    return [
        {name: np.asarray(values).tolist() for name, values in dataset[i].items()}
        for i in range(len(dataset))
    ]


def counts_of(dataset):
    return dataset.manifest["records"]["counts"]


@pytest.mark.parametrize(
    "record",
    [
        {"prompt": "c", "history": [["a", "b"]], "chosen": "good", "rejected": "bad"},
        {
            "conversations": SHAREGPT[:3],
            "chosen": {"from": "gpt", "value": "good"},
            "rejected": {"from": "gpt", "value": "bad"},
        },
        {"prompt": "a", "chosen": chat("a", "b", "c", "good"), "rejected": chat("a", "b", "c", "bad")},
        {"chosen_messages": chat("a", "b", "c", "good"), "rejected_messages": chat("a", "b", "c", "bad")},
        {"messages": chat("a", "b", "c", "good"), "rejected_response": "bad"},
        {
            key: f"\n\nHuman: a\n\nAssistant: b\n\nHuman: c\n\nAssistant: {text}"
            for key, text in [("chosen", "good"), ("rejected", "bad")]
        },
    ],
)
def test_preference_pairs(tokenizer, build_chats, record):
    last = Encoder(tokenizer, train="last")
    sides = {
        "chosen_": last.encode(chat("a", "b", "c", "good")),
        "rejected_": last.encode(chat("a", "b", "c", "bad")),
    }
    expected = {side + name: values for side, row in sides.items() for name, values in row.items()}
    assert (
        rows_of(build_chats([record], pairs=True))
        == [expected]
        == [Encoder(tokenizer, pairs=True).encode(record)]
    )
    unpaired = rows_of(build_chats([record], unpaired=True))
    assert unpaired == [{**sides["chosen_"], "label": 1}, {**sides["rejected_"], "label": 0}]
    chosen = build_chats([record], train="last")
    assert rows_of(chosen) == [sides["chosen_"]]
    assert counts_of(chosen)["rejected_left_out"] == 1


def calling(arguments):
    return [{"role": "assistant", "tool_calls": [call(arguments)]}]


@pytest.mark.parametrize(
    ("prompt", "chosen", "rejected"),
    [
        (CALLING, [answer("good")], [answer("bad")]),
        (chat("q"), CALLING[1:], [answer("bad")]),
        (chat("q", system="s"), [answer("a"), *chat("b", "good")], [answer("c"), *chat("d", "bad")]),
        (chat("q"), calling({"n": 1}), calling({"n": True})),
        (chat("q"), calling({"n": 10**30}), calling({"n": 10**31})),
    ],
    ids=[
        "after a tool's result",
        "up to one",
        "of several turns",
        "unlike in type",
        "huge numbers",
    ],
)
def test_each_side_of_a_pair_follows_the_whole_prompt(tokenizer, prompt, chosen, rejected):
    row = Encoder(tokenizer, pairs=True).encode({"prompt": prompt, "chosen": chosen, "rejected": rejected})
    assert row["chosen_input_ids"] == Encoder(tokenizer).encode(prompt + chosen)["input_ids"]
    assert row["rejected_input_ids"] == Encoder(tokenizer).encode(prompt + rejected)["input_ids"]


@pytest.mark.parametrize("chosen", [chat("q", "good"), chat("q", "good", system="s")])
@pytest.mark.parametrize("rejected", ["bad", [answer("bad")], chat("q", "bad"), chat("q", "bad", system="s")])
def test_a_prompt_that_is_only_a_system_message_opens_both_sides(tokenizer, chosen, rejected):
    encoder = Encoder(tokenizer, pairs=True)
    record = {"prompt": [{"role": "system", "content": "s"}], "chosen": chosen, "rejected": rejected}
    whole = {"chosen": chat("q", "good", system="s"), "rejected": chat("q", "bad", system="s")}
    assert encoder.encode(record) == encoder.encode(whole)


def test_a_side_that_greets_and_then_repeats_the_prompt_is_whole(tokenizer):
    sides = {name: [answer("Hello"), *chat("q", name)] for name in ("chosen", "rejected")}
    encoder = Encoder(tokenizer, pairs=True)
    assert encoder.encode({"prompt": "q", **sides}) == encoder.encode(sides)


def test_odd_tool_data_costs_only_its_record(build_chats):
    parts = [{"type": "tool_use", "name": "f", "input": {}}, {"type": "tool_result", "content": "r"}]
    deep = [{"role": "tool_call", "content": {"name": "f", "arguments": "[" * 200 + "]" * 200}}]
    sides = [[{"role": "assistant", "content": parts}], deep]
    records = [{"prompt": "q", "chosen": side, "rejected": side} for side in sides]
    good = {"prompt": "q", "chosen": "a", "rejected": "b"}
    dataset = build_chats([*records, good], pairs=True, bad_records="skip", max_bad_share=1)
    assert len(dataset) == 1
    assert dataset.manifest["records"]["dropped"]["malformed_chat"] == 2


def test_the_loader_serves_pairs_with_their_own_labels_and_keeps_them_whole(build_chats):
    prompts = ["q", "q " * 90]
    records = [{"prompt": prompt, "chosen": "good", "rejected": "bad"} for prompt in prompts]
    records.append({"chosen": chat("q", "good"), "rejected": chat("q " * 90, "bad")})
    dataset = build_chats(records, pairs=True)
    for options in [{"overflow": "drop"}, {"overflow": "cut"}]:
        loader = tokenmill.Loader(dataset, layout="padded", length=64, padding="longest", **options)
        assert (loader.report()["dropped_rows"], loader.report()["cut_rows"]) == (2, 0)
    (batch,) = loader
    stored = {name: values[0].tolist() for name, values in batch.items() if "attention_mask" not in name}
    assert stored == rows_of(dataset)[0]
    (batch,) = tokenmill.Loader(dataset, layout="padded", length=None, labels="none")
    assert not any("labels" in name for name in batch)
    for options in [{"layout": "packed"}, {"overflow": "split"}]:
        with pytest.raises(ValueError, match="cannot be packed or split"):
            list(tokenmill.Loader(dataset, **options))
        assert "chosen_labels" in next(iter(tokenmill.Loader(dataset, **options, columns=[])))


def test_the_loader_serves_chats_whole_unless_windows_are_asked_for(build_chats):
    dataset = build_chats([{"messages": chat("q", "a")}] * 3)
    row = dataset[0]["input_ids"].tolist()
    loader = tokenmill.Loader(dataset, length=len(row) + 2, shuffle=False)
    for (batch,) in [pickle.loads(pickle.dumps(loader)), loader]:
        assert batch["input_ids"][:, :-2].tolist() == [row] * 3
    (windows,) = tokenmill.Loader(dataset, length=len(row) + 2, layout="windows", shuffle=False)
    assert windows["input_ids"][0].tolist() == row + row[:2]
    (isolated,) = tokenmill.Loader(dataset, length=2 * len(row) + 1, isolate_rows=True, shuffle=False)
    assert isolated["segment_ids"].tolist()[0] == [1] * len(row) + [2] * len(row) + [0]


def test_renames_and_tables(tokenizer, build_chats, tmp_path):
    expected = [Encoder(tokenizer).encode(chat("a", "b"))]
    record = {"Frage": "a", "solution": "b", "answer": "other"}
    assert rows_of(build_chats([record], rename={"Frage": "query", "solution": "response"})) == expected
    assert rows_of(build_chats([record], rename={"Frage": "prompt", "answer": ""})) == expected
    assert rows_of(build_chats([{"data": {"turns": chat("a", "b")}}], field="data.turns")) == expected
    inside = Encoder(tokenizer, rename={"output.0.text": "response"})
    assert [inside.encode({"query": "a", "output": [{"text": "b"}]})] == expected
    with open(tmp_path / "in.csv", "w", newline="") as file:
        csv.writer(file).writerows([["id", "Messages"], [1, json.dumps(chat("a", "b"))]])
    assert rows_of(build_chats(tmp_path / "in.csv")) == expected


def test_name_and_author(tokenizer, build_chats):
    records = [{"query": "q", "response": "{{NAME}} <NAME> {{author}}", "tag": tag} for tag in ("zh", "en")]
    dataset = build_chats(records, model_name=["小磨", "Mill"], model_author="Us")
    assert [trained(tokenizer, row) for row in rows_of(dataset)] == [
        [f"<think></think>{name} {name} Us<|im_end|>"] for name in ("小磨", "Mill")
    ]
    assert "placeholders_left" not in counts_of(dataset)
    assert counts_of(build_chats(records, model_name="Mill"))["placeholders_left"] == 2


def test_tool_data_stays_as_it_is(tokenizer, build_chats, tmp_path):
    def asking(arguments):
        return [*chat("q"), {"role": "assistant", "tool_calls": [call(arguments)]}]

    tools = [{"name": "f", "parameters": {"x": 1}}, {"name": "g", "parameters": {"y": 2}}]
    wrapped = "\n".join(json.dumps({"type": "function", "function": tool}) for tool in tools)
    arguments = {"x": None, "z": 1.0, "a": 10**25, "é": "\n"}
    (row,) = rows_of(build_chats([{"messages": asking(arguments), "tools": json.dumps(tools)}]))
    assert f"[tools\n{wrapped}]" in shown(tokenizer, row)
    assert json.dumps(arguments, ensure_ascii=False) in shown(tokenizer, row)
    assert rows_of(build_chats([{"messages": asking(json.dumps(arguments)), "tools": tools}])) == [row]

    records = [{"messages": asking({key: 1}), "tools": tools} for key in "xy"]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "in.parquet")
    assert rows_of(build_chats(tmp_path / "in.parquet")) == rows_of(build_chats(records))


BAD = {
    "no_conversation": {"messages": []},
    "unknown_role": {"messages": [{"role": "narrator", "content": "a"}]},
    "wrong_type": {"messages": chat("a", None)},
    "malformed_chat": {"messages": "[{"},
    "ambiguous_fields": {"problem": "a", "solution": "b", "answer": "c"},
    "media": {"messages": TWO, "images": ["a.png"]},
    "weighted": {"messages": [TWO[1], {**TWO[2], "weight": 2}]},
}


def test_strict_or_skipping(build_chats):
    records = [{"messages": TWO}, *BAD.values(), {"messages": chat("only a question")}]
    with pytest.raises(tokenmill.DataError, match=r"in.jsonl:2: the conversation is empty"):
        build_chats(records)
    dataset = build_chats(records, bad_records="skip", max_bad_share=1)
    assert [line["reason"] for line in dropped_of(dataset)] == [*BAD, "nothing_to_train"]
    assert len(dataset) == 1


def test_a_row_cut_before_its_answer_is_dropped_and_none_left_is_a_failure(build_chats):
    long = {"messages": chat(" 1" * 100, " 2" * 5)}
    dataset = build_chats([long, {"messages": chat("a", "b")}], max_length=64, too_long="cut")
    assert [(line["line"], line["reason"]) for line in dropped_of(dataset)] == [(1, "nothing_to_train")]
    with pytest.raises(tokenmill.DataError, match="no record is left: 1 nothing_to_train"):
        build_chats([long], max_length=64, too_long="cut")


def test_any_thread_count_gives_the_same_files(build_chats):
    records = [{"messages": chat(*(f"text {i} " * (i % 50),) * 4), "tools": TOOLS} for i in range(3000)]
    files = [
        column_files(build_chats(records, threads=count, force=True, loss_scale=True).path)
        for count in (1, 3)
    ]
    assert files[0] == files[1]
    assert {"labels.bin", "loss_scale.bin"} <= files[0].keys()


def test_a_validation_share_never_draws_whole_lines_for_records(cli, tmp_path, sample_tokenizer, repository):
    files = [tmp_path / f"{name}.json" for name in "abc"]
    for file in files:
        file.write_text(json.dumps([{"messages": chat("a", "b", "c", "d")}] * 5))
    template = repository / "examples/sample/chat_template.jinja"
    job = ["build", *files, "-t", sample_tokenizer, "--as", "chat", "--chat-template", template]
    job += ["--validation-share", "0.4", "--validation-draw", "ms-swift", "-o", tmp_path / "out"]
    assert "share a line" in cli(*job, "--row-per-answer", status=1).stderr
    cli(*job)
    assert len(tokenmill.open(tmp_path / "out/validation")) == 6


@pytest.mark.parametrize(("count", "share", "seed"), [(10, 0.3, 42), (10, 0.01, 42), (500, 0.1, 7)])
def test_ms_swifts_validation_draw_is_numpys(build_chats, cli, tmp_path, count, share, seed):
    records = [{"messages": chat("a", f"b{i}", "c", "d")} for i in range(count)]
    shuffle_seed = np.random.RandomState(seed).randint(2**31 - 1)
    drawn = np.random.default_rng(shuffle_seed).permutation(count)[: max(1, int(count * share))]
    whole = rows_of(build_chats(records, row_per_answer=True))
    train = build_chats(
        records, row_per_answer=True, validation_share=share, validation_seed=seed, validation_draw="ms-swift"
    )
    for dataset, is_drawn in [(train, False), (tokenmill.open(tmp_path / "out/validation"), True)]:
        rows = [row for row in range(2 * count) if (row // 2 in drawn) == is_drawn]
        assert lines_of(dataset) == [row // 2 + 1 for row in rows]
        assert rows_of(dataset) == [whole[row] for row in rows]
        cli("verify", dataset.path)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "manifest.json",
        "train",
        "validation",
    ]


def test_the_command_line(cli, folder, tmp_path):
    (tmp_path / "in.jsonl").write_text(
        5 * (json.dumps({"messages": chat("a", "<think>r</think>b", "c", "d")}) + "\n")
    )
    (tmp_path / "t.jinja").write_text(THINKING)
    command = [
        "build",
        tmp_path / "in.jsonl",
        "-t",
        folder,
        "-o",
        tmp_path / "out",
        "--chat-template",
        tmp_path / "t.jinja",
    ]
    assert "need --as chat" in cli(*command, status=2).stderr
    command += ["--as", "chat", "--validation-share", "20%", "--validation-draw", "ms-swift"]
    assert "5 earlier answers in extra rows" in cli(*command).stderr
    assert "reused" in cli(*command).stderr
    assert "<|im_start|>user\\na" in cli("decode", tmp_path / "out/validation").stdout
    (tmp_path / "t.jinja").write_text(THINKING + "{% raw %}{% endraw %}")
    assert "10 rows rendered by Jinja2" in cli(*command).stderr
    assert "needs --max-length" in cli(*command, "--too-long", "cut", status=2).stderr
