"""Each Unicode table against the stage of `tokenizers` that uses it, on every code point."""

import pytest

from compare import load_both
from random_texts import every_character
from random_tokenizers import charsmap, configuration, split

ECHO = {"type": "Unigram", "vocab": [["<unk>", 0.0]], "unk_id": 0}
BERT = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True, "lowercase": True}
NORMALIZERS = [
    *({"type": name} for name in ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt")),
    {**BERT, "strip_accents": None},
    {"type": "Precompiled", "precompiled_charsmap": charsmap()},
]
SPLITS = [
    *({"type": name} for name in ("BertPreTokenizer", "Whitespace", "UnicodeScripts")),
    {"type": "Digits", "individual_digits": True},
]
CLASSES = [
    *[r"\w", r"[\w]", r"\s", r"\d", r"\h", r"\p{Han}", r"\p{Lo}", r"\p{Punct}", r"\p{Alnum}", r"\p{Word}"],
    *[
        r"(?i:[a-z])",
        r"[[:punct:]]",
        r"[[:alpha:]]",
        r"[[:blank:]]",
        r"[[:cntrl:]]",
        r"[[:print:]]",
        r"\p{C}",
    ],
]


def texts(form):
    characters = every_character()
    for start in range(0, len(characters), 4096):
        yield "".join(form.replace("@", c) for c in characters[start : start + 4096])


def pieces(tokenizer, text):
    """With no token but the unknown one, the tokens are the pieces themselves."""
    return [token[3] for token in tokenizer._trace(text)]


@pytest.mark.parametrize("normalizer", NORMALIZERS, ids=lambda stage: stage["type"])
def test_normalizer(normalizer, tmp_path):
    ours, reference = load_both(configuration(model=ECHO, normalizer=normalizer), tmp_path)
    for text in texts("A@\u0323 @\u0301ª@"):
        assert pieces(ours, text) == [reference.normalizer.normalize_str(text)]


@pytest.mark.parametrize("splitter", SPLITS, ids=lambda stage: stage["type"])
def test_pre_tokenizer(splitter, tmp_path):
    ours, reference = load_both(configuration(model=ECHO, pre_tokenizer=splitter), tmp_path)
    for text in texts("a@"):
        assert pieces(ours, text) == [piece for piece, _ in reference.pre_tokenizer.pre_tokenize_str(text)]


@pytest.mark.parametrize("regex", CLASSES)
def test_regex_class(regex, tmp_path):
    stage = split(regex + "+", "Removed", invert=True)
    ours, reference = load_both(configuration(model=ECHO, pre_tokenizer=stage), tmp_path)
    for text in texts("@"):
        assert pieces(ours, text) == [piece for piece, _ in reference.pre_tokenizer.pre_tokenize_str(text)]
