"""Named templates against the real ms-swift: built in and converted, on random and on real conversations."""

import functools
import json
import os
import random
import subprocess

import pytest

import swift_table
import tokenmill
from chats import TOOLS, chat
from swift_cases import (
    CURRENT,
    EARLIER,
    ask_swift,
    ask_tokenmill,
    built_in_jobs,
    earlier_jobs,
    job_of,
    plain_record,
    stand_in,
)
from swift_records import tool_record
from tokenmill.chat import Encoder

load = functools.cache(tokenmill.Tokenizer.load)


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    return stand_in(tmp_path_factory.mktemp("a") / "opened")


@pytest.fixture(scope="module")
def framed(tmp_path_factory):
    return stand_in(tmp_path_factory.mktemp("a") / "framed", "<s> $A </s>")


@pytest.fixture(scope="module")
def bare_folder(tokenizer_folder, tmp_path_factory):
    """The tokenizer as one file that transformers 4, under ms-swift, and transformers 5 read alike."""

    @functools.cache
    def make(name):
        folder, tokenizer = tmp_path_factory.mktemp("a") / name, load(tokenizer_folder(name))
        tokenizer.save_pretrained(folder)
        config = {role: getattr(tokenizer, role) for role in ("bos_token", "eos_token", "unk_token")}
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
        config["extra_special_tokens"] = dict.fromkeys(["user_token", "bot_token"], tokenizer.eos_token)
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
        return folder

    return make


@pytest.fixture(scope="module")
def convert(swift_python, repository):
    def run(*arguments):
        variables = {**os.environ, "PYTHONPATH": str(repository / "python"), "HF_HUB_OFFLINE": "1"}
        command = [swift_python, "-m", "tokenmill.swift", *arguments]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    return run


def compare(jobs, results, template_of=lambda job: job["template"]):
    """Most records must give rows, or the comparison would be of refusals."""
    with_rows = 0
    for job, result in zip(jobs, results, strict=True):
        found = ask_tokenmill(job, load(job.get("tokenizer", job["folder"])), template_of(job))
        for record, expected, rows in zip(job["records"], result, found, strict=True):
            assert rows == expected, (job["template"], job["options"], record)
            with_rows += bool(expected)
    assert with_rows > 0.75 * sum(map(len, results))


def test_built_in_templates_on_random_conversations(swift_python, opened, framed):
    jobs = [
        *built_in_jobs(opened, 20, 25),
        *built_in_jobs(framed, 10, 25, ["chatml", "swift_default", "generation"]),
    ]
    compare(jobs, ask_swift(swift_python, jobs))


def test_built_in_templates_with_their_models_tokenizers(swift_python, tokenizer_folder, bare_folder):
    jobs = [
        *built_in_jobs(tokenizer_folder("qwen2.5"), 8, 25, ["qwen", "qwen2_5", "chatml"]),
        *built_in_jobs(tokenizer_folder("qwen3"), 8, 25, ["qwen3", "qwen3_thinking"]),
        *built_in_jobs(bare_folder("llama3"), 8, 25, ["llama3", "swift_default"]),
        *built_in_jobs(bare_folder("llama2"), 8, 25, ["llama", "swift_default", "generation"]),
    ]
    # transformers 4 takes this folder's file as it is, and transformers 5 does not.
    llama2 = tokenizer_folder("llama2")
    jobs += [
        {**job, "tokenizer": llama2.as_posix() + "/tokenizer.json"}
        for job in built_in_jobs(llama2, 2, 25, ["llama"])
    ]
    compare(jobs, ask_swift(swift_python, jobs))


def test_every_template_is_as_the_table_says(swift_python, repository):
    media_python = os.environ.get("MEDIA_PYTHON", repository / ".venv-media/bin/python")
    by_version = {
        version: swift_table.run_census(version, media_python, swift_python) for version in swift_table.PINS
    }
    for version, least in (("4.5.2", 200), ("3.0.0", 95)):
        assert swift_table.faults_of(by_version[version]) == {}
        assert sum(map(swift_table.is_whole, by_version[version].values())) >= least
    assert swift_table.page_of(by_version) == swift_table.PAGE.read_text("utf-8")


@pytest.mark.parametrize(("version", "count"), [("3.3.0", 21), ("3.6.0", 24), ("3.10.0", 28), ("3.12.0", 28)])
def test_a_sample_of_each_later_release_of_version_3(swift_python, repository, version, count):
    names = """baichuan chatglm2 deepseek deepseek_r1 deepseek_v2_5 deepseek_v3_1 default gemma gemma3_text
        glm4 glm4_0414 glm4_5 gpt_oss hunyuan internlm2 llama llama3 llama3_2 mistral_nemo phi3 phi4 qwen
        qwen2_5 qwen3 qwen3_coder qwq yi_coder ziya"""
    media_python = os.environ.get("MEDIA_PYTHON", repository / ".venv-media/bin/python")
    results = swift_table.run_census(version, media_python, swift_python, *names.split())
    assert swift_table.faults_of(results) == {}
    assert sum("left" not in one for one in results.values()) == count


def test_a_style_for_tools_is_converted_with_its_template(swift_python, repository, opened, tmp_path):
    records = [tool_record(random.Random(seed), CURRENT) for seed in range(10)]
    options = {"template_variables": {"agent_template": "react_en"}}
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    variables = {**os.environ, "PYTHONPATH": str(repository / "python"), "TOKENMILL_CACHE": str(tmp_path)}
    flags = ["--as", "chat", "-t", opened, "--chat-template", "qwen2_5", "--replica", "-o", tmp_path / "out"]
    flags += ["--template-variable", "agent_template=react_en"]
    subprocess.run(
        [swift_python, "-m", "tokenmill", "build", tmp_path / "in.jsonl", *flags], env=variables, check=True
    )
    expected = ask_swift(swift_python, [job_of("qwen2_5", opened, options, records)])[0]
    dataset = tokenmill.open(tmp_path / "out")
    found = [[{name: dataset[i][name].tolist() for name in ("input_ids", "labels")}] for i in range(10)]
    assert found == expected


def test_converted_templates_with_their_models_tokenizers(convert, swift_python, bare_folder, tmp_path):
    models = {
        "gemma3_text": "gemma2",
        "deepseek_v3_1": "deepseek-v3",
        "qwen3_coder": "qwen3",
        "zephyr": "mistral-v1",
    }
    assert convert(*models, "-o", tmp_path).returncode == 0
    rng = random.Random(0)
    jobs = [
        job_of(name, bare_folder(model), {}, [plain_record(rng) for _ in range(30)])
        for name, model in models.items()
    ]
    for job in jobs[1:3]:
        job["records"] += [tool_record(rng, CURRENT) for _ in range(20)]
    compare(jobs, ask_swift(swift_python, jobs), lambda job: tmp_path / f"{job['template']}.json")


def test_a_name_is_converted_on_first_use(swift_python, repository, opened, tmp_path):
    records = [tool_record(random.Random(seed), CURRENT) for seed in range(5)]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    variables = {
        **os.environ,
        "PYTHONPATH": str(repository / "python"),
        "TOKENMILL_CACHE": str(tmp_path / "cache"),
    }
    flags = ["--as", "chat", "-t", opened, "--chat-template", "glm4", "--replica", "-o", tmp_path / "out"]
    subprocess.run(
        [swift_python, "-m", "tokenmill", "build", tmp_path / "in.jsonl", *flags], env=variables, check=True
    )
    expected = ask_swift(swift_python, [job_of("glm4", opened, {}, records)])[0]
    dataset = tokenmill.open(tmp_path / "out")
    assert [
        [{name: dataset[i][name].tolist() for name in rows[0]}] for i, rows in enumerate(expected)
    ] == expected
    assert len([*(tmp_path / "cache/ms-swift/4.5.2").iterdir()]) == 1


def test_the_converter_refuses_by_name_and_keeps_files(swift_python, repository, tmp_path):
    (tmp_path / "gemma.json").write_text("mine")
    script = """
from swift.template import Template, TemplateMeta, register_template
from tokenmill.swift import _main
register_template(TemplateMeta("own", [], ["{{QUERY}}:"], [], template_cls=type("Own", (Template,), {})))
print([_main(words.split()) for words in ("phi4 emu3_gen", "own", "gema", "phi4 gemma", "zephyr")])"""
    variables = {**os.environ, "PYTHONPATH": str(repository / "python"), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(
        [swift_python, "-c", script], env=variables, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.endswith("zephyr.json\n[1, 1, 1, 1, 0]\n")
    assert "'emu3_gen' cannot be converted, since its ids are the codes" in done.stderr
    assert "it has code of its own (Own)" in done.stderr
    assert "did you mean gemma" in done.stderr and "pass --force" in done.stderr
    assert sorted(file.name for file in tmp_path.iterdir()) == ["gemma.json", "zephyr.json"]
    assert (tmp_path / "gemma.json").read_text() == "mine"


@pytest.mark.parametrize("version", EARLIER)
def test_earlier_versions(version, swift_python, opened, framed):
    jobs = [*earlier_jobs(version, opened, 40), *earlier_jobs(version, framed, 10)]
    compare(jobs, ask_swift(swift_python, jobs, version))


def test_real_files_through_both_loaders(swift_python, data_file, tokenizer_folder, bare_folder, tmp_path):
    qwen2_5, qwen3, weighed = tokenizer_folder("qwen2.5"), tokenizer_folder("qwen3"), {"loss_scale": True}
    cases = [
        ("multiturn-bench.jsonl", "qwen2_5", qwen2_5, {}),
        ("llama-factory/alpaca_en_demo.json", "llama3", bare_folder("llama3"), {}),
        ("llama-factory/alpaca_zh_demo.json", "llama", bare_folder("llama2"), {}),
        ("llama-factory/oaast_sft_zh.json", "qwen3", qwen3, {"train": "last"}),
        ("llama-factory/glaive_toolcall_en_demo.json", "qwen2_5", qwen2_5, {**weighed, "weigh": ["hermes"]}),
        ("llama-factory/glaive_toolcall_en_demo.json", "llama3", bare_folder("llama3"), {}),
        ("llama-factory/glaive_toolcall_zh_demo.json", "qwen3", qwen3, {}),
        ("llama-factory/kto_en_demo.json", "qwen", qwen2_5, {"max_length": 256, "too_long": "cut-left"}),
    ]
    jobs = [
        job_of(name, folder, options, str(data_file(f"chat/{file}"))) for file, name, folder, options in cases
    ]
    for suffix, turns in enumerate([{"query": "a", "response": "b"}, {"messages": chat("a", "b")}]):
        file = tmp_path / f"system{suffix}.jsonl"
        file.write_text("".join(json.dumps({"system": one, **turns}) + "\n" for one in ("s", "", None)))
        jobs.append(job_of("qwen2_5", qwen2_5, {}, str(file)))
    for number, (job, result) in enumerate(zip(jobs, ask_swift(swift_python, jobs), strict=True)):
        options = {"kind": "chat", "chat_template": job["template"], "bad_records": "skip", **job["options"]}
        options["replica"] = True
        dataset = tokenmill.build(job["records"], job["folder"], tmp_path / str(number), **options)
        expected = [row for rows in result for row in rows]
        assert len(dataset) == len(expected) > 0.95 * len(result), job
        for index, row in enumerate(expected):
            assert {name: dataset[index][name].tolist() for name in row} == row, (job, index)


def test_openai_tool_conversations_and_pairs(swift_python, data, tokenizer_folder):
    records = [json.loads(file.read_bytes()) for file in sorted((data / "chat/openai-tools").iterdir())]
    rng = random.Random(0)
    pairs = [{**plain_record(rng), "rejected_response": "worse"} for _ in range(100)]
    jobs = [job_of(name, tokenizer_folder("qwen3"), {}, records) for name in ("qwen2_5", "qwen3")]
    jobs += [
        job_of(name, tokenizer_folder("qwen3"), {"pairs": True, "train": "last"}, pairs)
        for name in ("qwen2_5", "qwen3")
    ]
    compare(jobs, ask_swift(swift_python, jobs))


def test_qwens_fixed_texts_are_those_of_its_own_template(tokenizer_folder):
    tokenizer = load(tokenizer_folder("qwen2.5"))
    ours, own = (
        Encoder(tokenizer, one).encode(chat("a", "b"), TOOLS)["input_ids"] for one in ("qwen2_5", None)
    )
    assert tokenizer.decode(ours) == tokenizer.decode(own)
