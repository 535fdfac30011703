"""Single files against the library that defines each, and files that are damaged."""

import json
import random
import re
import shutil

import pytest
import sentencepiece
import tiktoken
import tokenizers

import tokenmill
from model_folders import (
    ESM_TOKENS,
    rank_file,
    sentencepiece_model,
    tekken_file,
    trained_json,
    write_kimi_config,
    write_vocabulary,
)
from random_texts import random_text
from random_tokenizers import KIMI_SPLIT, KNOWN_SPLITS
from tokenmill.chat import Encoder

load = tokenmill.Tokenizer.load
GPT2_PATTERN = r"""'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"""


@pytest.fixture(scope="module")
def texts():
    rng = random.Random(0)
    some = [random_text(rng, ["<s>", "</s>", "<unk>", "<u>", " " * 9]) for _ in range(1500)]
    return [*some, "".join(some) * 3]


@pytest.fixture(scope="module")
def ranks():
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    byte_of = {character: byte for byte, character in bytes_to_unicode().items()}
    vocabulary = list(json.loads(trained_json("byte-level"))["model"]["vocab"])[2:]
    return [bytes(byte_of[character] for character in token) for token in vocabulary]


def stored_copy(tokenizer, folder):
    tokenmill.build([{"text": "a"}], tokenizer=tokenizer, output=folder / "data", eod=False)
    return load(folder / "data/tokenizer")


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"user_defined_symbols": ("<u>", "ing", "Ａ"), "control_symbols": ("<c>",)},
        {"add_dummy_prefix": False, "byte_fallback": False, "split_by_whitespace": False},
        {"treat_whitespace_as_suffix": True, "remove_extra_whitespaces": False},
        {"normalization_rule_name": "nmt_nfkc_cf", "remove_extra_whitespaces": True},
    ],
)
def test_a_sentencepiece_file_gives_that_librarys_ids(kind, changes, texts, tmp_path):
    model = sentencepiece_model(kind, **changes)
    (tmp_path / "any.name").write_bytes(model)
    reference = sentencepiece.SentencePieceProcessor(model_proto=model)
    ours = load(tmp_path / "any.name")
    assert ours.eos_token_id == reference.eos_id()
    copy = stored_copy(ours, tmp_path)
    for text in texts:
        assert ours.encode(text) == copy.encode(text) == reference.encode(text), ascii(text[:200])


@pytest.mark.parametrize("pattern", ["gpt2", GPT2_PATTERN, r"\p{L}+|\p{N}{1,2}+| +$"])
def test_a_rank_file_with_its_pattern_gives_tiktokens_ids(pattern, ranks, texts, tmp_path):
    (tmp_path / "own.tiktoken").write_bytes(rank_file(ranks).replace(b"\n", b"\r\n"))
    reference = tiktoken.Encoding(
        "own",
        pat_str=GPT2_PATTERN if pattern == "gpt2" else pattern,
        mergeable_ranks={token: rank for rank, token in enumerate(ranks)},
        special_tokens={},
    )
    ours = load(tmp_path / "own.tiktoken", pattern=pattern)
    copy = stored_copy(ours, tmp_path)
    for text in texts:
        assert ours.encode(text) == copy.encode(text) == reference.encode(text), ascii(text[:200])


def test_an_unknown_rank_file_needs_its_pattern(ranks, cli, sample_tokenizer, tmp_path):
    path = tmp_path / "tokenizer.model"
    path.write_bytes(rank_file(ranks))
    for name in (path, tmp_path):
        with pytest.raises(tokenmill.TokenizerError, match="with pattern=: gpt2"):
            load(name)
    with pytest.raises(tokenmill.TokenizerError, match='no split pattern named "o200"'):
        load(path, pattern="o200")
    with pytest.raises(ValueError, match="takes no pattern"):
        load(sample_tokenizer, pattern="o200k")
    printed = cli("encode", "-t", path, "--pattern", "o200k", "the thing").stdout
    assert json.loads(printed) == load(path, pattern="o200k").encode("the thing")


def encoding_of(ranks, pattern, specials):
    numbered = {token: rank for rank, token in enumerate(ranks)}
    return tiktoken.Encoding("own", pat_str=pattern, mergeable_ranks=numbered, special_tokens=specials)


@pytest.mark.parametrize("specials", [None, ["<unk>", "</s>", "<s>", "[THINK]"]])
def test_a_tekken_file_has_its_ranks_after_special_tokens_that_no_text_spells(
    ranks, texts, specials, tmp_path
):
    (tmp_path / "model").mkdir()
    content = tekken_file(ranks, "v13" if specials else "v3", specials)
    for path in (tmp_path / "model/tekken.json", tmp_path / "any.json"):
        path.write_text(json.dumps(content))
    reference = encoding_of(ranks[:-5], KNOWN_SPLITS["tekken"][0], {})
    expected = [
        [2 if specials else 1, *(30 + rank for rank in reference.encode(text))] for text in texts[:300]
    ]
    ours = load(tmp_path / "any.json")
    for tokenizer in (ours, load(tmp_path / "model"), stored_copy(ours, tmp_path)):
        assert tokenizer(texts[:300]).input_ids == expected
    assert [ours.decode(ids, skip_special_tokens=True) for ids in expected] == texts[:300]
    assert (len(ours), ours.convert_ids_to_tokens(29)) == (25 + len(ranks), "<SPECIAL_29>")

    ours.add_tokens(["<new>"])
    ours.chat_template = "<s>{{ messages[0].content }}</s>"
    ours.save_pretrained(tmp_path / "saved")
    saved = load(tmp_path / "saved")
    assert saved.encode("<new></s>") == [ours.bos_token_id, len(ours) - 1, *ours.encode("</s>")[1:]]
    rendered = saved.apply_chat_template([{"role": "user", "content": "a"}])
    assert rendered["input_ids"] == [*ours.encode("a"), ours.eos_token_id]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": "v99"}, 'version "v99" is not supported'),
        ({"version": "v11"}, "special_tokens"),
        ({"count": 3}, "more special tokens than"),
        ({"count": 10**12}, "more than 100,000"),
        ({"unused": -1}, "does not fit default_vocab_size"),
        ({"unused": 500}, "single bytes have no rank"),
        ({"specials": ["<s>", "<s>"]}, "twice"),
        ({"specials": ["<s>", "STOP"]}, "has no brackets"),
    ],
)
def test_a_tekken_file_that_cannot_be_reproduced_is_refused(ranks, changes, message, tmp_path):
    (tmp_path / "tekken.json").write_text(json.dumps(tekken_file(ranks, **changes)))
    with pytest.raises(tokenmill.TokenizerError, match=message):
        load(tmp_path)


@pytest.fixture
def kimi(ranks, tmp_path):
    (tmp_path / "kimi").mkdir()
    (tmp_path / "kimi/tiktoken.model").write_bytes(rank_file(ranks))
    return tmp_path / "kimi", write_kimi_config(tmp_path / "kimi", len(ranks))


def test_kimis_folder_loads_without_its_code(kimi, ranks, texts, tmp_path):
    folder, specials = kimi
    reference = encoding_of(ranks, KIMI_SPLIT, specials)
    texts = [*texts[:300], " ".join(specials)]
    ours = load(folder)
    ours.save_pretrained(tmp_path / "saved")
    for tokenizer in (ours, stored_copy(ours, tmp_path), load(tmp_path / "saved")):
        assert tokenizer(texts).input_ids == [reference.encode(text, allowed_special="all") for text in texts]
    assert (ours.eos_token, len(ours)) == ("[EOS]", reference.n_vocab)


@pytest.mark.parametrize("variable", ["tools | tojson", "tools_ts_str"])
def test_tools_that_kimis_code_would_rewrite_are_refused(kimi, variable):
    source = f"{{% if tools %}}{{{{ {variable} }}}}{{% endif %}}"
    source += "{% for m in messages %}<|im_user|>{{ m.role }}<|im_middle|>{{ m.content }}[EOS]{% endfor %}"
    (kimi[0] / "chat_template.jinja").write_text(source)
    ours = load(kimi[0])
    messages = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]
    tools = [{"type": "function", "function": {"name": "f", "description": "d", "parameters": {}}}]
    plain = ours.apply_chat_template(messages, chat_template=source)["input_ids"]
    assert Encoder(ours).encode(messages)["input_ids"] == plain
    for encode in (ours.apply_chat_template, Encoder(ours).encode):
        with pytest.raises(tokenmill.DataError, match="Kimi's code"):
            encode(messages, tools)
    if variable != "tools_ts_str":
        tools = json.loads(json.dumps(tools, sort_keys=True))
        expected = ours.apply_chat_template(messages, tools, chat_template=source)["input_ids"]
        assert Encoder(ours).encode(messages, tools)["input_ids"] == expected


def test_vocabulary_files_load_without_a_configuration(texts, tmp_path):
    write_vocabulary(tmp_path, "byte-level", "")
    vocabulary = (tmp_path / "vocab.json").rename(tmp_path / "gpt2-vocab.json")
    merges = (tmp_path / "merges.txt").rename(tmp_path / "gpt2-merges.txt")
    reference = tokenizers.ByteLevelBPETokenizer(str(vocabulary), str(merges))
    merges.write_bytes(b"\xef\xbb\xbf" + merges.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert load(vocabulary)(texts).input_ids == [row.ids for row in reference.encode_batch(texts)]

    for words, lowercase in [("the ##s", True), ("the The ##s", False)]:
        path = tmp_path / "words.txt"
        path.write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words.split()]))
        expected = tokenizers.BertWordPieceTokenizer(str(path), lowercase=lowercase).encode("The thes").ids
        assert (
            load(path).encode("The thes")
            == stored_copy(load(path), tmp_path / words).encode("The thes")
            == expected
        )


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("", []),
        ("M K\nT", [20, 15, 11]),
        ("MJJ*K", [20, 3, 15]),
        ("MJ\x1cJK", [20, 3, 3, 15]),
        ("M<<mask>T", [20, 3, 32, 11]),
        ("<null_1>mkt", [31, 3]),
    ],
)
def test_esms_vocabulary_alone_gives_esms_ids(text, ids, tmp_path):
    (tmp_path / "vocab.txt").write_text("\n".join(ESM_TOKENS))
    assert load(tmp_path / "vocab.txt").encode(text) == [0, *ids, 2]


def test_byte_level_ids_are_the_bytes(texts, tmp_path):
    ours = load("byte-level")
    assert (ours.eos_token_id, ours.pad_token_id, len(ours)) == (0, 1, 256)
    assert stored_copy(ours, tmp_path)(texts).input_ids == [list(text.encode()) for text in texts]
    assert [ours.decode(ours.encode(text)) for text in texts] == texts


def test_a_bare_tokenizer_json_has_an_eos_only_where_that_is_clear(tmp_path):
    tokenizer = tokenizers.Tokenizer.from_str(trained_json("byte-level"))
    tokenizer.enable_truncation(2)
    tokenizer.enable_padding(length=50, pad_token="the")
    path = tmp_path / "tokenizer.json"
    for token, eos in [("<other>", None), ("</s>", "</s>"), ("<|endoftext|>", None)]:
        tokenizer.add_special_tokens([token])
        tokenizer.save(str(path))
        assert load(path).eos_token == eos
    (tmp_path / "tokenizer_config.json").write_text(
        '{"eos_token": "<other>", "tokenizer_class": "GPT2Tokenizer"}'
    )
    copy = stored_copy(load(path), tmp_path)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    assert copy.eos_token == "<other>"
    assert copy.encode("bathe 12 a b c") == tokenizer.encode("bathe 12 a b c").ids


def test_format_2_gives_the_ids_of_the_file_that_it_was_made_from(texts, tmp_path):
    old = json.loads(trained_json("byte-level"))
    old["pre_tokenizer"] |= {"add_prefix_space": True, "use_regex": True}
    pattern = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
    single = [{"ids": [0, 1]}, {"seq": "A"}]
    new = old | {
        "version": "2.0",
        "model": old["model"] | {"byte_level": True},
        "piece_normalizer": {"type": "PrefixSpace"},
        "pre_tokenizer": {
            "type": "Split",
            "pattern": {"Regex": {"pattern": pattern, "syntax": "fancy_regex"}},
        },
        "post_processor": {"type": "TemplateProcessing", "single": single, "pair": [*single, {"seq": "B"}]},
        "role_to_token": {"eos_token": "<|notimestamps|>"},
    }
    (tmp_path / "new.json").write_text(json.dumps(new))
    ours = load(tmp_path / "new.json")
    expected = tokenizers.Tokenizer.from_str(json.dumps(old)).encode_batch(texts)
    assert ours(texts).input_ids == [[0, 1, *row.ids] for row in expected]
    assert ours.eos_token_id == 1


@pytest.mark.parametrize("name", ["missing/model/folder", "./missing", "tokenizer.model", "vocab.txt", "a b"])
def test_a_missing_path_raises_file_not_found(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match=re.escape(name)):
        load(name)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("merges.txt", b"#version\na b c\n", "merges.txt: line 2 is no pair"),
        ("merges.txt", b"a b\n\xff\n", "merges.txt: line 2 is not UTF-8"),
        ("merges.txt", b"no such\n", 'needs the token "no"'),
        ("vocab.json", b'{"a": ', "vocab.json: not valid JSON"),
        ("tokenizer_config.json", b"[]", "tokenizer_config.json: expected an object"),
        ("tokenizer_config.json", b'{"eos_token": 3}', "eos_token must be a token"),
        ("tokenizer_config.json", b'{"added_tokens_decoder": {"x": {}}}', 'the entry "x"'),
        ("tokenizer.json", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("tokenizer.model", b"YQ== 0\nYg== x\n", "line 2 is no token and rank"),
        ("tokenizer.model", b"YQ== 0\nYQ== 1\n", "line 2 repeats"),
        ("tokenizer.model", b"", "neither a SentencePiece model"),
    ],
)
def test_a_damaged_file_is_named_with_its_fault(name, content, message, tmp_path):
    write_vocabulary(tmp_path, "byte-level", "")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(tokenmill.TokenizerError, match=re.escape(message)):
        load(tmp_path)
    shutil.rmtree(tmp_path)
    tmp_path.mkdir()
    with pytest.raises(tokenmill.TokenizerError, match="has no tokenizer files"):
        load(tmp_path)


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_a_damaged_sentencepiece_file_loads_or_is_refused(kind, texts, tmp_path):
    rng = random.Random(kind)
    refused = 0
    for _ in range(100):
        model = bytearray(sentencepiece_model(kind))
        for _ in range(rng.choice([1, 30])):
            model[rng.randrange(len(model))] = rng.randrange(256)
        (tmp_path / "x.model").write_bytes(model[: rng.choice([None, None, rng.randrange(len(model))])])
        try:
            assert max(load(tmp_path / "x.model").encode("".join(texts[:50]))) < 1000
        except tokenmill.TokenizerError:
            refused += 1
    assert 0 < refused < 100


def test_a_slow_tokenizer_says_why_tokenizer_json_will_not_do(sample_tokenizer, tmp_path):
    (tmp_path / "tokenizer.json").write_bytes((sample_tokenizer / "tokenizer.json").read_bytes())
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    with pytest.raises(tokenmill.TokenizerError, match=r"tokenizer\.model is missing; the slow tokenizer"):
        tokenmill.Tokenizer.load(tmp_path, use_fast=False)


@pytest.mark.pinned_transformers
@pytest.mark.parametrize("name", ["GPT2Tokenizer", "Qwen2Tokenizer"])
def test_a_byte_level_model_that_transformers_5_saved_keeps_its_slow_ids(name, texts, tmp_path):
    from transformers import AutoTokenizer

    write_vocabulary(tmp_path, "byte-level", "")
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": name}))
    AutoTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path / "saved")
    assert not (tmp_path / "saved/vocab.json").exists()
    before, after = (load(each, use_fast=False) for each in (tmp_path, tmp_path / "saved"))
    assert after(texts).input_ids == before(texts).input_ids
