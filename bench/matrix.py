"""The cases that set tokenmill against the fastest tokenizers."""

from dataclasses import replace
from itertools import islice

from inputs import Corpus, Model
from jobs import Build, Decode, IoBaseline, PeerBuild, PeerDecode, Script, UnpackThenBuild
from measure import Case, Target
from subjects import (
    BERT,
    CODE,
    GEMMA2,
    GPT2,
    LLAMA2,
    LLAMA3,
    MULTILINGUAL,
    O200K,
    ONE_MEGABYTE,
    QWEN3,
    SHORT_ROWS,
    T5,
    WEB,
    WEB_ZSTD,
    sentences,
)

BYTE_LEVEL_PEERS = ["gigatoken", "tokenizers", "fastokens", "snaptokens", "tuetoken", "tokie", "tiktoken"]
OTHER_PEERS = {
    LLAMA2: ["gigatoken", "tokenizers", "snaptokens", "tuetoken", "tokie"],
    GEMMA2: ["gigatoken", "tokenizers", "snaptokens", "tuetoken", "tokie"],
    BERT: ["nanotoken", "tokenizers", "tokie"],
    T5: ["tokenizers", "tokie"],
}


def ratios(total: float, net: float) -> list[Target]:
    return [Target("total", at_least=total), Target("net", at_least=net)]


def against_peers(name: str, subject: Build, targets: list[Target], peers: list[str] | None = None) -> Case:
    corpus, model = subject.corpus, subject.model
    names = OTHER_PEERS.get(model, BYTE_LEVEL_PEERS) if peers is None else peers
    rivals = [PeerBuild(corpus, model, peer) for peer in names]
    return Case(
        f"{model.name}-{name}",
        subject,
        rivals,
        targets,
        baseline=IoBaseline(corpus, model),
        compares_peers=True,
    )


def english(model: Model) -> list[Case]:
    forms = {"gzip": "jsonl.gz", "zstd": "jsonl.zst", "parquet": "parquet", "parquet-zstd": "zstd.parquet"}
    # The other peers trail on plain files, and would share these four's decompression.
    quickest = BYTE_LEVEL_PEERS[:4]
    plain, level_19 = Build(WEB, model), Build(WEB_ZSTD, model)
    return [
        against_peers("plain", plain, ratios(4, 2.5)),
        *(
            against_peers(name, Build(replace(WEB, form=form), model), ratios(3, 2), quickest)
            for name, form in forms.items()
        ),
        against_peers("zstd-19", level_19, [Target("total", at_least=2.5)], quickest),
        Case(
            f"{model.name}-zstd-19-parts",
            level_19,
            [UnpackThenBuild(WEB_ZSTD, model)],
            [Target("net", at_least=1 / 1.1)],
        ),
    ]


def decoding(model: Model) -> Case:
    rivals = [PeerDecode(WEB, model, peer) for peer in ("gigatoken", "tokenizers", "fastokens", "tokie")]
    baseline = IoBaseline(WEB, model, decodes=True)
    return Case(
        f"{model.name}-decode",
        Decode(WEB, model),
        rivals,
        ratios(5, 4),
        baseline=baseline,
        compares_peers=True,
    )


def in_memory(call: str, corpus: Corpus, model: Model) -> Case:
    ours = Script(corpus, model, "in_memory", options=(("call", call),))
    rivals = [replace(ours, side=peer, environment="peers") for peer in BYTE_LEVEL_PEERS]
    return Case(f"{model.name}-{call}", ours, rivals, [Target("total", at_least=1.1)], compares_peers=True)


SENTENCES = Corpus("200k-sentences", lambda: islice(sentences(), 200_000))
HUNDRED_MEGABYTES = Corpus("100MB", lambda: islice(WEB.texts(), 14_800))

MATRIX = [
    *(case for model in (GPT2, LLAMA3, QWEN3, O200K) for case in english(model)),
    against_peers("code", Build(CODE, QWEN3), ratios(4, 1.5)),
    against_peers("multilingual", Build(MULTILINGUAL, QWEN3), ratios(4, 2)),
    against_peers("escaped", Build(replace(MULTILINGUAL, form="escaped.jsonl"), QWEN3), ratios(4, 2)),
    *(against_peers("plain", Build(WEB, model), ratios(5, 4)) for model in (LLAMA2, GEMMA2)),
    against_peers("plain", Build(WEB, BERT), ratios(3, 2.5)),
    against_peers("plain", Build(WEB, T5), ratios(10, 10)),
    against_peers("rows", Build(SHORT_ROWS, QWEN3), ratios(4, 2.5)),
    against_peers("small", Build(ONE_MEGABYTE, QWEN3), [Target("total", at_least=15)]),
    against_peers("small-first", Build(ONE_MEGABYTE, QWEN3, is_first_run=True), []),
    *map(decoding, (GPT2, QWEN3)),
    *(in_memory("encode", SENTENCES, model) for model in (GPT2, QWEN3)),
    *(in_memory("encode_batch", HUNDRED_MEGABYTES, model) for model in (GPT2, QWEN3)),
]
