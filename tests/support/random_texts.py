"""Seeded texts made of the characters that tokenizers get wrong."""

FRAGMENTS = [
    *"abcdefstABST",
    *["the", "The", "ing", "camelCase", "HTTPServer", "do not", "##", "</w>"],
    *["'s", "'S", "'t", "'re", "'VE", "'ll", "'d", "'m", "'ſ", "'", "n't"],
    *"0123456789",
    *["1234567", "٣", "²", "½", "Ⅷ", "〇"],
    *[" "] * 12,
    *[
        "  ",
        "   ",
        "\t",
        "\n",
        "\n\n",
        "\r\n",
        "\r",
        " \n ",
        "\x0b",
        "\x0c",
        "\x85",
        "\xa0",
        "\u2003",
        "\u3000",
    ],
    *'.,!?-/<=>$_()"|',
    *["...", "//", "。", "—", "€", "▁", "▁▁", "Ġ"],
    *["\0", "\x01", "\x7f", "\xad", "\u180e", "\u200b", "\u200d", "\ufeff", "\ufffd", "\ue000", "\u0378"],
    *["é", "É", "ß", "İ", "ǅ", "ʰ", "Σ", "ﬁ", "Ａ", "㍿", "Å", "K", "привет", "Мир"],
    *["\u0301", "\u0323", "\u0338", "\u0334", "\u07fd", "\u0344", "\u0903", "\u0600", "क्षि", "ไทย"],
    *["中", "文字", "あ", "カー", "한", "\u1112\u1161", "\u11ab", "\U00020000", "\U000323b0"],
    *["🙂", "👩\u200d💻", "🇫🇷", "\ufe0f"],
]


def random_text(rng, extra=(), max_fragments=24):
    """Draws from a few kinds of fragment at a time, so that runs and neighbours of each kind are common."""
    kinds = rng.sample(FRAGMENTS, rng.choice([2, 4, 8, 40])) + [" ", "a"] * rng.randrange(2)
    kinds += rng.sample(list(extra), min(len(extra), rng.randrange(3)))
    return "".join(rng.choices(kinds, k=rng.randrange(max_fragments + 1)))


def every_character():
    return [chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000]
