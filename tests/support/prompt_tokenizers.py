"""Small model folders of the classes that prompt research uses."""

import json

MODELS = ["bert", "roberta", "gpt2"]


def write_models(folder, sample_tokenizer, sample_texts):
    """Folders by the names in MODELS."""
    import transformers  # Slow, and most tests do without it.
    from tokenizers import BertWordPieceTokenizer

    bpe = json.loads((sample_tokenizer / "tokenizer.json").read_text())["model"]
    merges = [tuple(merge) for merge in bpe["merges"]]

    def vocabulary(*special):
        return {token: i for i, token in enumerate(dict.fromkeys([*special, *bpe["vocab"]]))}

    pieces = BertWordPieceTokenizer()
    pieces.train_from_iterator(sample_texts, vocab_size=600, min_frequency=1, show_progress=False)
    mask = transformers.AddedToken("<mask>", lstrip=True, special=True)
    made = {
        "bert": transformers.BertTokenizer(vocab=pieces.get_vocab(), model_max_length=96),
        "roberta": transformers.RobertaTokenizer(
            vocab=vocabulary("<s>", "<pad>", "</s>", "<unk>", "<mask>"), merges=merges, mask_token=mask
        ),
        "gpt2": transformers.GPT2Tokenizer(vocab=vocabulary("<|endoftext|>"), merges=merges),
    }
    for name, tokenizer in made.items():
        tokenizer.save_pretrained(folder / name)
    return {name: folder / name for name in made}
