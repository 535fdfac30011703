"""Seeded tokenizer.json configurations that use every stage `tokenizers` can serialize."""

import base64
import functools
import io
import itertools

import sentencepiece
from sentencepiece import sentencepiece_model_pb2
from tokenizers import pre_tokenizers

from random_texts import FRAGMENTS, random_text

_CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_OTHER = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_CASED = [f"{_LEAD}{_UPPER}*{_LOWER}+", f"{_LEAD}{_UPPER}+{_LOWER}*"]

# Each is a list of splits, as its models publish them.
KNOWN_SPLITS = {
    "gpt2": [r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"],
    "llama3": [rf"{_CONTRACTIONS}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_OTHER}[\r\n]*|{_SPACES}"],
    "cl100k": [rf"{_CONTRACTIONS}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_OTHER}[\r\n]*|\s+\z|{_SPACES}"],
    "qwen2": [rf"{_CONTRACTIONS}|{_LEAD}\p{{L}}+|\p{{N}}|{_OTHER}[\r\n]*|{_SPACES}"],
    "qwen3.5": [
        rf"{_CONTRACTIONS}|{_LEAD}[\p{{L}}\p{{M}}]+|\p{{N}}| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{_SPACES}"
    ],
    "o200k": [
        rf"{_CASED[0]}{_CONTRACTIONS}?|{_CASED[1]}{_CONTRACTIONS}?|\p{{N}}{{1,3}}|{_OTHER}[\r\n/]*|{_SPACES}"
    ],
    "tekken": [rf"{_CASED[0]}|{_CASED[1]}|\p{{N}}|{_OTHER}[\r\n/]*|{_SPACES}"],
    "deepseek-v3": [
        r"\p{N}{1,3}",
        "[一-龥\u3040-ゟ゠-ヿ]+",
        "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+|"
        " ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
    ],
}
_NO_HAN = [word.replace(r"\p{M}]", r"\p{M}&&[^\p{Han}]]") + f"{_CONTRACTIONS}?" for word in _CASED]
KIMI_SPLIT = "|".join([r"[\p{Han}]+", *_NO_HAN, r"\p{N}{1,3}", rf"{_OTHER}[\r\n]*", _SPACES])
# A radical, a numeral, a modifier letter and a mark, all of the Han script.
ODD_HAN = ["⺀", "〡", "々", "\U00016ff0"]
REGEXES = [
    *[
        r"\s+",
        " {2,}",
        r"\w+|[^\w\s]+",
        r"\d{1,3}+",
        r"\d{,2}a",
        r"[a-f&&[^c]]+",
        r"\p{Han}|\p{^L}",
        r"^.",
        r".$",
    ],
    *[
        r"(?<=a)b+?",
        r"(?i)the|k",
        r"a(?i)b|c",
        r"\b\w",
        r"(?m:a.)",
        r"\h++",
        r"[[:punct:]]+",
        r"(?:ab){2}?c",
        r"\s\Z",
    ],
]
EMPTY_REGEXES = ["", r"\b", r"a*", r"(?=\d)", "^", "$"]
BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


@functools.cache
def charsmap():
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["a b"]), model_writer=model, model_type="char", vocab_size=6, minloglevel=2
    )
    rules = sentencepiece_model_pb2.ModelProto.FromString(
        model.getvalue()
    ).normalizer_spec.precompiled_charsmap
    return base64.b64encode(rules).decode()


def split(regex, behavior="Isolated", invert=False):
    return {"type": "Split", "pattern": {"Regex": regex}, "behavior": behavior, "invert": invert}


def sequence(field, items):
    return {"type": "Sequence", field: items}


def flags(rng, *names):
    return {name: rng.random() < 0.5 for name in names}


def replace(old, new):
    return {"type": "Replace", "pattern": {"String": old}, "content": new}


def pattern(rng, regexes=REGEXES):
    return rng.choice([{"String": rng.choice(FRAGMENTS)}, {"Regex": rng.choice(regexes)}])


def metaspace(rng):
    scheme = rng.choice(["always", "first", "never"])
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, **flags(rng, "split")}


def byte_level(rng):
    return {"type": "ByteLevel", **flags(rng, "add_prefix_space", "trim_offsets", "use_regex")}


def normalizer(rng):
    bert = flags(rng, "clean_text", "handle_chinese_chars", "lowercase")
    return rng.choice(
        [
            *(
                {"type": name}
                for name in ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel"]
            ),
            {"type": "BertNormalizer", **bert, "strip_accents": rng.choice([None, True, False])},
            {"type": "Strip", **flags(rng, "strip_left", "strip_right")},
            {"type": "Prepend", "prepend": rng.choice(["▁", " ", "ab"])},
            {"type": "Replace", "pattern": pattern(rng), "content": rng.choice(["", " ", "▁", "ab"])},
            {"type": "Precompiled", "precompiled_charsmap": charsmap()},
        ]
    )


def pre_tokenizer(rng):
    behavior = rng.choice(BEHAVIORS)
    return rng.choice(
        [
            *(
                {"type": name}
                for name in ["BertPreTokenizer", "Whitespace", "WhitespaceSplit", "UnicodeScripts"]
            ),
            byte_level(rng),
            metaspace(rng),
            {"type": "Digits", **flags(rng, "individual_digits")},
            {"type": "Punctuation", "behavior": behavior},
            {"type": "CharDelimiterSplit", "delimiter": rng.choice(" a▁")},
            {"type": "FixedLength", "length": rng.randint(1, 5)},
            {**split("", behavior, rng.random() < 0.5), "pattern": pattern(rng, REGEXES + EMPTY_REGEXES)},
            split(rng.choice(list(KNOWN_SPLITS.values()))[-1], behavior, rng.random() < 0.5),
        ]
    )


def front(rng):
    """Normalizers and pre-tokenizers: random ones, or a real family's with random ones around them."""
    marker = replace(" ", "▁")
    normalizers, splits = rng.choice(
        [
            ([], []),
            ([], []),
            ([], [*map(split, rng.choice(list(KNOWN_SPLITS.values()))), BYTE_LEVEL]),
            ([], [{"type": "Digits", "individual_digits": True}, byte_level(rng)]),
            ([{"type": "Prepend", "prepend": "▁"}, marker], []),
            ([marker], [{**split("", "MergedWithPrevious"), "pattern": {"String": " "}}]),
            ([], [metaspace(rng)]),
            ([], [{"type": "WhitespaceSplit"}, metaspace(rng)]),
            ([], [{"type": "BertPreTokenizer"}]),
        ]
    )
    more_splits = rng.choice([0, 0, 0, 1]) if normalizers or splits else rng.randrange(4)
    return {
        "normalizer": sequence(
            "normalizers", [normalizer(rng) for _ in range(rng.randrange(3))] + normalizers
        ),
        "pre_tokenizer": sequence("pretokenizers", splits + [pre_tokenizer(rng) for _ in range(more_splits)]),
    }


def alphabet(rng):
    characters = sorted({*"".join(FRAGMENTS), *pre_tokenizers.ByteLevel.alphabet()})
    missing = rng.choice([0, 0.03, 0.3])
    return [c for c in characters if rng.random() >= missing or (c.isascii() and c.isalpha())]


def words(rng):
    """Strings for a vocabulary, also in the spellings of Metaspace and ByteLevel."""
    spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False).pre_tokenize_str
    texts = [text for _ in range(60) if (text := random_text(rng, max_fragments=3))]
    return [*texts, *(text.replace(" ", "▁") for text in texts), *(spell(text)[0][0] for text in texts)]


def numbered(tokens):
    return {token: number for number, token in enumerate(dict.fromkeys(tokens))}


def bpe(rng):
    prefix, suffix = rng.choice([("", "")] * 4 + [("##", ""), ("", "</w>"), ("##", "</w>")])
    tokens = [a + c + b for c in alphabet(rng) for a in ("", prefix) for b in ("", suffix)]
    merges = []
    for word in words(rng):
        symbols = [(prefix if i else "") + c for i, c in enumerate(word)]
        symbols[-1] += rng.choice(["", suffix])
        tokens += symbols
        while len(symbols) > 1:
            at = rng.randrange(len(symbols) - 1)
            merges.append(symbols[at : at + 2])
            symbols[at : at + 2] = [symbols[at] + symbols[at + 1][len(prefix) :]]
            tokens.append(symbols[at])
    if rng.random() < 0.3:
        rng.shuffle(merges)
    # The reference cannot place fallback bytes of an affix.
    fallback = not prefix + suffix and rng.random() < 0.5
    return {
        "type": "BPE",
        "vocab": numbered(["<unk>", *tokens, *BYTE_TOKENS[: rng.choice([256, 256, 200])]]),
        "merges": merges,
        "unk_token": rng.choice([None, "<unk>", "<unk>"]),
        "continuing_subword_prefix": prefix,
        "end_of_word_suffix": suffix,
        "byte_fallback": fallback,
        "fuse_unk": rng.random() < 0.5,
        "ignore_merges": rng.random() < 0.2,
    }


def model(rng):
    kind = rng.choice(["BPE", "BPE", "BPE", "Unigram", "WordPiece", "WordLevel"])
    if kind == "BPE":
        return bpe(rng)
    tokens = ["<unk>", *alphabet(rng), *words(rng), *BYTE_TOKENS[: rng.choice([256, 200])]]
    if kind == "Unigram":
        scores = [[token, rng.choice([-1.0, -2.0, -rng.random() * 9])] for token in tokens]
        return {"type": kind, "vocab": scores, "unk_id": 0, **flags(rng, "byte_fallback")}
    if kind == "WordLevel":
        return {"type": kind, "vocab": numbered(tokens), "unk_token": "<unk>"}
    return {
        "type": kind,
        "vocab": numbered(itertools.chain(tokens, ("##" + token for token in tokens))),
        "unk_token": "<unk>",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": rng.choice([4, 100]),
    }


def decoder(rng):
    strip = {"type": "Strip", "content": " ", "start": rng.randrange(3), "stop": 0}
    steps = [
        *({"type": name} for name in ("ByteFallback", "Fuse")),
        BYTE_LEVEL,
        metaspace(rng),
        strip,
        {"type": "WordPiece", "prefix": "##", **flags(rng, "cleanup")},
        {"type": "CTC", "pad_token": "<unk>", "word_delimiter_token": "|", **flags(rng, "cleanup")},
        {"type": "Replace", "pattern": pattern(rng), "content": rng.choice(["", " ", "ab"])},
    ]
    llama = [replace("▁", " "), {"type": "ByteFallback"}, {"type": "Fuse"}, strip]
    chains = [llama, rng.sample(steps, 1), rng.sample(steps, rng.randrange(4))]
    return rng.choice(
        [None, {"type": "BPEDecoder", "suffix": "</w>"}, *(sequence("decoders", c) for c in chains)]
    )


def post_processor(rng):
    ends = {"cls": ["a", 1], "sep": ["b", 2]}
    first, second = ({"Sequence": {"id": name, "type_id": rng.randrange(2)}} for name in "AB")
    mark = {"SpecialToken": {"id": "m", "type_id": 1}}
    template = {
        "type": "TemplateProcessing",
        "single": rng.sample([first, mark, mark], 3),
        "pair": rng.sample([first, second, mark], 3),
        "special_tokens": {"m": {"id": "m", "ids": [3, 4], "tokens": ["c", "d"]}},
    }
    return rng.choice(
        [
            None,
            template,
            byte_level(rng),
            sequence("processors", [byte_level(rng), template]),
            {"type": "BertProcessing", **ends},
            {"type": "RobertaProcessing", **ends, **flags(rng, "trim_offsets", "add_prefix_space")},
        ]
    )


def added_tokens(rng):
    contents = ["<s>", "<s>a", "[X]", "ab", "The", " b", "中", "<unk>", "a.", "a a"]
    return [
        {
            "id": 0,
            "content": content,
            **flags(rng, "single_word", "lstrip", "rstrip", "normalized", "special"),
        }
        for content in rng.sample(contents, rng.choice([0, 1, 4]))
    ]


def configuration(**stages):
    empty = dict.fromkeys(["normalizer", "pre_tokenizer", "post_processor", "decoder"])
    return {"version": "1.0", "added_tokens": [], **empty, **stages}


def random_configuration(rng):
    return configuration(
        **front(rng),
        model=model(rng),
        decoder=decoder(rng),
        post_processor=post_processor(rng),
        added_tokens=added_tokens(rng),
    )
