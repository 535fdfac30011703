"""Documents that break one rule each, with datatrove's verdicts, which the conformance suite checks."""

import itertools
import random

ALL = "gopher-repetition,gopher-quality,c4,fineweb"
_WORDS = [
    "".join(parts)
    for parts in itertools.product(*[["ba", "de", "ki", "lo", "mu", "na", "ri", "so", "tu", "ve", "za"]] * 3)
]


def words(count, seed=0):
    return " ".join(random.Random(seed).sample(_WORDS, count))


def sentence(seed):
    first, second, third, *rest = words(12, seed).split()
    return f"{first.title()} the {second} and {third} {' '.join(rest)}."


def prose(count=8, seed=0, between="\n"):
    return between.join(sentence(1000 * seed + number) for number in range(count))


def repeating(length, copies, filler):
    return " ".join(f"{words(length, 999)} {words(filler, number)}" for number in range(copies))


GOOD = prose()
LONG_LINE = prose(3, 1, " ")
# The rules, the text, the reason if it is dropped, and what is left if it is edited.
CASES = [
    (ALL, GOOD, None, None),
    ("gopher-repetition", prose(between="\n\n") + "\n\n\nx" * 6, "dup_para_frac", None),
    (
        "gopher-repetition",
        "\n\n".join([LONG_LINE, prose(4, 2, "\n\n"), LONG_LINE]),
        "dup_para_char_frac",
        None,
    ),
    ("gopher-repetition", GOOD + "\nx" * 6, "dup_line_frac", None),
    ("gopher-repetition", "\n".join([LONG_LINE, prose(4), LONG_LINE]), "dup_line_char_frac", None),
    ("gopher-repetition", "Two words", "top_2_gram", None),
    ("gopher-repetition", repeating(2, 20, 5), "top_2_gram", None),
    ("gopher-repetition", repeating(3, 20, 9), "top_3_gram", None),
    ("gopher-repetition", repeating(4, 20, 16), "top_4_gram", None),
    ("gopher-repetition", repeating(5, 30, 21), "duplicated_5_n_grams", None),
    ("gopher-repetition", repeating(6, 30, 27), "duplicated_6_n_grams", None),
    ("gopher-repetition", repeating(7, 30, 35), "duplicated_7_n_grams", None),
    ("gopher-repetition", repeating(8, 30, 45), "duplicated_8_n_grams", None),
    ("gopher-repetition", repeating(9, 30, 56), "duplicated_9_n_grams", None),
    ("gopher-repetition", repeating(10, 30, 70), "duplicated_10_n_grams", None),
    ("gopher-quality", f"the of {words(47)}!", "gopher_short_doc", None),
    ("gopher-quality", f"the of {words(48)}!", None, None),
    ("gopher-quality", f"the of {words(43)} don't (well-known) U.S.", None, None),
    ("gopher-quality", f"the of {words(43)} example.org/a-b/c 3.5 Mr. O'Brien", "gopher_short_doc", None),
    ("gopher-quality", "to be " * 30, "gopher_below_avg_threshold", None),
    ("gopher-quality", "the of " + "überdimensionierte " * 50, "gopher_above_avg_threshold", None),
    ("gopher-quality", GOOD + " #tag" * 20, "gopher_too_many_hashes", None),
    ("gopher-quality", GOOD + " so... well…" * 10, "gopher_too_many_ellipsis", None),
    ("gopher-quality", "- " + prose(between="\r\n • "), "gopher_too_many_bullets", None),
    ("gopher-quality", prose(between=".. \u2028"), "gopher_too_many_end_ellipsis", None),
    ("gopher-quality", GOOD + " 1984" * 22, "gopher_below_alpha_threshold", None),
    ("gopher-quality", f"The Of the {words(60)}", "gopher_enough_stop_words", None),
    ("c4", GOOD + "\nIt says LOREM Ipsum here.\nA { comes later.", "lorem_ipsum", None),
    ("c4", GOOD + "\nA { comes first.\nIt says lorem ipsum.", "curly_bracket", None),
    ("c4", prose(4), "too_few_sentences", None),
    ("c4", "Mr. Lee of the U.S. came. Dr. J. Doe left. Why? Nobody knows.", "too_few_sentences", None),
    ("c4", 'He came. "She left!" Why? Nobody knows. So be it.', None, None),
    ("c4", f"Home | About | Contact\n{GOOD}\nRead on now...\nToo short.", None, GOOD),
    ("c4", f"Enable JavaScript {{now}}.\n{GOOD}\nlorem ipsum without an end", None, GOOD),
    ("c4", f"{GOOD}\nSee our Privacy Policy.\nWe use cookies here.\nThe Terms Of Use apply.", None, GOOD),
    ("c4", f"{GOOD}\nThis site uses cookies.\nOur use of cookies.\nRead the cookie policy.", None, GOOD),
    ("c4", f"{GOOD}\nA long {'é' * 1001} word.\nA {'é' * 1000} one.", None, f"{GOOD}\nA {'é' * 1000} one."),
    ("c4", f"{GOOD}\nIt is[12] so[] [a][٣].[edit][citation needed]", None, f"{GOOD}\nIt is so [a]."),
    ("c4", "\u00a0 " + prose(between=" \r\n\n\x85\t") + "\n", None, GOOD),
    (ALL, f"A heading without an end\n{GOOD}\nMenu", None, f"A heading without an end\n{GOOD}"),
    ("fineweb", " \n\t\n", "empty", None),
    ("fineweb", prose(between=" \n") + " ", "line_punct_ratio", None),
    ("fineweb", GOOD + "".join(f"\n{'é' * 28}{n}" for n in range(10, 27)), "short_line_ratio", None),
    ("fineweb", GOOD + "".join(f"\n{'é' * 29}{n}" for n in range(10, 27)), None, None),
    ("fineweb", GOOD + "\nShare this.\n\nShare this.", "char_dup_ratio", None),
    ("fineweb", prose(between="\n" * 6), "list_ratio", None),
]


def scrambled(count):
    """Documents of odd line ends, spaces, citations and phrases, around plain words."""
    draw = random.Random(1)
    ends = ["\n"] * 8 + [
        "\n\n",
        "\n\n\n",
        "\r\n",
        "\r",
        "\v",
        "\f",
        "\x1c",
        "\x85",
        "\u2028",
        "\u2029",
        " \n",
    ]
    odd = [
        "[1]",
        "[]",
        "[edit]",
        "[",
        "]",
        "javascript",
        "use cookies",
        "\u00a0",
        "\t",
        "é©",
        "•",
        "-",
        "...",
    ]

    def line():
        parts = words(draw.choice([1, 2, 3, 9, 20, 30]), draw.randrange(120)).split()
        for _ in range(draw.choice([0, 0, 1, 2])):
            parts.insert(draw.randint(0, len(parts)), draw.choice(odd + ["the", "of"] * 6))
        return " ".join(parts) + draw.choice([".", ".", ".", "?", '"', "", "…"]) + draw.choice(ends)

    return ["".join(line() for _ in range(draw.randint(1, 30))) for _ in range(count)]
