"""What dedup, decontaminate and filter share: shards, the dry run and the report."""

import json
import random
import shutil
import subprocess
from html.parser import HTMLParser

import fsspec
import pytest

import tokenmill
from building import column_files, dropped_of, jsonl, write

HOSTILE = "<script>alert(1)</script> \x1b[2J"
WORDS = [a + b + c for a in "bdfgklmnprst" for b in "aeiou" for c in ("ld", "nt", "rk", "mp", "sh")]


def prose(rng):
    return "\n".join(
        f"The {' '.join(rng.sample(WORDS, 9))} and that is {rng.choice(WORDS)}." for _ in range(7)
    )


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, sample_tokenizer):
    """Two datasets, whose builds have dropped records, with work for each operation."""
    folder = tmp_path_factory.mktemp("corpus")
    rng = random.Random(0)
    texts = [HOSTILE + prose(rng) for _ in range(40)]
    write(folder / "items.jsonl", jsonl(text[:200] for text in texts[::9]))
    texts += [*texts[:6], *(text + " More." for text in texts[4:10]), *(HOSTILE + str(i) for i in range(5))]
    texts += [prose(rng) + "\nPlease enable javascript to see it." for _ in range(4)] + ["", ""]
    rng.shuffle(texts)
    for name, part in [("a", texts[:25]), ("b", texts[25:])]:
        tokenmill.build(
            write(folder / f"{name}.jsonl", jsonl(part, url=name)),
            sample_tokenizer,
            folder / name,
            keep="url",
        )
    return folder


@pytest.fixture(params=["dedup", "dedup-lines", "decontaminate", "filter"])
def operation(request, corpus):
    """Its name and options."""
    return request.param.partition("-")[0], {
        "dedup": {},
        "dedup-lines": {"lines": True},
        "decontaminate": {"against": corpus / "items.jsonl"},
        "filter": {},
    }[request.param]


def flags_of(options):
    return [word for name, value in options.items() for word in (f"--{name}", value) if word is not True]


def run(operation, corpus, output, **more):
    name, options = operation
    return getattr(tokenmill, name)([corpus / "a", corpus / "b"], output, **options, **more)


def account_of(dataset):
    manifest = dataset.manifest
    origins = [dataset.origin(row) for row in range(len(dataset))]
    return origins, dataset["url"], dropped_of(dataset), manifest["records"], manifest["history"][0]


@pytest.mark.parametrize("count", [1, 3, 70])
def test_shards_give_the_result_of_one_machine(operation, corpus, tmp_path, count):
    if count == 70 and operation[0] != "filter":
        count = 7
    whole = run(operation, corpus, tmp_path / "whole")
    assert whole.manifest["history"][0]["examples"]
    for index in random.Random(count).sample(range(count), count):
        run(operation, corpus, tmp_path / f"shards/{index}", shard=(index, count), threads=1 + index % 2)
    assert sorted(path.name for path in (tmp_path / "shards").iterdir()) == sorted(map(str, range(count)))
    merged = tokenmill.merge(tmp_path / "shards", tmp_path / "merged")
    assert column_files(merged.path) == column_files(whole.path)
    in_place = tokenmill.merge(tmp_path / "shards", in_place=True)
    later = tokenmill.select(in_place, tmp_path / "later")
    assert account_of(merged) == account_of(in_place) == account_of(later) == account_of(whole)
    assert (later.path / "sources.jsonl").read_bytes() == (whole.path / "sources.jsonl").read_bytes()


def test_shards_that_run_at_once_share_the_work(command, corpus, tmp_path):
    whole = tokenmill.dedup([corpus / "a", corpus / "b"], tmp_path / "whole")
    arguments = [command, "dedup", corpus / "a", corpus / "b", "--shard"]
    shards = [subprocess.Popen([*arguments, f"{i}/3", "-o", tmp_path / f"shards/{i}"]) for i in range(3)]
    assert [shard.wait(timeout=300) for shard in shards] == [0, 0, 0]
    assert account_of(tokenmill.merge(tmp_path / "shards", in_place=True)) == account_of(whole)


def test_the_merge_removes_the_work_of_a_shard_that_ran_again(corpus, tmp_path):
    for index in (0, 1, 1):
        shutil.rmtree(tmp_path / str(index), ignore_errors=True)
        tokenmill.dedup(corpus / "b", tmp_path / str(index), shard=(index, 2))
    assert list(tmp_path.glob(".tokenmill-work-*")) != []
    tokenmill.merge(tmp_path, in_place=True)
    assert list(tmp_path.glob(".*")) == []


def test_shards_may_be_urls(operation, corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path / "cache"))
    url = f"memory://{tmp_path.name}"
    for index in range(2):
        run(operation, corpus, f"{url}/{index}", shard=(index, 2))
    merged = tokenmill.merge(url, tmp_path / "merged")
    assert account_of(merged) == account_of(run(operation, corpus, tmp_path / "whole"))
    assert [name for name in fsspec.filesystem("memory").find(url) if "tokenmill-work" in name] == []


def test_shards_of_other_runs_are_not_joined_or_replaced(corpus, tmp_path):
    def shard(index, output, ngram=13):
        against = corpus / "items.jsonl"
        tokenmill.decontaminate(
            corpus / "b", tmp_path / output, against=against, ngram=ngram, shard=(index, 2)
        )

    shard(0, "0")
    with pytest.raises(tokenmill.DatasetError, match="missing: 1"):
        tokenmill.merge(tmp_path, in_place=True)
    with pytest.raises(tokenmill.DatasetError, match="holds shard 0/2"):
        shard(1, "0")
    shard(1, "1", ngram=12)
    with pytest.raises(tokenmill.DatasetError, match="options or inputs differ"):
        tokenmill.merge(tmp_path, in_place=True)
    with pytest.raises(tokenmill.DatasetError, match="would lie in their input"):
        shard(0, corpus / "b/0")


def test_merging_the_shards_of_a_split_does_not_split_again(corpus, tmp_path, sample_tokenizer):
    train = tokenmill.build(corpus / "b.jsonl", sample_tokenizer, tmp_path / "in", validation_share=0.3)
    whole = tokenmill.dedup(train, tmp_path / "whole")
    for index in range(2):
        tokenmill.dedup(train, tmp_path / f"shards/{index}", shard=(index, 2))
    assert column_files(tokenmill.merge(tmp_path / "shards", tmp_path / "all").path) == column_files(
        whole.path
    )


def without(mapping, key):
    return {name: value for name, value in mapping.items() if name != key}


def test_a_dry_run_tells_what_a_run_does_and_writes_nothing(operation, corpus, tmp_path, cli):
    name, options = operation
    arguments = [name, corpus / "a", corpus / "b", *flags_of(options), "-o", tmp_path / "out", "--dry-run"]
    done = cli(*arguments, "--json")
    assert list(tmp_path.iterdir()) == []
    assert "\x1b" not in done.stderr
    step = run(operation, corpus, tmp_path / "out").manifest["history"][-1]
    del step["key"]
    # A dry run shows each example's text, of which a dataset keeps only the hash.
    told = json.loads(done.stdout, object_hook=lambda found: without(found, "text"))
    stored = json.loads(json.dumps(step), object_hook=lambda found: without(found, "excerpt"))
    assert told == {**stored, "rows_total": 61}
    sampled = run(operation, corpus, None, dry_run=True, sample=30)
    assert (sampled["rows_in"], sampled["rows_total"]) == (30, 61)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.texts = {}
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.texts.setdefault(tag, []).append("")

    def handle_data(self, data):
        if self.lasttag in self.texts:
            self.texts[self.lasttag][-1] += data


def test_the_page_has_each_step_each_reason_and_each_copy_beside_its_original(corpus, tmp_path, cli):
    filtered = tokenmill.filter([corpus / "a", corpus / "b"], tmp_path / "1")
    unique = tokenmill.dedup(filtered, tmp_path / "2")
    last = tokenmill.decontaminate(unique, tmp_path / "3", against=corpus / "items.jsonl")
    said = cli("inspect", last.path, "--html", tmp_path / "page.html").stdout
    assert f"dedup: {len(filtered)} to {len(unique)} rows" in said
    page = Page((tmp_path / "page.html").read_text()).texts
    cells = page["td"]
    left = [cells[cells.index(name) + 2] for name in ("build", "filter", "dedup", "decontaminate")]
    assert left == [str(count) for count in (61, len(filtered), len(unique), len(last))]
    for reason in {entry["reason"] for entry in dropped_of(last)} - {"empty"}:
        assert any(title.startswith(reason + ":") for title in page["summary"])
    copy = next(entry for entry in dropped_of(last) if "kept" in entry)
    at = next(
        i for i, text in enumerate(page["figcaption"]) if text.startswith(f"{copy['file']}:{copy['line']}:")
    )
    assert page["figcaption"][at + 1] == f"kept: {copy['kept']['file']}:{copy['kept']['line']}"
    assert page["blockquote"][at].startswith("<script>alert(1)</script>")
    assert page["blockquote"][at][:300] == page["blockquote"][at + 1][:300]
    assert len(page["script"]) == 1


def test_no_text_that_was_dropped_travels_with_the_dataset(build, cli, cache, tmp_path):
    secret = "The password of the old mill is swordfish, and nobody may know"
    held = build(iter([secret]), output=tmp_path / "held")
    data = build(iter([secret, "Another text, which may stay as it is."]))
    for name in ("dedup", "decontaminate"):
        result = getattr(tokenmill, name)(data, tmp_path / name, against=held)
        assert len(result) == 1
        assert not any(b"swordfish" in file.read_bytes() for file in result.path.rglob("*") if file.is_file())
        assert secret in cli("inspect", result.path, "--html", "/dev/stdout").stdout
    assert (cache / "excerpts").stat().st_mode & 0o077 == 0
    cli("cache", "clear")
    page = cli("inspect", result.path, "--html", "/dev/stdout").stdout
    assert "swordfish" not in page and "shares 12 words" in page


def test_a_merge_removes_the_work_of_a_run_that_was_given_up(corpus, tmp_path):
    folder = tmp_path / "shards"
    tokenmill.dedup(corpus / "a", folder / "0", shard=(0, 3))
    shutil.rmtree(folder / "0")
    assert any(folder.iterdir())
    tokenmill.dedup(corpus / "a", folder / "0", exact=True, shard=(0, 1))
    tokenmill.merge(folder, in_place=True)
    assert not [*folder.glob(".*")]
