"""Model folders against transformers' AutoTokenizer, class by class."""

import json
import os
import random
import shutil

import pytest
import transformers
from transformers.models.auto import tokenization_auto

import tokenmill
from model_folders import NAMES, add_language, assert_like_transformers, trained_json, write_random_folder
from random_texts import random_text

ROUNDS = int(os.environ.get("TOKENMILL_ROUNDS", "4"))
PREFIX = ["add_prefix_space"]
BERT = ["do_lower_case", "tokenize_chinese_chars", "strip_accents"]
# The kind of vocabulary, the name of a SentencePiece file, and the class's switches.
CLASSES = {
    "AlbertTokenizer": ("unigram", "spiece.model", [*PREFIX, "do_lower_case", "keep_accents"]),
    "BartTokenizerFast": ("byte-level", "", PREFIX),
    "BertTokenizer": ("word-piece", "", BERT),
    "ByT5Tokenizer": ("none", "", []),
    "CLIPTokenizer": ("clip", "", []),
    "CamembertTokenizer": ("unigram", "sentencepiece.bpe.model", PREFIX),
    "CodeGenTokenizer": ("byte-level", "", PREFIX),
    "CodeLlamaTokenizer": ("bpe", "tokenizer.model", PREFIX),
    "CohereTokenizer": ("byte-level", "", PREFIX),
    "DPRContextEncoderTokenizer": ("word-piece", "", BERT),
    "DPRQuestionEncoderTokenizer": ("word-piece", "", BERT),
    "DebertaTokenizer": ("byte-level", "", PREFIX),
    "DebertaV2Tokenizer": ("unigram", "spm.model", [*PREFIX, "do_lower_case", "split_by_punct"]),
    "DistilBertTokenizer": ("word-piece", "", BERT),
    "EsmTokenizer": ("esm", "", []),
    "GPT2Tokenizer": ("byte-level", "", PREFIX),
    "GPTNeoXTokenizer": ("byte-level", "", PREFIX),
    "GemmaTokenizer": ("bpe", "tokenizer.model", []),
    "LlamaTokenizer": ("bpe", "tokenizer.model", [*PREFIX, "legacy"]),
    "MBart50Tokenizer": ("unigram", "sentencepiece.bpe.model", []),
    "MBartTokenizer": ("unigram", "sentencepiece.bpe.model", []),
    "MPNetTokenizer": ("word-piece", "", BERT),
    "NllbTokenizer": ("bpe", "sentencepiece.bpe.model", ["legacy_behaviour"]),
    "PreTrainedTokenizerFast": ("bpe", "tokenizer.model", ["legacy"]),
    "Qwen2Tokenizer": ("byte-level", "", PREFIX),
    "Qwen3_5Tokenizer": ("byte-level", "", PREFIX),
    "RobertaTokenizer": ("byte-level", "", [*PREFIX, "trim_offsets"]),
    "T5Tokenizer": ("unigram", "spiece.model", []),
    "TokenizersBackend": ("unigram", "tokenizer.model", ["legacy"]),
    "WhisperTokenizer": ("byte-level", "", PREFIX),
    "XLMRobertaTokenizer": ("unigram", "sentencepiece.bpe.model", PREFIX),
    "XLNetTokenizer": ("unigram", "spiece.model", ["do_lower_case", "keep_accents"]),
}


def write_json(folder, name, content):
    (folder / name).write_text(json.dumps(content))


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.pinned_transformers
def test_a_class_is_rebuilt_as_in_transformers(name, seed, tmp_path):
    rng = random.Random(f"{name} {seed}")
    folder = write_random_folder(tmp_path / "model", rng, name, *CLASSES[name])
    if name == "Qwen3_5Tokenizer":  # transformers reads no other file for it.
        (folder / "tokenizer.json").write_text(trained_json("byte-level"))
    if name.startswith(("MBart", "Nllb")):
        add_language(folder, rng, "eng_Latn" if name == "NllbTokenizer" else "en_XX")
    reference = transformers.AutoTokenizer.from_pretrained(folder)
    extra = [*NAMES, "<image>", "<extra_id_1>", "MKT", "<null_1>", "``"]
    extra += ["en_XX", "eng_Latn", "<eod>"] * name.startswith(("MBart", "Nllb", "XLNet"))
    texts = [random_text(rng, extra) + "." * (name == "ByT5Tokenizer") for _ in range(60)]
    ours = tokenmill.Tokenizer.load(folder)
    assert_like_transformers(ours, reference, texts)

    dataset = tokenmill.build([{"text": "a"}], tokenizer=ours, output=tmp_path / "data", eod=False)
    shutil.rmtree(folder)
    assert len(dataset) == 1
    assert tokenmill.Tokenizer.load(tmp_path / "data/tokenizer")(texts) == ours(texts)


def chosen_class(folder):
    try:
        return json.loads(tokenmill.Tokenizer.load(folder)._config())["tokenizer_class"]
    except tokenmill.TokenizerError as error:
        return str(error)


@pytest.mark.parametrize("declared", [None, "LlamaTokenizerFast", "GPT2Tokenizer", "NoSuchTokenizer"])
def test_each_model_type_gets_its_class_or_a_refusal_that_names_it(declared, tmp_path, monkeypatch):
    """Only the choice is compared: the classes are stopped before they load, and models aren't imported."""
    stop = classmethod(lambda cls, *_, **__: cls.__name__)
    monkeypatch.setattr(transformers.PreTrainedTokenizerBase, "from_pretrained", stop)
    (tmp_path / "tokenizer.json").write_text(trained_json("bpe"))
    write_json(tmp_path, "tokenizer_config.json", {"tokenizer_class": declared})
    types = [
        "llama",
        "mistral",
        "qwen2",
        "phi3",
        "gpt2",
        "t5",
        "opt",
        "gpt_neox",
        "mbart",
        "bloom",
        "unheard",
    ]
    if ROUNDS > 4:
        known = set(transformers.CONFIG_MAPPING.keys()) - {"rag", "fastspeech2_conformer"}
        types += [name for name in tokenization_auto.TOKENIZER_MAPPING_NAMES if name in known]
    for model_type in types:
        write_json(tmp_path, "config.json", {"model_type": model_type})
        try:
            expected = transformers.AutoTokenizer.from_pretrained(tmp_path)
        except (ImportError, ValueError):
            continue
        found = chosen_class(tmp_path)
        assert expected in found or "is missing" in found, model_type


def test_every_other_class_is_refused_by_name_with_a_remedy(tmp_path):
    (tmp_path / "tokenizer.json").write_text(trained_json("unigram"))
    for name in ["PegasusTokenizer", "BigBirdTokenizerFast", "MarianTokenizer"]:
        write_json(tmp_path, "tokenizer_config.json", {"tokenizer_class": name})
        with pytest.raises(tokenmill.TokenizerError, match=f"{name[:6]}.*\n.*tokenizer.json itself"):
            tokenmill.Tokenizer.load(tmp_path)
    assert tokenmill.Tokenizer.load(tmp_path / "tokenizer.json").encode("the")


@pytest.mark.pinned_transformers
def test_a_llama_class_does_not_override_a_byte_level_file(sample_tokenizer, tmp_path):
    shutil.copy(sample_tokenizer / "tokenizer.json", tmp_path)
    write_json(tmp_path, "tokenizer_config.json", {"tokenizer_class": "LlamaTokenizerFast"})
    ours = tokenmill.Tokenizer.load(tmp_path)
    assert ours.encode("red fox") == transformers.AutoTokenizer.from_pretrained(tmp_path).encode("red fox")
    assert ours.decode(ours.encode("red fox")) == "red fox"


def test_code_in_a_folder_is_refused_and_never_run(sample_tokenizer, tmp_path):
    shutil.copy(sample_tokenizer / "tokenizer.json", tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"tokenizer_class": "OwnTokenizer", "auto_map": {"AutoTokenizer": ["own.OwnTokenizer", None]}}
    write_json(tmp_path, "tokenizer_config.json", config)
    with pytest.raises(tokenmill.TokenizerError, match=r"OwnTokenizer.*never run"):
        tokenmill.Tokenizer.load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_chat_templates_come_from_their_files(sample_tokenizer, tmp_path):
    folder = shutil.copytree(sample_tokenizer, tmp_path / "model")
    write_json(folder, "tokenizer_config.json", {"chat_template": [{"name": "default", "template": "old"}]})
    (folder / "config.json").write_text('{"model_type": "gpt2", "limit": [0.0, Infinity], "note": "NaN \\""}')
    (folder / "additional_chat_templates").mkdir()
    for name in [None, "chat_template.jinja", "additional_chat_templates/tools.jinja"]:
        if name:
            (folder / name).write_bytes(name.encode() + b"\r\n")
        expected = transformers.AutoTokenizer.from_pretrained(folder).chat_template
        assert tokenmill.Tokenizer.load(folder).chat_template == expected


@pytest.mark.parametrize("model", ["gpt2", "roberta", "bert"])
@pytest.mark.parametrize("space", [True, False])
def test_add_prefix_space_overrides_the_configuration(prompt_models, tmp_path, model, space):
    ours = tokenmill.Tokenizer.load(prompt_models[model], add_prefix_space=space)
    reference = transformers.AutoTokenizer.from_pretrained(prompt_models[model], add_prefix_space=space)
    tokenmill.build(iter(["the"]), ours, tmp_path / "out", eod=False)
    carried = tokenmill.Tokenizer.load(tmp_path / "out/tokenizer")
    for text in ["the mill", " the", "a<mask>the"]:
        assert ours.encode(text) == carried.encode(text) == reference.encode(text)


def test_a_file_without_a_configuration_takes_no_prefix_space(sample_tokenizer):
    with pytest.raises(ValueError, match="takes no add_prefix_space"):
        tokenmill.Tokenizer.load(sample_tokenizer / "tokenizer.json", add_prefix_space=True)
