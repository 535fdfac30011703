"""Where text is cut, against `tokenizers`. Each piece is a word of its own, so a wrong cut changes ids."""

import random

import pytest
import tokenizers

import tokenmill
from compare import assert_same_ids, load_both
from random_texts import random_text
from random_tokenizers import KIMI_SPLIT, KNOWN_SPLITS, ODD_HAN, configuration, numbered, sequence, split

SPLITS = {name: list(map(split, regexes)) for name, regexes in KNOWN_SPLITS.items()}
SPLITS["smollm"] = [{"type": "Digits", "individual_digits": True}, *SPLITS["gpt2"]]
SPLITS["kimi"] = [split(KIMI_SPLIT)]
# A group hides a pattern from the scanner, and sends it through PCRE2.
SPLITS["o200k-unrecognized"] = [split(f"(?:{KNOWN_SPLITS['o200k'][0]})")]


def word_level(splits, words=()):
    model = {"type": "WordLevel", "vocab": numbered(["<unk>", *words]), "unk_token": "<unk>"}
    return configuration(pre_tokenizer=sequence("pretokenizers", splits), model=model)


@pytest.mark.parametrize("name", SPLITS)
def test_pieces_are_the_references(name, tmp_path):
    rng = random.Random(name)
    texts = [random_text(rng, ODD_HAN if name == "kimi" else (), 80) for _ in range(1500)]
    texts += ["".join(texts[:300]), "".join(texts[:300]).replace(" ", "")]
    cut = load_both(word_level(SPLITS[name]), tmp_path)[1].pre_tokenizer.pre_tokenize_str
    words = (piece for text in texts for piece, _ in cut(text))
    assert_same_ids(*load_both(word_level(SPLITS[name], words), tmp_path), texts)


@pytest.mark.parametrize(
    ("regex", "named"),
    [
        (r"(a)\1", r"the escape \1"),
        (r"\X", r"the escape \X"),
        (r"(?i)é", "letters outside ASCII"),
        (r"(?i)class", "ss, st"),
        (r"(?x) a", "the group or option"),
        (r"\p{Linear_B}", 'the property "Linear_B"'),
        (r"(?<=a+)b", "lookbehind"),
    ],
)
def test_a_regex_that_cannot_be_reproduced_is_refused_by_name(regex, named, tmp_path):
    tokenizers.Regex(regex)
    with pytest.raises(tokenmill.TokenizerError, match="is not supported") as refusal:
        load_both(word_level([split(regex)]), tmp_path)
    assert named in str(refusal.value)


@pytest.mark.parametrize(
    ("regex", "length"),
    [
        (r"\w*\w*\w*\w*X|\s", 20_000),
        (r"\w*[X!]|\s|a", 1_000_000),
        ("(?:a|a){20}[X!]|a", 20_000),
        ("a?" * 30 + "[X!]|a", 99),
    ],
)
def test_a_regex_that_would_take_minutes_is_refused_with_the_line(build, regex, length, tmp_path):
    tokenizer = load_both(word_level([split(regex)]), tmp_path)[0]
    with pytest.raises(tokenmill.DataError, match=r":2: the tokenizer's regex .* gave up"):
        build(iter(["a", "a" * length + " " * 5000]), tokenizer=tokenizer, eod=False)
