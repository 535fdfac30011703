"""Writes src/unicode/generated/ by asking `tokenizers` about every code point.

The reference mixes Unicode versions: 16.0 in regexes, 9.0 in normalization, 8.0 in BERT's tests, and its
compiler's in case mapping. No library has that mix, so the tables come from the reference itself. Grapheme
classes cannot be observed through it; they come from the `regex` package, at the reference's Unicode 17.0.

    pip install tokenizers==0.23.3 regex==2025.11.3
    python scripts/generate_unicode_tables.py [OUTPUT_FOLDER]
"""

import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

import regex
import tokenizers
from tokenizers import Regex, normalizers, pre_tokenizers

CHARS = [chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000]
ALL = "".join(CHARS)
HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)

# These three lists are in the order of the enumerations in src/unicode/properties.h.
CATEGORIES = [
    "Cn",
    "Lu",
    "Ll",
    "Lt",
    "Lm",
    "Lo",
    "Mn",
    "Mc",
    "Me",
    "Nd",
    "Nl",
    "No",
    "Pc",
    "Pd",
    "Ps",
    "Pe",
    "Pi",
    "Pf",
    "Po",
    "Sm",
    "Sc",
    "Sk",
    "So",
    "Zs",
    "Zl",
    "Zp",
    "Cc",
    "Cf",
    "Co",
]
FLAGS = [
    "whitespace",
    "numeric",
    "word",
    "bert_control",
    "bert_punctuation",
    "bert_mark",
    "combining_mark",
    "has_lowercase",
    "changes_in_nfd",
    "changes_in_nfkd",
    "changes_in_nfc",
    "changes_in_nfkc",
    "composes_backward",
]
GRAPHEME_CLASSES = [
    "GCB=Other",
    "GCB=CR",
    "GCB=LF",
    "GCB=Control",
    "GCB=Extend",
    "InCB=Extend",
    "InCB=Linker",
    "GCB=ZWJ",
    "GCB=Regional_Indicator",
    "GCB=Prepend",
    "GCB=SpacingMark",
    "GCB=L",
    "GCB=V",
    "GCB=T",
    "GCB=LV",
    "GCB=LVT",
    "Extended_Pictographic",
    "InCB=Consonant",
]

NAMED_SETS = [
    "Alpha",
    "Upper",
    "Lower",
    "Alnum",
    "Word",
    "Graph",
    "Print",
    "Cased",
    "Ideographic",
    "Emoji",
    "Emoji_Presentation",
    "Extended_Pictographic",
    "Common",
    "Inherited",
    "Latin",
    "Greek",
    "Cyrillic",
    "Armenian",
    "Georgian",
    "Hebrew",
    "Arabic",
    "Syriac",
    "Thaana",
    "Ethiopic",
    "Devanagari",
    "Bengali",
    "Gurmukhi",
    "Gujarati",
    "Oriya",
    "Tamil",
    "Telugu",
    "Kannada",
    "Malayalam",
    "Sinhala",
    "Thai",
    "Lao",
    "Tibetan",
    "Myanmar",
    "Khmer",
    "Mongolian",
    "Han",
    "Hiragana",
    "Katakana",
    "Hangul",
    "Bopomofo",
    "Yi",
]


def matching(pattern: str) -> set[str]:
    remove = normalizers.Replace(Regex(f"[^{pattern}]+"), "")
    return set(remove.normalize_str(ALL))


def mapping(normalizer: normalizers.Normalizer) -> dict[str, str]:
    return {c: result for c in CHARS if (result := normalizer.normalize_str(c)) != c}


def removed_by(normalizer: normalizers.Normalizer) -> set[str]:
    return {c for c, result in mapping(normalizer).items() if not result}


def where(test: Callable[[str], bool]) -> set[str]:
    return set(filter(test, CHARS))


def pieces(pre_tokenizer: pre_tokenizers.PreTokenizer, text: str) -> int:
    return len(pre_tokenizer.pre_tokenize_str(text))


def bert_normalizer(*, clean_text: bool, strip_accents: bool) -> normalizers.Normalizer:
    return normalizers.BertNormalizer(clean_text, False, strip_accents, False)


def combining_classes() -> dict[str, int]:
    """A class never changes once given, so Python's values hold for the marks that the reference reorders."""
    nfd = normalizers.NFD()
    probes = {c: f"\u0345{c}\u0334" for c in CHARS if unicodedata.combining(c)}
    return {
        c: unicodedata.combining(c) for c, text in probes.items() if nfd.normalize_str(text)[0] != "\u0345"
    }


def compositions() -> dict[tuple[str, str], str]:
    nfc = normalizers.NFC()
    found = {}
    for c in CHARS:
        parts = unicodedata.decomposition(c).split()
        if len(parts) == 2 and not parts[0].startswith("<"):
            first, second = (chr(int(part, 16)) for part in parts)
            if nfc.normalize_str(first + second) == c:
                found[first, second] = c
    return found


def scripts() -> dict[str, int]:
    """Numbers the groups that UnicodeScripts keeps together. Characters that join any group are left out."""
    split = pre_tokenizers.UnicodeScripts()
    samples: list[str] = []
    numbers = {}
    for run, _ in split.pre_tokenize_str("".join(c for c in CHARS if pieces(split, c))):
        number = next(
            (i for i, sample in enumerate(samples) if pieces(split, sample + run[0]) == 1), len(samples)
        )
        if number == len(samples):
            samples.append(run[0])
        numbers.update(dict.fromkeys(run, number + 1))
    return numbers


def runs(value_of: Callable[[str], int]) -> Iterator[str]:
    previous = None
    for c in CHARS:
        if (value := value_of(c)) != previous:
            yield f"{{{ord(c):#x},{value:#x}}},"
        previous = value


def ranges(members: set[str]) -> Iterator[str]:
    codes = {ord(c) for c in members}
    firsts = sorted(c for c in codes if c - 1 not in codes)
    lasts = sorted(c for c in codes if c + 1 not in codes)
    return (f"{{{first:#x},{last:#x}}}," for first, last in zip(firsts, lasts, strict=True))


def array(declaration: str, items: Iterable[str]) -> str:
    return f"constexpr {declaration}[] = {{\n{textwrap.fill(' '.join(items), 160)}\n}};\n"


def mapping_array(name: str, table: dict[str, str], pool: list[str]) -> str:
    rows = []
    for c, result in table.items():
        if ord(c) not in HANGUL_SYLLABLES:
            rows.append(f"{{{ord(c):#x},{len(pool)},{len(result)}}},")
            pool.extend(f"{ord(part):#x}," for part in result)
    return array(f"Mapping {name}", rows)


def generate() -> dict[str, str]:
    nfd, nfkd = mapping(normalizers.NFD()), mapping(normalizers.NFKD())
    lowercase = mapping(normalizers.Lowercase())
    pairs = compositions()
    digits, words = pre_tokenizers.Digits(True), pre_tokenizers.Whitespace()
    punctuation = pre_tokenizers.Punctuation()
    flags = {
        "whitespace": matching(r"\s"),
        "numeric": where(lambda c: pieces(digits, "a" + c) == 2),
        "word": where(lambda c: pieces(words, f"a{c}a") == 1),
        "bert_control": removed_by(bert_normalizer(clean_text=True, strip_accents=False)),
        "bert_punctuation": where(lambda c: pieces(punctuation, "a" + c) == 2),
        "bert_mark": removed_by(bert_normalizer(clean_text=False, strip_accents=True)),
        "combining_mark": removed_by(normalizers.StripAccents()),
        "has_lowercase": set(lowercase),
        "changes_in_nfd": set(nfd),
        "changes_in_nfkd": set(nfkd),
        "changes_in_nfc": set(mapping(normalizers.NFC())),
        "changes_in_nfkc": set(mapping(normalizers.NFKC())),
        "composes_backward": {second for _, second in pairs}
        | {chr(c) for c in (*range(0x1161, 0x1176), *range(0x11A8, 0x11C3))},
    }

    packed = dict.fromkeys(CHARS, 0)
    for number, category in enumerate(CATEGORIES[1:], 1):
        packed.update(dict.fromkeys(matching(rf"\p{{{category}}}"), number))
    for bit, flag in enumerate(FLAGS, 5):
        for c in flags[flag]:
            packed[c] |= 1 << bit
    graphemes = {}
    for number, name in enumerate(GRAPHEME_CLASSES[1:], 1):
        graphemes.update(dict.fromkeys(regex.findall(rf"\p{{{name}}}", ALL), number))
    for shift, values in ((19, graphemes), (24, combining_classes())):
        for c, value in values.items():
            packed[c] |= value << shift

    script_numbers = scripts()
    pool: list[str] = []
    compatible = {c: result for c, result in nfkd.items() if nfd.get(c) != result}
    sets = {name: matching(rf"\p{{{name}}}") for name in NAMED_SETS}
    return {
        "properties.inc": array("Run kPropertyRuns", runs(packed.__getitem__))
        + array("Run kScriptRuns", runs(lambda c: script_numbers.get(c, 0))),
        "mappings.inc": mapping_array("kCanonical", nfd, pool)
        + mapping_array("kCompatible", compatible, pool)
        + mapping_array("kLowercase", lowercase, pool)
        + array("char32_t kMapped", pool)
        + array(
            "Composition kCompositions",
            (f"{{{ord(a):#x},{ord(b):#x},{ord(c):#x}}}," for (a, b), c in sorted(pairs.items())),
        ),
        "named_sets.inc": "".join(array(f"Range k{name}", ranges(members)) for name, members in sets.items())
        + array("NamedSet kNamedSets", (f'{{"{name.lower().replace("_", "")}",k{name}}},' for name in sets)),
    }


def main() -> None:
    if version("regex") != "2025.11.3":
        sys.exit(
            "This needs regex==2025.11.3: later versions have newer grapheme classes than the reference."
        )
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "src/unicode/generated"
    header = f"// Generated by scripts/generate_unicode_tables.py from tokenizers {tokenizers.__version__}.\n"
    for name, text in generate().items():
        (folder / name).write_text(header + text, encoding="ascii")


if __name__ == "__main__":
    main()
