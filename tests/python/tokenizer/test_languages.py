"""The language codes of NLLB and mBART, against transformers."""

import json
import pickle

import pytest
import transformers

import tokenmill
from model_folders import sentencepiece_model

CODES = {
    "NllbTokenizer": ["eng_Latn", "deu_Latn", "fra_Latn"],
    "MBartTokenizer": ["en_XX", "de_DE", "fr_XX"],
    "MBart50Tokenizer": ["en_XX", "de_DE", "fr_XX"],
}
SOURCES, TARGETS = ["the thing", "a"], ["do not", "The HTTPServer's thing"]


@pytest.fixture(params=CODES)
def model(request, tmp_path):
    name, folder = request.param, tmp_path / "model"
    folder.mkdir()
    is_nllb = name == "NllbTokenizer"
    (folder / "sentencepiece.bpe.model").write_bytes(sentencepiece_model("bpe" if is_nllb else "unigram"))
    config = {"tokenizer_class": name} | ({"additional_special_tokens": CODES[name]} if is_nllb else {})
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder, CODES[name]


def translated(tokenizer):
    return dict(tokenizer(SOURCES, text_target=TARGETS, padding=True)), tokenizer(*SOURCES)["input_ids"]


@pytest.mark.pinned_transformers
def test_sources_and_targets_are_marked_with_their_languages(model, tmp_path):
    folder, codes = model
    ours, reference = tokenmill.Tokenizer.load(folder), transformers.AutoTokenizer.from_pretrained(folder)
    assert translated(ours) == translated(reference)
    for source, target in [codes[1:], codes[:2], codes[::-2]]:
        ours.src_lang = reference.src_lang = source
        ours.tgt_lang = reference.tgt_lang = target
        assert translated(ours) == translated(reference)

    ours.save_pretrained(tmp_path / "saved")
    copies = [
        load(tmp_path / "saved") for load in (tokenmill.Tokenizer.load, type(reference).from_pretrained)
    ]
    copies += [
        transformers.AutoTokenizer.from_pretrained(tmp_path / "saved"),
        pickle.loads(pickle.dumps(ours)),
    ]
    assert list(map(translated, copies)) == [translated(reference)] * 4

    pairs = {"source": SOURCES, "target": TARGETS}
    options = {"kind": "prompt", "prompt": "{source}", "target": "{target}", "seq2seq": True}
    dataset = tokenmill.build(pairs, ours, tmp_path / "data", **options)
    expected = reference(SOURCES, text_target=TARGETS)
    for name in ("input_ids", "labels"):
        assert [row[name].tolist() for row in dataset] == expected[name]
    assert translated(dataset.tokenizer) == translated(reference)


def test_a_language_that_is_unknown_or_not_given_is_refused(model, sample_tokenizer):
    ours = tokenmill.Tokenizer.load(model[0])
    for name in ("src_lang", "tgt_lang"):
        with pytest.raises(ValueError, match="'a' is none of this tokenizer's language codes"):
            setattr(ours, name, "a")
    with pytest.raises(tokenmill.TokenizerError, match="Set src_lang and tgt_lang"):
        tokenmill.build({"a": ["a"]}, ours, kind="prompt", prompt="{a}", target="{a}", seq2seq=True)
    with pytest.raises(ValueError, match="marks no language"):
        tokenmill.Tokenizer.load(sample_tokenizer).src_lang = "en_XX"
