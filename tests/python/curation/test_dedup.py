"""`dedup`, against the Jaccard similarity of plain Python sets."""

import json
import os
import random
import re
import string
import unicodedata

import fsspec
import pytest

import tokenmill
from building import column_files, dropped_of, jsonl, lines_of, texts_of, write
from chats import CHATML, HEADERS, chat, save_tokenizer
from made_datasets import counting_rows, write_pair
from media_cases import save_model, write_image
from proteins import RESIDUES, write_esm

_draw = random.Random(0)
WORDS = ["".join(_draw.choices(string.ascii_lowercase, k=_draw.randint(2, 19))) for _ in range(5000)]


def words(draw, count):
    return draw.choices(WORDS, k=count)


def prose(seed, count=60):
    return " ".join(words(random.Random(seed), count))


def changed(draw, units, count, choices=WORDS):
    units = list(units)
    for place in draw.sample(range(len(units)), count):
        units[place] = draw.choice(choices)
    return units


def shingles(text):
    found = re.findall(r"[^\W_]+", text.lower())
    return {tuple(found[i : i + 5]) for i in range(max(1, len(found) - 4))}


def jaccard(one, other):
    return len(one & other) / len(one | other)


@pytest.fixture
def dedup(build, tmp_path):
    def run(texts, **options):
        return tokenmill.dedup(build.file("in.jsonl", jsonl(texts)), tmp_path / "out", **options)

    return run


@pytest.fixture
def chats(build, tmp_path):
    def run(conversations, template=CHATML, name="chats", **options):
        content = "".join(
            json.dumps(each if isinstance(each, dict) else {"messages": each}) + "\n"
            for each in conversations
        )
        tokenizer = save_tokenizer(tmp_path / f"{name}-model", template)
        return build.file(
            f"{name}.jsonl", content, tokenizer=tokenizer, output=tmp_path / name, kind="chat", **options
        )

    return run


def check_entries(texts, result, threshold=0.8):
    """Every row is kept, or listed with an earlier kept row that is as alike as its entry says."""
    kept, entries = set(lines_of(result)), dropped_of(result)
    assert sorted([*kept, *(entry["line"] for entry in entries)]) == list(range(1, len(texts) + 1))
    for entry in entries:
        own, other = entry["line"], entry["kept"]["line"]
        assert other in kept and other < own and entry["kept"]["row"] == other - 1
        similarity = jaccard(shingles(texts[own - 1]), shingles(texts[other - 1]))
        assert similarity >= threshold and entry["similarity"] == pytest.approx(similarity, abs=2e-6)
        assert (entry["reason"] == "duplicate") == (texts[own - 1] == texts[other - 1])


def families(seed, count=300):
    """Texts of which each is new, or an earlier one with up to three words changed."""
    draw, made = random.Random(seed), []
    for _ in range(count):
        is_new = not made or draw.random() < 0.1
        made.append(
            words(draw, draw.choice([3, 8, 70, 120]))
            if is_new
            else changed(draw, draw.choice(made), draw.randint(0, 3))
        )
    return [" ".join(each) for each in made]


@pytest.mark.parametrize(("seed", "threshold"), [(0, 0.8), (1, 0.8), (2, 0.5), (3, 0.9), (4, 1), (5, 0.01)])
def test_no_row_goes_unless_a_kept_one_is_alike_and_few_copies_stay(dedup, seed, threshold):
    texts = families(seed)
    result = dedup(texts, threshold=threshold)
    check_entries(texts, result, threshold)
    kept = [shingles(text) for text in texts_of(result)]
    missed = sum(any(jaccard(own, other) >= threshold for other in kept[:i]) for i, own in enumerate(kept))
    assert missed <= 0.04 * (len(texts) - len(kept))


@pytest.mark.parametrize(("length", "similarity", "share"), [(49, 0.8, 0.94), (99, 0.9, 0.99)])
def test_the_share_of_copies_that_is_found(dedup, length, similarity, share):
    draw = random.Random(length)
    originals = [words(draw, length) for _ in range(600)]
    copies = [[*each[:20], "other", *each[21:]] for each in originals]
    texts = [" ".join(each) for each in originals + copies]
    assert jaccard(shingles(texts[0]), shingles(texts[600])) == similarity
    assert share * 600 <= len(texts) - len(dedup(texts)) <= 600


def test_a_chain_does_not_drop_a_row_that_is_unlike_every_kept_one(dedup):
    stream = words(random.Random(1), 500)
    texts = [" ".join(stream[start : start + 184]) for start in range(300)]
    result = dedup(texts)
    check_entries(texts, result)
    assert lines_of(result) == list(range(1, 301, 21))


def test_a_crowd_finds_a_keeper_that_came_after_its_first_members(dedup):
    stream = words(random.Random(2), 230)
    early = [" ".join([*stream[10:200], f"early{i}"]) for i in range(8)]
    late = [" ".join([*stream[22:212], f"late{i}"]) for i in range(200)]
    texts = [" ".join(stream[:190]), *early, *late]
    assert lines_of(dedup(texts)) == [1, 10]


def test_case_punctuation_spacing_and_normal_form_do_not_hide_a_copy(dedup):
    text = "Die Straße am Café führt zur Mühle, οδός 한국어 ﬁne."
    forms = [text.upper(), text.replace(" ", " \n "), text.replace(",", "!"), text.replace("ü", "ü\u00ad")]
    assert len(dedup([text, *forms, unicodedata.normalize("NFKD", text)])) == 1


@pytest.mark.parametrize("letters", [range(0x4E00, 0x5000), range(0x3041, 0x3094), range(0x0E01, 0x0E3A)])
def test_scripts_without_spaces_need_no_setting(dedup, letters):
    draw, letters = random.Random(3), list(map(chr, letters))
    originals = [draw.choices(letters, k=800) for _ in range(10)]
    texts = ["".join(each) for each in originals + [changed(draw, each, 2, letters) for each in originals]]
    assert texts_of(dedup(texts)) == texts[:10]


@pytest.mark.parametrize(
    "texts",
    [
        ["What is 12 + 7?", "What is 13 + 7?", "What is 12 - 7?", "What is 12 * 7?", "What is -12 + 7?"],
        ["Round 1.5", "Round 1,5", "Round 15", "2²", "22"],
        [f"{prose(1, 40)} She has {count} apples. {prose(2, 40)}" for count in range(40)],
        [f"{prose(1, 300)} What is {problem}?" for problem in ["12 + 7", "12 + 8", "12 - 7", "12×7"]],
        ["👍", "👎", "???", "good 👍", "good 👎", "C++", "C#", "C"],
        ["Solve: #..#.\n.##..", "Solve: .#.#.\n..##."],
    ],
)
def test_rows_that_differ_in_numbers_or_symbols_are_no_copies(dedup, texts):
    assert texts_of(dedup(texts + texts)) == texts


def test_pages_that_differ_in_a_date_are_copies(dedup):
    assert (
        len(dedup([f"Seen on 2024-0{day}-1{day}, {day} times. {prose(1, 200)}" for day in range(1, 9)])) == 1
    )


def test_exact_compares_every_byte(dedup):
    text = prose(1)
    result = dedup([text, text + ".", text.upper(), text, text + "."], exact=True)
    assert lines_of(result) == [1, 2, 3]
    assert [(entry["kept"]["line"], entry["similarity"]) for entry in dropped_of(result)] == [(1, 1), (2, 1)]


def test_a_copy_is_found_however_it_was_cut_into_tokens(build, tmp_path):
    text = "the mill and the river"
    by_letter = [i for letter in text for i in build.tokenizer.encode(letter)]
    assert by_letter != build.tokenizer.encode(text)
    content = "".join(
        json.dumps({"input_ids": ids}) + "\n" for ids in [build.tokenizer.encode(text), by_letter]
    )
    assert len(tokenmill.dedup(build.file("ids.jsonl", content), tmp_path / "out", exact=True)) == 1


def test_chats_are_compared_without_template_and_shared_prompt(chats, tmp_path):
    wordy = CHATML.replace("{%- for", "{{ '" + prose(9, 200) + "' }}{%- for", 1)
    system, passage = prose(1, 300), prose(2, 300)
    distinct = [
        chat("Name a river.", "The Rhine.", system=system),
        chat("Name a town.", "The Hague.", system=system),
        chat("Name a town.", "The Hague.", system=prose(3, 300)),
        chat(passage + " Who?", "The miller."),
        chat(passage + " When?", "At dawn."),
        chat(prose(4), prose(5)),
    ]
    copies = [
        distinct[0],
        chat(prose(4), prose(5) + " More."),
        chat("NAME a town", "The Hague", system=system + " Go."),
    ]
    result = tokenmill.dedup(chats(distinct + copies, wordy), tmp_path / "out")
    assert [(entry["line"], entry["kept"]["line"]) for entry in dropped_of(result)] == [
        (7, 1),
        (8, 6),
        (9, 2),
    ]


def test_pairs_with_another_rejected_answer_are_no_copies(chats, tmp_path):
    pairs = [
        {"prompt": chat(prose(1, 200)), "chosen": "Yes.", "rejected": rejected}
        for rejected in ["No.", "Never.", "NO!"]
    ]
    assert lines_of(tokenmill.dedup(chats(pairs, pairs=True), tmp_path / "out")) == [1, 2]


def test_against_takes_another_template(chats, tmp_path):
    old = chats([chat("Name a river.", "The Rhine."), chat(prose(1), prose(2))], HEADERS, "old")
    new = chats(
        [chat(prose(1), prose(2) + " More."), chat("Hello.", "Hi."), chat("Name a river.", "The Rhine.")]
    )
    assert lines_of(tokenmill.dedup(new, tmp_path / "out", against=old)) == [2]


def test_proteins_are_compared_by_residues(build, tmp_path):
    draw = random.Random(4)
    first, second = (draw.choices(RESIDUES, k=200) for _ in range(2))
    fasta = "".join(f">p\n{''.join(each)}\n" for each in [first, second, changed(draw, first, 1, "X")])
    dataset = build.file("p.fasta", fasta, tokenizer=write_esm(tmp_path / "esm"), kind="protein")
    assert [entry["reason"] for entry in dropped_of(tokenmill.dedup(dataset, tmp_path / "out"))] == [
        "near_duplicate"
    ]


def test_a_bare_pair_is_compared_by_its_ids(build, tmp_path):
    first, second = counting_rows([100, 100])
    pair = write_pair(tmp_path / "pair", [first, second, first, [*second, 7]])
    result = tokenmill.dedup(pair, tmp_path / "out")
    assert [(entry["kept"]["row"], entry["similarity"]) for entry in dropped_of(result)] == [
        (0, 1),
        (1, 0.98969),
    ]
    with pytest.raises(tokenmill.DatasetError, match="which tokenizer"):
        tokenmill.dedup(pair, tmp_path / "out", against=build.file("in.jsonl", jsonl(["text"])))


def test_rows_with_other_images_are_no_copies(build, tmp_path):
    images = [str(tmp_path / name) for name in ["image-a.png", "image-b.png"]]
    for image in images:
        write_image(image, 56, 56)
    record = {"messages": chat("<image>What is this?", "A mill.")}
    content = "".join(json.dumps({**record, "images": [image]}) + "\n" for image in images * 2)
    dataset = build.file(
        "in.jsonl", content, tokenizer=save_model(tmp_path / "model", "qwen2_vl"), kind="chat"
    )
    assert lines_of(tokenmill.dedup(dataset, tmp_path / "out")) == [1, 2]


def test_against_has_its_own_tokenizer_and_keeps_all_its_rows(build, dedup, tmp_path):
    stream = words(random.Random(5), 130)
    first, second, third = (" ".join(stream[start : start + 100]) for start in (0, 7, 14))
    tokenmill.train_tokenizer(write(tmp_path / "t.jsonl", jsonl([first] * 2)), tmp_path / "t", vocab_size=300)
    old = build.file(
        "old.jsonl", jsonl([first, second]), tokenizer=tmp_path / "t", eod=False, output=tmp_path / "old"
    )
    result = dedup([prose(1), third, first, prose(1)], against=old.path)
    assert lines_of(result) == [1]
    kept = [(entry["kept"].get("dataset"), entry["kept"]["line"]) for entry in dropped_of(result)]
    assert kept == [(str(old.path), 2), (str(old.path), 1), (None, 1)]

    build.file("old.jsonl", jsonl([prose(1)]), output=old.path)
    assert lines_of(dedup([prose(1), third, first, prose(1)], against=old.path)) == [2, 3]
    with pytest.raises((ValueError, tokenmill.Error), match="input"):
        tokenmill.dedup(build.output, old.path, against=old.path)


def test_train_loses_its_copies_of_other_splits(build, tmp_path):
    for split, seeds in {"train": [1, 2, 3, 1], "validation": [2, 4, 2], "test": [4, 3]}.items():
        build.file(f"{split}.jsonl", jsonl(map(prose, seeds)), output=tmp_path / "splits" / split)
    tokenmill.dedup(tmp_path / "splits", tmp_path / "out")
    kept = {
        split: lines_of(tokenmill.open(tmp_path / "out" / split)) for split in ["train", "validation", "test"]
    }
    assert kept == {"train": [1], "validation": [1], "test": [1, 2]}


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"lines": True}])
@pytest.mark.parametrize("place", ["", "memory://"])
def test_shards_give_the_result_of_one_machine(build, tmp_path, options, place):
    texts = families(6, 200)
    dataset = build.file("in.jsonl", jsonl(f"{a}\n{b}" for a, b in zip(texts, sorted(texts), strict=True)))
    whole = tokenmill.dedup([dataset, dataset], tmp_path / "whole", threads=1, **options)
    for index in (3, 0, 4, 1, 2):
        tokenmill.dedup([dataset, dataset], f"{place}{tmp_path}/shards/{index}", shard=(index, 5), **options)
    merged = tokenmill.merge(f"{place}{tmp_path}/shards", tmp_path / "merged")
    fsspec.filesystem("memory").store.clear()
    assert len(whole) < 2 * len(dataset)
    assert column_files(merged.path) == column_files(whole.path) and dropped_of(merged) == dropped_of(whole)


def test_the_command_gives_the_same_with_any_vector_code(build, cli, tmp_path):
    dataset = build.file("in.jsonl", jsonl(families(7)))
    done = cli("dedup", dataset.path, "-o", tmp_path / "a", env={**os.environ, "TOKENMILL_SIMD": "portable"})
    assert "near_duplicate" in done.stderr
    result = tokenmill.dedup(dataset, tmp_path / "b")
    assert dropped_of(tokenmill.open(tmp_path / "a")) == dropped_of(result)
    example = tokenmill.dedup(dataset, dry_run=True)["examples"]["near_duplicate"][0]
    assert dataset.decode(example["kept"]["row"]).startswith(example["kept"]["text"].rstrip("…"))
    assert "only copies within its sample" in cli("dedup", dataset.path, "--dry-run", "--sample", 50).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exact": True, "threshold": 0.9}, "exclude each other"),
        ({"exact": True, "lines": True}, "exclude each other"),
        *(({"threshold": value}, "above 0 and at most 1") for value in (0, 80, float("nan"))),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tokenmill.dedup("absent", "out", **options)
