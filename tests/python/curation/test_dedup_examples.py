"""Training examples that are alike as texts, and the few of them that are copies."""

import random
import string

import pytest

import tokenmill
from building import lines_of
from chats import CHATML, HEADERS, chat, save_tokenizer

RNG = random.Random(0)


def words(count):
    return " ".join("".join(RNG.choices(string.ascii_lowercase, k=6)) for _ in range(count))


LONG, ANSWER = words(300), words(80)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tokenizer(tmp_path_factory.mktemp("model"), CHATML)


@pytest.mark.parametrize(
    ("one", "other", "is_copy"),
    [
        (
            (f"{LONG} Review: a dull and slow film", "bad"),
            (f"{LONG} Review: nobody should ever see this", "bad"),
            False,
        ),
        (
            (f"{LONG} Of France?", "The capital is Paris"),
            (f"{LONG} Of Spain?", "The capital is Madrid"),
            False,
        ),
        ((LONG, f"{ANSWER} so it is 17"), (LONG, f"{ANSWER} so it is 18"), False),
        ((LONG, ANSWER), (LONG, ANSWER, "And what about the other one?", "No."), False),
        ((f"Please {LONG}", ANSWER), (f"Kindly {LONG}", ANSWER + " indeed"), True),
        ((LONG, ANSWER), (LONG, ANSWER + " I hope that this was of some help to you."), True),
    ],
)
def test_a_long_instruction_makes_no_copies(model, tmp_path, one, other, is_copy):
    built = tokenmill.build(
        [{"messages": chat(*turns)} for turns in (one, other)], model, tmp_path / "in", kind="chat"
    )
    assert len(tokenmill.dedup(built, tmp_path / "out")) == (1 if is_copy else 2)


@pytest.mark.parametrize(
    ("one", "other", "is_copy"),
    [
        (f"Tom {ANSWER} 3 + 4 = 7", f"Bob {ANSWER} 3 + 11 = 14", False),
        (f"Tom {LONG} 3 + 4 = 7", f"Bob {LONG} 3 + 11 = 14", False),
        (f"Tom {ANSWER} 3 apples", f"Bob {ANSWER} three apples", True),
        (f"Tom {LONG} in 2019", f"Bob {LONG} in 2021", True),
        ("if (x) return;", "if (!x) return;", False),
        ("It is 5 m", "It is .5 m", False),
        ("a(i)", "a[i]", False),
        ("Hello, world!", "hello world", True),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_other_figures_make_another_document(sample_tokenizer, tmp_path, one, other, is_copy):
    built = tokenmill.build(iter([one, other]), sample_tokenizer, tmp_path / "in")
    assert len(tokenmill.dedup(built, tmp_path / "out")) == (1 if is_copy else 2)


@pytest.mark.parametrize("exact", [False, True])
def test_other_preferences_are_no_copies(model, tmp_path, exact):
    sides = [("a\nb\nc", rejected) for rejected in ("a\nb\nd", "a\nd", "d", "d")]
    sides += [(f"{ANSWER} yes", f"{ANSWER} no"), (f"{ANSWER} no", f"{ANSWER} yes")]
    records = [{"prompt": LONG, "chosen": chosen, "rejected": rejected} for chosen, rejected in sides]
    pairs = tokenmill.build(records, model, tmp_path / "pairs", kind="chat", pairs=True)
    assert lines_of(tokenmill.dedup(pairs, tmp_path / "a", exact=exact)) == [1, 2, 3, 5, 6]
    records = [{"prompt": "Why?", "completion": "So.", "label": label} for label in (True, False, False)]
    unpaired = tokenmill.build(records, model, tmp_path / "kto", kind="chat", unpaired=True)
    assert lines_of(tokenmill.dedup(unpaired, tmp_path / "b", exact=exact)) == [1, 2]


def test_each_input_is_read_without_its_own_template(model, tmp_path):
    records = [{"messages": chat("Why?", "So.")}, {"messages": chat("How?", "Thus.")}]
    first = tokenmill.build(records[:1], model, tmp_path / "a", kind="chat")
    second = tokenmill.build(records, model, tmp_path / "b", kind="chat", chat_template=HEADERS)
    assert lines_of(tokenmill.dedup([first, second], tmp_path / "out", exact=True)) == [1, 2]


@pytest.mark.parametrize(
    ("start", "turn"),
    [("<s>{0}", "<|head|>{0}<|body|>{1}</s>"), ("", "<s>[INST] {2}{0} [/INST] {1} </s>")],
    ids=["without a header", "inside the first turn"],
)
def test_a_system_message_is_told_from_the_turns(model, tmp_path, start, turn):
    system = "{% if messages[0].role == 'system' %}TEXT{% endif %}"
    inside = system.replace("TEXT", "{% if loop.first %}<<SYS>>{{ messages[0].content }}<</SYS>>{% endif %}")
    template = start.format(system.replace("TEXT", "{{ messages[0].content }}"))
    template += "{% for m in messages if m.role != 'system' %}{% if m.role == 'user' %}"
    question, answer = turn.format("{{ m.content }}", "|ANSWER|", inside).split("|ANSWER|")
    template += question + "{% else %}{{ m.content }}" + answer + "{% endif %}{% endfor %}"
    records = [{"messages": chat(f"Is it {word}?", "Yes", system=LONG)} for word in ("red", "big", "red")]
    built = tokenmill.build(records, model, tmp_path / "in", kind="chat", chat_template=template)
    assert lines_of(tokenmill.dedup(built, tmp_path / "out")) == [1, 2]


def test_commands_settings_and_queries_keep_their_lines(sample_tokenizer, tmp_path):
    code = "apt-get install -y curl wget\nmkdir -p /opt/app\n"
    code += "- uses: actions/checkout@v4\nselect id, name, email\n"
    texts = [f"Notes on {name} follow here.\n{code}Share this page with a friend." for name in ("one", "two")]
    result = tokenmill.dedup(
        tokenmill.build(iter(texts), sample_tokenizer, tmp_path / "in"), tmp_path / "out", lines=True
    )
    assert result.decode(1) == f"Notes on two follow here.\n{code.rstrip()}"


def test_a_merge_of_unlike_builds_keeps_their_common_template(sample_tokenizer, tmp_path):
    for name, options in {"a": {}, "b": {"max_length": 9000}}.items():
        records = [{"text": words(6)} for _ in range(3)]
        tokenmill.build(
            records, sample_tokenizer, tmp_path / name, kind="prompt", prompt=LONG + " {text}", **options
        )
    merged = tokenmill.merge([tmp_path / "a", tmp_path / "b"], tmp_path / "both")
    assert len(tokenmill.dedup(merged, tmp_path / "out")) == 6


def test_a_split_is_not_held_against_itself(sample_tokenizer, tmp_path):
    tokenmill.build((words(9) for _ in range(40)), sample_tokenizer, tmp_path / "in", validation_share=0.3)
    train = tokenmill.dedup(tmp_path / "in", tmp_path / "out", against=tmp_path / "in/validation")
    assert len(train) + len(tokenmill.open(tmp_path / "out/validation")) == 40
