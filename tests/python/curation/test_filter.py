"""`filter` with its rules. The conformance suite holds the cases against datatrove."""

import json
import math
import random

import pytest

import tokenmill
from building import column_files, dropped_of, jsonl, lines_of, texts_of
from chats import CHATML
from rule_cases import ALL, CASES, GOOD, prose, scrambled, words


@pytest.fixture
def sieve(build, tmp_path):
    """Builds the texts and filters them."""

    def run(texts, **options):
        return tokenmill.filter(build.file("in.jsonl", jsonl(texts)), tmp_path / "out", **options)

    return run


def reasons_of(dataset):
    return {entry["line"]: entry["reason"] for entry in dropped_of(dataset)}


@pytest.mark.parametrize("rules", ["gopher-repetition", "gopher-quality", "c4", "fineweb", ALL])
def test_each_rule_gives_datatroves_reason_and_text(sieve, rules):
    cases = [(GOOD, None, None), *(case[1:] for case in CASES if case[0] == rules)]
    result = sieve([text for text, _, _ in cases], rules=rules)
    assert reasons_of(result) == {line: case[1] for line, case in enumerate(cases, 1) if case[1]}
    assert texts_of(result) == [left or text for text, reason, left in cases if not reason]


def test_an_edited_row_has_the_ids_of_a_build_and_keeps_its_columns(build, tmp_path):
    given = build.file("in.jsonl", jsonl(["Short.", f"Menu\n{GOOD}[1]"], url="a.org"), keep="url")
    result = tokenmill.filter(given, tmp_path / "out", rules=["c4"])
    direct = build([{"text": GOOD}], output=tmp_path / "direct")
    assert result[0]["input_ids"].tolist() == direct[0]["input_ids"].tolist()
    assert (result["url"], lines_of(result)) == (["a.org"], [2])
    step = result.manifest["history"][-1]
    assert (step["dropped"], step["edited"]) == ({"too_few_sentences": 1}, {"c4_lines": 1})
    assert dropped_of(result)[0]["cause"] == "num_sentences is 0, below 5"


def test_the_rule_sets_run_in_the_given_order(sieve):
    menu = GOOD + "".join(f"\nItem {number}" for number in range(40))
    assert len(sieve([GOOD, menu], rules="c4,fineweb")) == 2
    assert reasons_of(sieve([GOOD, menu], rules="fineweb,c4")) == {2: "short_line_ratio"}


@pytest.mark.parametrize(
    ("rules", "thresholds", "text", "before", "after"),
    [
        ("gopher-quality", {"min_doc_words": 20}, prose(2), None, prose(2)),
        ("gopher-quality", {"max_doc_words": 120}, prose(9), prose(9), None),
        ("gopher-quality", {"min_stop_words": None}, words(60), None, words(60)),
        ("gopher-repetition", {"max_dup_line_frac": 0}, GOOD + "\nx\nx", GOOD + "\nx\nx", None),
        ("c4", {"max_curly_bracket_lines": "off"}, GOOD + " {.", None, GOOD + " {."),
        ("c4", {"filter_no_terminal_punct": False}, GOOD + "\na b c", GOOD, GOOD + "\na b c"),
        ("c4,fineweb", {"filter_no_terminal_punct": True}, GOOD + "\na b c", GOOD + "\na b c", GOOD),
        ("c4", {"min_words_per_line": 1}, GOOD + "\nYes.", GOOD, GOOD + "\nYes."),
        ("c4", {"max_word_length": 8}, GOOD + "\nA ninechars b.", GOOD + "\nA ninechars b.", GOOD),
        ("c4", {"remove_citations": False}, "[1]" + GOOD, GOOD, "[1]" + GOOD),
        (
            "c4",
            {"filter_javascript": False},
            "Javascript " + GOOD,
            GOOD.split("\n", 1)[1],
            "Javascript " + GOOD,
        ),
        (
            "c4",
            {"filter_policy": False},
            "Use cookies " + GOOD,
            GOOD.split("\n", 1)[1],
            "Use cookies " + GOOD,
        ),
        ("c4", {"min_num_sentences": 0}, "Menu", None, None),
        ("fineweb", {"short_line_length": 5}, "Yes, so it is.", None, "Yes, so it is."),
    ],
    ids=lambda value: str(value)[:30],
)
def test_thresholds(sieve, rules, thresholds, text, before, after):
    for options, left in [({}, before), ({"thresholds": thresholds}, after)]:
        assert texts_of(sieve([GOOD, text], rules=rules, **options)) == [GOOD, *filter(None, [left])]


def test_stored_scores_give_the_decisions_again(build, tmp_path):
    texts = scrambled(150)
    given = build.file("in.jsonl", jsonl(texts))
    scored = tokenmill.filter(given, tmp_path / "scored", score_only=True)
    assert texts_of(scored) == texts
    plain = tokenmill.filter(given, tmp_path / "plain")
    assert 20 < len(plain) < 130
    assert scored["verdict"] == [reasons_of(plain).get(line, "kept") for line in lines_of(scored)]
    kept = tokenmill.filter(given, tmp_path / "kept", keep_scores=True)
    assert texts_of(kept) == texts_of(plain)
    for name in ("dup_5_grams", "stop_words", "num_sentences", "new_line_ratio"):
        assert list(kept[name]) == [scored[name][line - 1] for line in lines_of(kept)]

    chosen = tokenmill.select(kept, tmp_path / "chosen", where="doc_words >= 200")
    stricter = tokenmill.filter(given, tmp_path / "stricter", thresholds={"min_doc_words": 200})
    assert 0 < len(chosen) < len(kept)
    assert texts_of(chosen) == texts_of(stricter)


def test_columns_that_exist_need_a_prefix(sieve, tmp_path):
    once = sieve([GOOD], keep_scores=True)
    with pytest.raises(ValueError, match=r'"dup_para_frac" already.*score_prefix'):
        tokenmill.filter(once, tmp_path / "twice", keep_scores=True)
    twice = tokenmill.filter(once, tmp_path / "twice", keep_scores=True, score_prefix="clean_")
    assert twice[0]["clean_doc_words"] == twice[0]["doc_words"] == 8 * 14


def foreign(first, last, word_length, space, end, common=()):
    """Prose of random words in a range of letters."""
    draw = random.Random(first)

    def word():
        return "".join(chr(draw.randint(ord(first), ord(last))) for _ in range(word_length))

    return "\n".join(
        space.join([*(word() + each for each in common), *(word() for _ in range(14))]) + end
        for _ in range(8)
    )


LANGUAGES = {
    "Chinese": foreign("一", "龥", 2, "", "。"),
    "Japanese": foreign("ぁ", "ゖ", 3, "", "。"),
    "Korean": foreign("가", "힣", 2, " ", "."),
    "Thai": foreign("ก", "ฮ", 4, "", ""),
    "Khmer": foreign("ក", "អ", 4, "", "។"),
    "Hindi": foreign("क", "ह", 4, " ", "।"),
    "Arabic": foreign("ا", "غ", 4, " ", "؟"),
    "Russian": foreign("а", "я", 11, " ", "."),
    "German": foreign("a", "z", 6, " ", ".", [" der", " und", " ist"]),
    "Vietnamese": foreign("ạ", "ỹ", 4, " ", ".", [" của", " và", " được"]),
}


@pytest.mark.parametrize("rules", ["c4", ALL])
def test_prose_in_other_languages_is_kept_whole(sieve, rules):
    result = sieve(LANGUAGES.values(), rules=rules, keep_scores=True)
    assert texts_of(result) == list(LANGUAGES.values())
    assert [math.isnan(count) for count in result["num_sentences"]] == [
        name in ("Thai", "Khmer") for name in LANGUAGES
    ]


def test_junk_in_other_scripts_still_goes_and_is_counted(sieve):
    chinese, thai = LANGUAGES["Chinese"], LANGUAGES["Thai"]
    result = sieve([chinese, "点击这里" * 100, chinese[:89], thai + " 12" * 60, f"de la {words(60)}"])
    assert reasons_of(result) == {
        2: "top_2_gram",
        3: "gopher_short_doc",
        4: "top_2_gram",
        5: "gopher_enough_stop_words",
    }
    counts = result.manifest["history"][-1]["counts"]
    assert counts == {"rows_in_other_scripts": 4, "dropped_rows_in_other_scripts": 3}


def test_long_runs_are_judged(sieve):
    """With quadratic work this would take minutes."""
    runs = [
        piece * (100_000 // len(piece)) for piece in ["(", "a.", "a-", ".", "[1", "'s", "\n", "a b ", "猫"]
    ]
    result = sieve([f"a{run}b" for run in runs], score_only=True)
    assert len(result) == len(runs)
    assert "kept" not in result["verdict"]


def test_threads_shards_and_vector_code_give_the_same_bytes(build, cli, tmp_path, monkeypatch):
    given = build.file("in.jsonl", jsonl(scrambled(100) + list(LANGUAGES.values()))).path
    whole = tokenmill.filter(given, tmp_path / "whole", keep_scores=True, threads=1)
    shards = [tokenmill.filter(given, tmp_path / f"s{i}", keep_scores=True, shard=(i, 3)) for i in range(3)]
    merged = tokenmill.merge(shards, tmp_path / "merged")
    monkeypatch.setenv("TOKENMILL_SIMD", "portable")
    cli("filter", given, "-o", tmp_path / "portable", "--keep-scores", "--threads", 3)
    assert column_files(whole.path) == column_files(merged.path) == column_files(tmp_path / "portable")
    assert dropped_of(merged) == dropped_of(whole)


def test_the_command(build, cli, tmp_path):
    given = build.file("in.jsonl", jsonl([GOOD, prose(2), "Too short."])).path
    arguments = [
        "filter",
        given,
        "--rules",
        "gopher-quality",
        "--thresholds",
        "min_doc_words=20, min_stop_words=off",
    ]
    tried = cli(*arguments, "--dry-run", "--json")
    assert json.loads(tried.stdout)["dropped"] == {"gopher_short_doc": 1}
    assert "in.jsonl:3: doc_words is 2, below 20" in tried.stderr
    assert "wrote" in cli(*arguments, "-o", tmp_path / "out").stderr
    assert "reused" in cli(*arguments, "-o", tmp_path / "out").stderr
    assert lines_of(tokenmill.open(tmp_path / "out")) == [1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rules": "gopher"}, '"gopher" is none of "gopher-repetition"'),
        ({"rules": ["c4", "c4"]}, "c4 twice"),
        ({"rules": []}, "rules is empty"),
        ({"thresholds": {"min_doc_word": 1}}, "did you mean min_doc_words"),
        ({"thresholds": {"min_doc_words": -1}}, "a number from 0 up"),
        ({"thresholds": {"min_doc_words": math.nan}}, "a number from 0 up"),
        ({"thresholds": {"max_doc_words": 10}}, "min_doc_words is above max_doc_words"),
        ({"thresholds": {"filter_policy": 0.5}}, "on or off"),
        ({"rules": "c4", "thresholds": {"min_doc_words": 1}}, "belongs to gopher-quality"),
        ({"label": "en"}, "need classifier"),
        ({"score_prefix": "a_"}, "needs keep_scores"),
    ],
)
def test_wrong_options_are_refused_before_the_input_is_read(options, message):
    with pytest.raises(ValueError, match=message):
        tokenmill.filter("absent", "out", **options)


def test_chats_are_judged_by_their_turns_and_never_edited(build, repository, tmp_path):
    def chat(answer):
        turns = [("system", prose(20, 5)), ("user", "Go on."), ("assistant", answer)]
        return {"messages": [{"role": role, "content": content} for role, content in turns]}

    template = repository / "examples/sample/chat_template.jinja"
    chats = build([chat(GOOD), chat("No.")], kind="chat", chat_template=str(template))
    with pytest.raises(
        tokenmill.DatasetError, match="the rule set c4, which rules= can leave out, removes lines"
    ):
        tokenmill.filter(chats, tmp_path / "out")
    result = tokenmill.filter(chats, tmp_path / "out", rules="gopher-quality")
    assert reasons_of(result) == {2: "gopher_short_doc"}
    assert result[0]["labels"].tolist() == chats[0]["labels"].tolist()


def test_a_tokenizer_that_loses_lines_is_refused(build, prompt_models, tmp_path):
    given = build([{"text": GOOD}], tokenizer=prompt_models["bert"])
    with pytest.raises(tokenmill.DatasetError, match="needs the text as it was"):
        tokenmill.filter(given, tmp_path / "out", rules="fineweb")


def test_the_rules_for_web_pages_are_no_default_for_chats(build, tmp_path):
    chats = build(
        [
            {
                "query": "What turns the wheel?",
                "response": "The water of the brook turns it, all day and through the night.",
            }
        ],
        kind="chat",
        chat_template=CHATML,
        end_of_turn="<|endoftext|>",
    )
    with pytest.raises(tokenmill.DatasetError, match=r'(?s)for web pages.*rules="gopher-repetition"'):
        tokenmill.filter(chats, tmp_path / "out")
    assert len(tokenmill.filter(chats, tmp_path / "out", rules="gopher-repetition")) == 1
