"""`decontaminate`, on corpora of random words into which items are planted."""

import csv
import json
import random
import string

import pyarrow
import pyarrow.parquet
import pytest

import tokenmill
from building import dropped_of, lines_of, write
from chats import TEMPLATES, chat, save_tokenizer
from proteins import RESIDUES, write_esm

STOCK = "the following are multiple choice questions with answers so read each of them and pick the best one"


def words(rng, count):
    return " ".join("".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 8))) for _ in range(count))


def inside(rng, text):
    return f"{words(rng, 20)}. {text}. {words(rng, 20)}"


def findings_of(dataset):
    return dataset.manifest["history"][-1]["findings"]


@pytest.fixture
def rng():
    return random.Random(0)


@pytest.fixture
def clean(tmp_path, sample_tokenizer):
    def run(texts, items, **options):
        """Returns the numbers of the texts that were dropped, and the result."""
        built = tokenmill.build(iter([*texts, "one to keep"]), sample_tokenizer, tmp_path / "in")
        against = iter(items) if isinstance(items, list) else items
        result = tokenmill.decontaminate(built, tmp_path / "out", against=against, **options)
        dropped = [entry["line"] - 1 for entry in dropped_of(result)]
        assert sorted(dropped + [line - 1 for line in lines_of(result)]) == list(range(len(texts) + 1))
        return dropped, result

    return run


@pytest.mark.parametrize("seed", range(4))
def test_a_row_goes_if_and_only_if_it_has_an_ngram_or_a_whole_short_item(clean, seed):
    rng = random.Random(seed)
    n = rng.choice([6, 8, 13])
    items = [words(rng, rng.choice([2, 4, 5, 7, 12, 13, 40])) for _ in range(40)]
    texts, expected = [], []
    for item in items * 2:
        parts = item.split()
        count = rng.choice([len(parts), min(len(parts), n), min(len(parts), n) - 1])
        start = rng.randint(0, len(parts) - count)
        if count >= n or count == len(parts) >= 5:
            expected.append(len(texts))
        texts.append(inside(rng, " ".join(parts[start : start + count])))
    dropped, result = clean(texts, items, ngram=n)
    assert dropped == expected
    assert [entry["items"][0]["line"] - 1 for entry in dropped_of(result)] == [row % 40 for row in expected]
    findings = findings_of(result)
    assert [item["line"] - 1 for item in findings["found"]] == sorted({row % 40 for row in expected})
    assert findings["items_too_short_to_look_for"] == sum(len(item.split()) < 5 for item in items)


def test_case_spacing_and_punctuation_do_not_hide_an_item(clean):
    item = "Janet's ducks lay 16 eggs, and she e-mails the café."
    forms = [
        item.upper(),
        item.replace(" ", " \n\t"),
        item.replace("'", "\N{RIGHT SINGLE QUOTATION MARK}").replace(" ", "\N{NO-BREAK SPACE}"),
        item.translate(str.maketrans("", "", string.punctuation)),
        "Janet 's ducks lay 16 eggs , and she e @-@ mails the cafe\N{COMBINING ACUTE ACCENT} .",
        "**Janet's** ducks -- lay (16) eggs; and she e-mails the café!",
    ]
    dropped, result = clean([*forms, item.replace("16", "17")], [item])
    assert dropped == list(range(len(forms)))
    begin, end = dropped_of(result)[0]["items"][0]["bytes"]
    assert forms[0].encode()[begin:end].decode() == item.upper().rstrip(".")


def test_scripts_without_spaces_need_no_setting(clean, rng):
    def han(count):
        return "".join(chr(rng.randrange(0x4E00, 0x9000)) for _ in range(count))

    long, short = han(80), han(14)
    texts = [han(30) + part + han(30) for part in (long[20:50], long[20:33], short, short[:-1])]
    assert clean(texts, [long, short])[0] == [0, 2]


@pytest.mark.parametrize("others", [0, 60])
def test_a_phrase_of_many_items_condemns_no_row(clean, rng, others):
    questions = [f"what {words(rng, rng.choice([7, 20]))}" for _ in range(3)] + [
        words(rng, 9) for _ in range(5)
    ]
    items = [f"{STOCK}: {question}" for question in questions] + [words(rng, 20) for _ in range(others)]
    texts = [
        inside(rng, STOCK),
        inside(rng, STOCK + " what"),
        inside(rng, items[1]),
        inside(rng, questions[5]),
    ]
    assert clean(texts, items)[0] == [2, 3]


def test_an_instruction_field_and_a_long_system_prompt_condemn_no_row(clean, rng):
    system = words(rng, 80)
    items = [
        {
            "instruction": "answer the question below with one single short word",
            "messages": chat(words(rng, 9), system=system),
        }
        for _ in range(6)
    ]
    texts = [inside(rng, system), inside(rng, items[0]["instruction"]), items[2]["messages"][1]["content"]]
    assert clean(texts, items)[0] == [2]


def test_a_phrase_of_many_rows_condemns_none_but_an_item_that_many_rows_have_does(clean, rng):
    items = [f"{STOCK} and {words(rng, 12)}", words(rng, 20), words(rng, 9), words(rng, 200)]
    with_phrase = [inside(rng, STOCK + rng.choice(["", " and"])) for _ in range(14)]
    popular = [
        inside(rng, text) for text in [*items[1:3], " ".join(items[3].split()[10:70])] for _ in range(14)
    ]
    assert clean([*with_phrase, *popular, items[0]], items)[0] == list(range(14, 14 + 43))


def test_a_chats_system_message_tools_and_pleasantries_condemn_no_row(clean, rng):
    system, tools, thanks = words(rng, 17), words(rng, 30), words(rng, 15)
    items = [{"messages": chat(words(rng, 20), thanks, system=system), "tools": tools}]
    assert clean([inside(rng, text) for text in [system, tools, *[thanks] * 11]], items)[0] == []


def test_a_short_question_is_found_in_any_count_of_rows_and_a_common_saying_is_reported(clean, rng):
    items = ["Who wrote the novel Moby Dick?", "but it could have been worse"]
    dropped, result = clean([inside(rng, item) for item in items for _ in range(11)], items)
    assert dropped == list(range(11))
    assert [item["line"] for item in findings_of(result)["stock_phrases"]] == [2]


def test_a_passage_that_several_questions_share_is_found(clean, rng):
    passages = [words(rng, 60) for _ in range(4)]
    items = [{"context": passage, "question": words(rng, 7)} for passage in passages for _ in range(6)]
    dropped, result = clean([inside(rng, passages[1])], items)
    assert (dropped, findings_of(result)["items_found"]) == ([0], 6)


def test_copies_of_an_item_do_not_make_it_a_stock_phrase(clean, rng):
    item = words(rng, 15)
    assert clean([inside(rng, item)], [item] * 200 + [words(rng, 15)])[0] == [0]


def test_short_choices_and_addresses_are_not_looked_for(clean, rng):
    url = "https://example.org/wiki/a/very/long/path/with/many/parts/in/it/and/more"
    item = {
        "question": words(rng, 12),
        "choices": ["the president of the united states", words(rng, 9)],
        "url": url,
    }
    texts = [inside(rng, text) for text in (item["choices"][0], url, item["choices"][1])]
    assert clean(texts, [item])[0] == [2]


def test_a_short_question_is_looked_for_beside_a_longer_answer(clean, rng):
    items = [
        {"q": "Who was the first emperor of Rome?", "a": words(rng, 30)},
        {"q": "Where?", "a": ["the United States of America", "no"]},
    ]
    assert clean([inside(rng, items[0]["q"]), inside(rng, items[1]["a"][0])], items)[0] == [0]


def test_min_overlap_asks_for_a_share_of_the_item(clean, rng):
    item = words(rng, 40)
    texts = [inside(rng, " ".join(item.split()[:count])) for count in (19, 20)]
    assert clean(texts, [item], min_overlap=0.5)[0] == [1]


def test_every_form_of_input_gives_the_same_rows(clean, rng, tmp_path, sample_tokenizer):
    items = [{"id": str(i), "question": words(rng, 8), "answer": words(rng, 15)} for i in range(5)]
    texts = [words(rng, 30), inside(rng, items[3]["question"]), inside(rng, items[1]["answer"])]
    table = pyarrow.Table.from_pylist(items)
    pyarrow.parquet.write_table(table, tmp_path / "e.parquet")
    with open(tmp_path / "e.csv", "w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([list(items[0]), *(item.values() for item in items)])
    lines = [item[field] for item in items for field in ("question", "answer")]
    forms = [
        write(tmp_path / "e.jsonl", "".join(json.dumps(item) + "\n" for item in items)),
        write(tmp_path / "e.json", json.dumps([{"data": item} for item in items], indent=2)),
        write(tmp_path / "e.txt", "\r\n".join(lines).encode("utf-16")),
        tmp_path / "e.parquet",
        tmp_path / "e.csv",
        table,
        table.to_reader(),
        table.to_pydict(),
        tuple(items),
        tokenmill.build(iter(lines), sample_tokenizer, tmp_path / "built"),
    ]
    for form in forms:
        assert clean(texts, form)[0] == [1, 2], form
    assert clean(texts, forms[0], field="answer")[0] == [2]


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_templates_text_is_no_overlap(tmp_path, rng, template):
    source = "{{ '" + STOCK + "' }}" + TEMPLATES[template]
    tokenizer = save_tokenizer(tmp_path / "model", source)
    chats = [{"messages": chat(words(rng, 7), words(rng, 3))} for _ in range(4)]
    train = tokenmill.build(chats[:3], tokenizer, tmp_path / "train", kind="chat")
    test = tokenmill.build(chats[2:], tokenizer, tmp_path / "test", kind="chat")
    assert lines_of(tokenmill.decontaminate(train, tmp_path / "out", against=test)) == [1, 2]


def test_proteins_overlap_by_residues(tmp_path, rng):
    proteins = ["".join(rng.choices(RESIDUES[:20], k=60)) for _ in range(3)]
    train = tokenmill.build(
        [{"sequence": text} for text in proteins],
        write_esm(tmp_path / "esm"),
        tmp_path / "train",
        kind="protein",
    )
    test = write(tmp_path / "test.fasta", f">a\n{proteins[0][:12]}\n>b\n{proteins[1][20:40].lower()}\n")
    assert lines_of(tokenmill.decontaminate(train, tmp_path / "out", against=test)) == [1, 3]


def test_a_split_that_is_the_evaluation_set_stays(tmp_path, rng, sample_tokenizer):
    texts = [words(rng, 15) for _ in range(30)]
    texts += [inside(rng, text) for text in texts]
    tokenmill.build(iter(texts), sample_tokenizer, tmp_path / "in", validation_share=0.2)
    held = lines_of(tokenmill.open(tmp_path / "in/validation"))
    train = tokenmill.decontaminate(tmp_path / "in", tmp_path / "out", against=tmp_path / "in/validation")
    assert lines_of(tokenmill.open(tmp_path / "out/validation")) == held
    assert lines_of(train) == [line for line in range(1, 61) if line % 30 not in {one % 30 for one in held}]
    with pytest.raises(ValueError, match='has the splits "train", "validation"'):
        tokenmill.decontaminate(tmp_path / "in", tmp_path / "out", against=tmp_path / "in")


def test_the_command_reports_items_and_follows_a_changed_set(cli, tmp_path, rng, sample_tokenizer):
    texts = [words(rng, 20) for _ in range(3)]
    tokenmill.build(iter(texts), sample_tokenizer, tmp_path / "in")
    write(tmp_path / "e.txt", f"too short\n{texts[1]}\n")
    arguments = ["decontaminate", "in", "-o", "out", "--against", "e.txt"]
    said = cli(*arguments, cwd=tmp_path).stderr
    assert "items too short to look for: 1" in said
    assert "e.txt:2 in <list_iterator>:2" in said
    assert cli(*arguments, cwd=tmp_path).stderr.startswith("reused")
    write(tmp_path / "e.txt", f"too short\n{texts[2]}\n")
    step = json.loads(cli(*arguments, "--json", cwd=tmp_path).stdout)["step"]
    assert step["findings"]["found"][0]["first"]["line"] == 3


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ('{"q": "a b c d e f"}\n{"q": \n', [], "e.jsonl:2"),
        ('{"q": "a b c d e f"}\n', ["--field", "question"], 'this record has "q"'),
        ('{"q": "a b c d e f"}\n', ["--field", "q", "--field", "answer"], 'no item has a field "answer"'),
        ('{"q": "a b"}\n', [], "nothing to look for"),
        ("", [], "no records"),
        ('{"q": "a b c d e f"}\n', ["--ngram", "1"], "--ngram must be"),
    ],
)
def test_an_unusable_set_is_refused(cli, tmp_path, sample_tokenizer, content, flags, message):
    tokenmill.build(iter(["text"]), sample_tokenizer, tmp_path / "in")
    write(tmp_path / "e.jsonl", content)
    status = 2 if message.startswith(("--", "no item")) else 1
    done = cli(
        "decontaminate", "in", "-o", "out", "--against", "e.jsonl", *flags, cwd=tmp_path, status=status
    )
    assert message in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["e.jsonl", "in"]


@pytest.mark.unsanitized
def test_an_evaluation_set_past_the_memory_is_refused(build, cli, tmp_path):
    items = write(tmp_path / "items.txt", "".join(f"{n} " + "a " * 999 + "\n" for n in range(3000)))
    arguments = ["decontaminate", build(iter(["A text."])).path, "--against", items, "-o", tmp_path / "out"]
    assert "the evaluation set needs about 148.8 MiB" in cli(*arguments, "--memory", "150M", status=1).stderr
