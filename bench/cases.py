"""What the benchmark measures. A new workload is one more entry here: docs/benchmarks.md has the terms."""

from dataclasses import replace
from itertools import islice

from chat_jobs import ChatBuild, LabelledChatBuild, MappedChats, SwiftChats
from decontaminate_cases import DECONTAMINATE_CASES
from dedup_cases import DEDUP_CASES
from export_cases import EXPORT_CASES
from filter_cases import FILTER_CASES
from inputs import ONE_SHORT_DOCUMENT, Corpus, Model
from jobs import Build, Inspect, IsolatedScript, PeerBuild, Script, Shuffle
from matrix import MATRIX
from measure import Case, Target
from remote_cases import REMOTE_CASES
from search_cases import SEARCH_CASES
from subjects import BERT, C4, GPT2, LLAMA2, QWEN3, ROBERTA, SHORT_ROWS, SMOLLM2, T5, WEB, sentences
from training_cases import TRAINING_CASES

MULTITURN = Corpus("multiturn", ("chat/multiturn-bench.jsonl.zst",), "jsonl")
WEB_IN_ONE = Corpus("web-in-one", WEB.texts)
QWEN2_5 = Model("qwen2.5", "tokenizers/qwen2.5")
MEMORY = Target("peak MiB", at_most=256)


def against_itself(model: Model) -> list[Case]:
    one, two = (Build(WEB, model, ("--threads", count)) for count in "12")
    tenfold = replace(WEB, copies=10)
    return [
        Case(
            f"{model.name}-csv",
            Build(replace(WEB, form="csv"), model),
            [Build(WEB, model)],
            [Target("total", at_least=1 / 1.2)],
        ),
        Case(f"{model.name}-threads", two, [one], [Target("total", at_least=1.7)]),
        *(
            Case(
                f"{model.name}-serial-{form}",
                Script(replace(WEB_IN_ONE, form=form), model, "work_times"),
                targets=[Target("ratio", at_most=0.01)],
            )
            for form in ("jsonl", "frames.jsonl.zst", "jsonl.bgz", "parquet")
        ),
        Case(
            f"{model.name}-tenfold",
            Build(tenfold, model),
            targets=[MEMORY],
            witnesses=[PeerBuild(tenfold, model, "tokenizers")],
        ),
        Case(
            f"{model.name}-64-threads",
            Build(tenfold, model, ("--threads", "64", "--memory", "1GiB")),
            targets=[Target("peak MiB", at_most=1024)],
            witnesses=[Build(tenfold, model)],
        ),
        Case(
            f"{model.name}-inspect",
            Inspect(WEB, model),
            [Build(WEB, model)],
            [Target("total", at_least=1), MEMORY],
        ),
    ]


def parsing(corpus: Corpus, model: Model = GPT2) -> Case:
    """The record parsers alone, against the libraries that could replace them. The model is not used."""
    ours = Script(corpus, model, "parse_records")
    sides = ["arrow"] if corpus.form == "csv" else ["simdjson-dom", "simdjson-ondemand", "arrow"]
    return Case(f"parse-{corpus}", ours, [replace(ours, side=side) for side in sides])


def chats(model: Model) -> Case:
    rivals = [MappedChats(MULTITURN, model, processes) for processes in (None, 2)]
    return Case(f"{model.name}-chat", ChatBuild(MULTITURN, model), rivals, [Target("total", at_least=10)])


def named_chats(model: Model, template: str) -> Case:
    ours = LabelledChatBuild(MULTITURN, model, ("--as", "chat", "--chat-template", template))
    rivals = [SwiftChats(MULTITURN, model, template, processes) for processes in (1, 2)]
    return Case(f"{model.name}-named-chat", ours, rivals, [Target("total", at_least=50)])


def long_run(model: Model, kind: str, character: str) -> Case:
    """Ten times the run may take 15 times as long, which only a near-linear algorithm manages."""

    def encode(megabytes: int) -> Script:
        corpus = Corpus(f"{kind}-{megabytes}MB", lambda: [character * megabytes * 10**6])
        return Script(corpus, model, "encode")

    short, long = encode(1), encode(10)
    witnesses = [replace(job, side="tokenizers", environment="peers") for job in (short, long)]
    return Case(f"{model.name}-run-{kind}", short, [long], [Target("total", at_most=15)], witnesses)


def one_gigabyte() -> list[str]:
    text = "\n".join(WEB.texts()).encode()
    return [(text * (1 + 10**9 // len(text)))[: 10**9].decode(errors="ignore")]


def megatron_case(part: str, worker_counts: list[int], at_least: float) -> Case:
    ours = Script(
        WEB, GPT2, "gpt_samples", environment="conformance", options=(("part", part),), reads_dataset=True
    )
    theirs = [replace(ours, side="megatron", options=(*ours.options, ("workers", n))) for n in worker_counts]
    return Case(f"megatron-{part}", ours, theirs, [Target("total", at_least=at_least)])


def first_batch(layout: str) -> Case:
    job = Script(ONE_SHORT_DOCUMENT, GPT2, "first_batch", options=(("layout", layout),))
    return Case(f"loader-first-{layout}", job, targets=[Target("seconds", at_most=1)])


def loader_at_scale(millions: int) -> list[Case]:
    def job(part: str) -> Script:
        return Script(
            ONE_SHORT_DOCUMENT, GPT2, "loader_scale", options=(("rows", millions * 10**6), ("part", part))
        )

    return [
        Case(f"loader-pass-{millions}M", job("pass")),
        Case(
            f"loader-calls-{millions}M",
            job("calls"),
            targets=[Target("seconds", at_most=1)],
            witnesses=[job("pass")],
        ),
    ]


def loader_step(ranks: int) -> Script:
    return Script(ONE_SHORT_DOCUMENT, GPT2, "loader_ranks", options=(("ranks", ranks),))


def shuffles() -> list[Case]:
    ours = Script(WEB, GPT2, "stored_shuffle", reads_dataset=True)
    theirs = replace(ours, side="datasets", environment="conformance")
    tenfold = replace(WEB, copies=10)
    return [
        Case("shuffle-copy", ours, [replace(ours, side="copy")], [Target("total", at_least=0.5)]),
        Case("shuffle-datasets", ours, [theirs], [Target("total", at_least=10)]),
        Case("shuffle-tenfold", Shuffle(tenfold, GPT2), targets=[MEMORY], witnesses=[Build(tenfold, GPT2)]),
    ]


def loader_checks(layout: str) -> Case:
    ours = Script(WEB, GPT2, "loader_checks", options=(("layout", layout),), reads_dataset=True)
    return Case(
        f"loader-checks-{layout}",
        ours,
        [replace(ours, side="unchecked")],
        [Target("total", at_least=1 / 1.15)],
    )


DETOKENIZE = Script(WEB, GPT2, "detokenize", environment="conformance", reads_dataset=True)


def calibration(model: Model, recipe: str, train: str, held_out: str) -> Case:
    corpus = Corpus(recipe, (train, held_out), "raw")
    ours = Script(corpus, model, "calibration", environment="transformers4", options=(("recipe", recipe),))
    targets = [Target("total", at_least=20)]
    return Case(f"{model.name}-calibrate-{recipe}", ours, [replace(ours, side="transformers")], targets)


# The test data lacks WikiText-2's training split and C4's shards, so other files stand in for them.
RECIPE_FILES = {
    "wikitext2": ("wikitext2/wiki.valid.raw.zst", "wikitext2/wiki.test.raw.zst"),
    "ptb": ("ptb/ptb.train.txt.zst", "ptb/ptb.valid.txt"),
    "ptb-new": ("ptb/ptb.train.txt.zst", "ptb/ptb.test.txt"),
    "c4": ("web/web-00.jsonl.zst", "web/web-01.jsonl.zst"),
    "c4-new": ("web/web-00.jsonl.zst", "web/web-01.jsonl.zst"),
}

SAFEGUARDS = Script(WEB, GPT2, "safeguards", side="safeguards")
PADDED = Script(C4, BERT, "padded_batches", environment="conformance")
PROTEINS = Script(
    Corpus("membrane", ("protein/membrane-train.csv.zst",), "plain.csv"),
    Model("esm2", "facebook/esm2_t6_8M_UR50D"),
    "protein_epoch",
    environment="conformance",
)


def task_sentences() -> list[str]:
    """As many as a large GLUE task has, and as long as SST-2's."""
    return list(islice((sentence for sentence in sentences() if len(sentence) <= 200), 100_000))


def prompt_pairs(model: Model) -> Case:
    ours = Script(Corpus("sentences", task_sentences), model, "prompt_pairs")
    theirs = replace(ours, side="transformers", environment="conformance")
    return Case(f"{model.name}-prompts", ours, [theirs], [Target("total", at_least=50)])


ON_RAY = IsolatedScript(replace(WEB, copies=10), GPT2, "ray_build", side="ray", environment="conformance")

CASES = [
    *MATRIX,
    *against_itself(GPT2),
    *against_itself(QWEN3),
    *(parsing(replace(WEB, form=form)) for form in ("jsonl", "escaped.jsonl", "csv")),
    *(parsing(replace(SHORT_ROWS, form=form)) for form in ("jsonl", "csv")),
    Case(
        "qwen3-one-document",
        Build(Corpus("1GB", one_gigabyte), QWEN3),
        targets=[Target("peak MiB", at_most=2861)],
    ),
    Case("gpt2-safeguards", SAFEGUARDS, [replace(SAFEGUARDS, side="build")], [Target("total", at_least=20)]),
    *map(chats, (SMOLLM2, QWEN3)),
    named_chats(QWEN2_5, "qwen2_5"),
    Case(
        "esm2-epoch",
        PROTEINS,
        [replace(PROTEINS, side="transformers", options=(("workers", count),)) for count in (2, 8)],
        [Target("total", at_least=100)],
    ),
    Case("bert-padded", PADDED, [replace(PADDED, side="transformers")], [Target("total", at_least=20)]),
    megatron_case("batches", [0, 1, 2], at_least=10),
    megatron_case("index", [0], at_least=1),
    Case(
        "megatron-detokenize",
        DETOKENIZE,
        [replace(DETOKENIZE, side="tokenizers")],
        [Target("total", at_least=30)],
    ),
    Case("gpt2-ray", ON_RAY, [replace(ON_RAY, side="local")], [Target("total", at_least=1 / 1.2)]),
    *shuffles(),
    *map(first_batch, ["windows", "padded", "packed"]),
    *loader_at_scale(10),
    *loader_at_scale(100),
    *(
        Case(
            f"loader-step-1024-to-{few}",
            loader_step(1024),
            [loader_step(few)],
            [Target("total", at_least=1 / 1.2)],
        )
        for few in (8, 64)
    ),
    *SEARCH_CASES,
    *TRAINING_CASES,
    *EXPORT_CASES,
    *DEDUP_CASES,
    *DECONTAMINATE_CASES,
    *FILTER_CASES,
    *REMOTE_CASES,
    *map(loader_checks, ["windows", "packed"]),
    *(
        calibration(model, recipe, *files)
        for model in (GPT2, replace(LLAMA2, bare_file=False))
        for recipe, files in RECIPE_FILES.items()
    ),
    *map(prompt_pairs, (BERT, ROBERTA, GPT2)),
    *(
        long_run(model, kind, character)
        for model in (GPT2, QWEN3, LLAMA2, BERT, T5)
        for kind, character in {"letter": "a", "spaces": " ", "punctuation": "!"}.items()
    ),
]
