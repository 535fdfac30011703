"""A corpus that needs no download, with words as frequent as those of English web text."""

from collections.abc import Iterator

import numpy as np

SYLLABLES = [start + vowel for start in ["", *"bdfghklmnprstw", "st", "th"] for vowel in "aeiou"]
WORDS = 1 << 22
# Zipf's law holds for the common words. The rare ones fall off faster, and never stop being new.
COMMON_WORDS, RARE_EXPONENT = 6000, 1.7
DOCUMENTS_AT_ONCE = 1000


def spell(rank: int) -> str:
    word = ""
    while rank:
        rank, syllable = divmod(rank - 1, len(SYLLABLES))
        word += SYLLABLES[syllable]
    return word


def made_up_documents(size: int) -> Iterator[str]:
    """About `size` bytes. Every twentieth document nearly repeats the one before it."""
    rng = np.random.default_rng(0)
    ranks = np.arange(1, WORDS + 1)
    weights = np.minimum(1 / ranks, (COMMON_WORDS / ranks) ** RARE_EXPONENT / COMMON_WORDS)
    bounds = np.cumsum(weights) / weights.sum()
    words = np.array([" " + spell(rank) for rank in range(1, WORDS + 1)], dtype=object)
    words[[1, 3, 9, 40]] = ",", ".", ".\n\n", " “"
    while size > 0:
        lengths = rng.geometric(1 / 1300, DOCUMENTS_AT_ONCE)
        drawn = words[np.searchsorted(bounds, rng.random(lengths.sum())) % WORDS]
        texts = ["".join(part) for part in np.split(drawn, np.cumsum(lengths)[:-1])]
        texts[19::20] = [text + " again" for text in texts[18::20]]
        size -= sum(map(len, texts))
        yield from texts
