"""Each media family against its running processor: ids on a sweep of sizes, and whole batches."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet
import pytest
from transformers import AutoProcessor, AutoTokenizer

import tokenmill
from chats import CHATML, chat, save_tokenizer, trained
from media_cases import ask_references, asking, dialogue, make_files, with_parts
from media_families import (
    MODELS,
    TURNS,
    add_processor,
    encode,
    image_sweep,
    jobs,
    needs_transformers,
    summary,
)
from tokenmill.chat import Encoder, MediaCollator

SWEEP = jobs(count=int(os.environ.get("TOKENMILL_MEDIA_SWEEP", 24)), seed=1)
SMALL, WIDE, CLIP = "image-98-70.png", "image-1100-500.png", "video-64-48-7-5.mp4"
SOUNDS = ["audio-1281-16000.wav", "audio-16100-16000.wav"]
# Their processors write BOS, or more, where neither the template nor the tokenizer does.
ONLY_BY_RULE = ["paligemma", "mllama", "emu3"]


@pytest.fixture(scope="module")
def media_python(repository):
    return Path(os.environ.get("MEDIA_PYTHON", repository / ".venv-media/bin/python"))


@pytest.fixture(scope="module")
def folders(tokenizer_folder, tmp_path_factory):
    """Real vocabularies, in which a medium's text merges with what stands beside it."""
    found = {}
    for name, model in MODELS.items():
        base = "gemma2" if name in ("gemma3", "paligemma") else "llama2" if "llava_next" in name else "gpt2"
        tokenizer = AutoTokenizer.from_pretrained(tokenizer_folder(base))
        tokenizer.add_tokens(TURNS + model["tokens"], special_tokens=True)
        tokenizer.chat_template = None
        found[name] = tmp_path_factory.mktemp(name)
        tokenizer.save_pretrained(found[name])
        add_processor(found[name], name)
    return found


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    make_files(folder, [SWEEP, SMALL, WIDE, CLIP, SOUNDS])
    return folder


@pytest.fixture(scope="module")
def expected(folders, media, media_python):
    return ask_references(SWEEP, folders, media, media_python, None)


def batch_for(name):
    """Rows with one image, with several, with none, and with each other medium."""
    parts, other = MODELS[name]["config"], SMALL if name == "other-uncropped" else WIDE
    records = [asking(other), asking(SMALL, other)]
    if name != "paligemma":
        records += [{"messages": chat("No picture.", "None.")}, dialogue(other, SMALL, SMALL)]
    if name == "mllama":
        records.append(
            {"messages": chat("<image><image>Two.", "Yes.", "<image>", "Three."), "images": [SMALL] * 3}
        )
    if "video_processor" in parts and name != "smolvlm":
        records.append(asking(CLIP, SMALL))
    if "feature_extractor" in parts:
        records.append(asking(*SOUNDS))
    return [*map(with_parts, records)]


@pytest.fixture(scope="module")
def beside_processors(folders, media, media_python, repository, tmp_path_factory):
    asked = {
        job: {
            "folder": str(folders[name]),
            "options": options,
            "records": [*records[:3], *records[-6:]],
            "asks": name not in ONLY_BY_RULE,
            "batch": [*map(with_parts, records[1:])] if "sound" in job else batch_for(name),
            "sounds": [*map(asking, SOUNDS)] if "feature_extractor" in MODELS[name]["config"] else [],
        }
        for job, (name, _, options, records) in SWEEP.items()
    }
    files = [tmp_path_factory.mktemp("batches") / name for name in ("jobs.json", "results.json")]
    files[0].write_text(json.dumps(asked))
    paths = [repository / "python", repository / "tests/support", os.environ.get("PYTHONPATH", "")]
    script = repository / "tests/conformance/isolated/media_batches.py"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    subprocess.run([media_python, script, *files], cwd=media, env=environment, check=True)
    return json.loads(files[1].read_bytes())


@pytest.mark.parametrize("job", [job for job in SWEEP if not job.startswith("other") and "sound" not in job])
def test_a_rule_gives_the_processor_s_ids(folders, media, expected, job):
    name, _, options, records = SWEEP[job]
    encoder = Encoder(folders[name], media_dir=media, replica=True, **options)
    pairs = [
        pair for pair in zip(records, expected[job], strict=True) if not needs_transformers(job, pair[0])
    ]
    differing = [
        (record, summary(ours), summary(theirs))
        for record, theirs in pairs
        if summary(ours := encode(encoder, record)) != summary(theirs)
    ]
    assert differing == []
    assert sum(isinstance(theirs, str) for _, theirs in pairs) <= len(pairs) / 4


@pytest.mark.parametrize("job", [job for job in SWEEP if job not in ONLY_BY_RULE])
def test_any_model_goes_through_its_processor(expected, beside_processors, job):
    theirs = [*expected[job][:3], *expected[job][-6:]]
    ours = beside_processors[job]["asked"]
    assert [*map(summary, ours)] == [*map(summary, theirs)], [row for row in ours if isinstance(row, str)]


@pytest.mark.parametrize("job", SWEEP)
def test_a_collated_batch_is_the_processor_s(beside_processors, job):
    assert beside_processors[job]["differences"] == []


def test_a_processor_that_transformers_lacks_is_refused_by_name(tmp_path, media):
    folder = save_tokenizer(tmp_path, CHATML)
    (folder / "preprocessor_config.json").write_text('{"processor_class": "MiniCPMVProcessor"}')
    with pytest.raises(tokenmill.DataError, match=r'own code .* "MiniCPMVProcessor".*\n.*media_hook'):
        Encoder(folder, media_dir=media).encode(asking(SMALL))


def test_a_released_model_s_own_files(tmp_path):
    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    records = [*map(asking, image_sweep(8, 0)), dialogue(SMALL, WIDE, SMALL)]
    make_files(tmp_path, records)
    processor, chats = (
        AutoProcessor.from_pretrained(name),
        tokenmill.build(records, name, kind="chat", media_dir=tmp_path),
    )
    for record, row in zip(records, chats, strict=True):
        messages = with_parts({**record, "images": [str(tmp_path / file) for file in record["images"]]})
        assert row["input_ids"].tolist() == processor.apply_chat_template(messages, tokenize=True)[0]
    assert trained(chats.tokenizer, chats[0]) == [" A grey thing.<end_of_utterance>"]


@pytest.fixture
def llava(folders, tmp_path):
    """Builds records for LLaVA-NeXT, and gives a collator with its lines."""

    def build(records, layout="padded", **options):
        make_files(tmp_path, records)
        folder = folders["llava_next"]
        chats = tokenmill.build(records, folder, tmp_path / "out", kind="chat", media_dir=tmp_path, **options)
        data = tokenmill.Sequences(chats, 8192, layout, shuffle=False)
        return MediaCollator(data, AutoProcessor.from_pretrained(folder)), list(data)

    return build


def test_the_collator_refuses_what_would_train_wrongly(llava, tmp_path):
    collate, lines = llava([asking(SMALL), asking(WIDE)])
    with pytest.raises(ValueError, match="remove_unused_columns=False"):
        collate([{name: value for name, value in line.items() if name != "media"} for line in lines])
    (tmp_path / WIDE).replace(tmp_path / SMALL)
    with pytest.raises(tokenmill.DataError, match=f"the ids for '{SMALL}' are not the processor's"):
        collate(lines[:1])
    with pytest.raises(tokenmill.DataError, match=f"{WIDE}' is gone"):
        collate(lines[1:])
    collate, lines = llava([asking("image-40-40.png")], "packed")
    with pytest.raises(ValueError, match='layout="padded"'):
        collate(lines)


def test_the_collator_finds_embedded_images_in_a_kept_column(llava, tmp_path):
    collate, lines = llava([asking(SMALL, WIDE)])
    expected = collate(lines)
    images = [{"bytes": (tmp_path / name).read_bytes(), "path": "gone.png"} for name in (SMALL, WIDE)]
    record = asking(SMALL, WIDE) | {"images": images}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([record]), tmp_path / "in.parquet")
    collate, lines = llava(str(tmp_path / "in.parquet"))
    with pytest.raises(tokenmill.DataError, match=r'keep=\["images"\]'):
        collate(lines)
    collate, lines = llava(str(tmp_path / "in.parquet"), keep=["images"])
    batch = collate(lines)
    assert batch.keys() == expected.keys() and batch["pixel_values"].equal(expected["pixel_values"])


@pytest.fixture(scope="module")
def collator_faults(media_python, repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("collator")
    paths = [repository / "python", repository / "tests/support", os.environ.get("PYTHONPATH", "")]
    script = repository / "tests/conformance/isolated/media_collator.py"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    subprocess.run([media_python, script, "faults.json"], cwd=folder, env=environment, check=True)
    return json.loads((folder / "faults.json").read_bytes())


def test_the_collator_serves_or_names_each_odd_batch(collator_faults):
    assert collator_faults and not any(collator_faults.values()), "\n".join(collator_faults.values())


def test_a_loader_s_mix_finds_each_dataset_s_files(folders, tmp_path):
    model, mix = folders["llava_next"], {}
    for name, record in [("a", asking(SMALL)), ("b", asking(WIDE)), ("c", {"messages": chat("a", "b")})]:
        (tmp_path / name).mkdir()
        make_files(tmp_path / name, record)
        mix[tokenmill.build([record], model, kind="chat", media_dir=tmp_path / name)] = 1
    loader = tokenmill.Loader(mix, 3, 8192, "padded")
    collate = MediaCollator(loader, AutoProcessor.from_pretrained(model))
    assert sorted(collate(next(iter(loader)))["image_sizes"].tolist()) == [[70, 98], [500, 1100]]
    make_files(tmp_path / "c", SMALL)
    with pytest.raises(tokenmill.DataError, match="several datasets"):
        collate(next(iter(loader)))


def test_the_example_learns_from_pixels(repository, tmp_path):
    command = [sys.executable, repository / "examples/train_image_chat.py", tmp_path]
    output = subprocess.run(
        command, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True, capture_output=True, text=True
    ).stdout
    seeing, blind = map(float, re.findall(r"^loss with .*: (\S+)$", output, re.MULTILINE))
    assert seeing < 0.1 and blind > 3 * seeing + 0.2
