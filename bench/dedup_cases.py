"""The cases for `dedup`. Their seconds are CPU seconds."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from curation_jobs import FEW_PLANTED, PLANTED, Curate, Planted
from inputs import ONE_SHORT_DOCUMENT, Corpus
from jobs import Script
from measure import Case, Target
from subjects import GPT2


def drops(least: dict[float, float]) -> Callable[[Corpus, set[int]], str | None]:
    """`least` has, for shares of replaced words, how much of those copies must go."""

    def check(corpus: Corpus, kept: set[int]) -> str | None:
        assert isinstance(corpus.source, Planted)
        shares = [share for _, share in corpus.source.rows]
        planted, gone = Counter(shares), Counter(share for i, share in enumerate(shares) if i not in kept)
        # datatrove keeps any one of a cluster, and so may drop the original in place of its copy.
        wanted = sum(planted[share] * part for share, part in least.items())
        if not wanted <= gone.total() <= len(shares) - 0.98 * planted[None]:
            return f"dropped {gone.total()} documents, where {wanted:.0f} or a few more are copies"
        return None

    return check


def against_peer(name: str, corpus: Corpus, peer: str, ratio: float, least: dict[float, float]) -> list[Case]:
    arguments = () if name == "near" else ((name, True),)
    options = (("operation", "dedup"), ("arguments", arguments))
    ours = Curate(corpus, GPT2, "curate", options=options, reads_dataset=True, check=drops(least))
    theirs = Curate(corpus, GPT2, "dedup_with_peer", side=peer, environment="curation", check=drops(least))
    return [
        Case(f"dedup-{name}-{peer}", ours, [theirs], [Target("total", at_least=ratio)]),
        Case(f"dedup-{name}-{peer}-with-build", replace(ours, reads_dataset=False), [theirs]),
    ]


def made_up(shape: str, rows: int, *flags: str) -> Script:
    options = (("shape", shape), ("rows", rows), ("flags", flags))
    return Script(ONE_SHORT_DOCUMENT, GPT2, "dedup_scale", options=options)


NEAR = {0: 1, 0.01: 0.95}
DEDUP_CASES = [
    *against_peer("near", PLANTED, "rensa", 8, NEAR),
    *against_peer("near", FEW_PLANTED, "datatrove", 300, NEAR),
    *against_peer("exact", PLANTED, "set", 2, {0: 1}),
    # A copy keeps its short lines and its code.
    *against_peer("lines", PLANTED, "dolma", 1, {0: 0.1}),
    Case("dedup-100M-rows", made_up("short", 10**8), targets=[Target("peak MiB", at_most=512)]),
    *(
        # Ten times the rows may take 13 times as long.
        Case(f"dedup-{shape}", made_up(shape, 10**5), [made_up(shape, 10**6)], [Target("total", at_most=13)])
        for shape in ("copies", "near-copies")
    ),
]
