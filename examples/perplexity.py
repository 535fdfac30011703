"""Computes a causal language model's perplexity as the GPTQ paper does. Needs torch and transformers.

python examples/perplexity.py openai-community/gpt2 wikitext2
"""

import argparse
import math
import sys

import torch
from transformers import AutoModelForCausalLM

from tokenmill.calibration import get_loaders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a hub id or a model folder")
    parser.add_argument("recipe", help="wikitext2, ptb, ptb-new, c4 or c4-new")
    parser.add_argument(
        "--length", type=int, help="tokens in a window [default: the model's limit, up to 2048]"
    )
    parser.add_argument("--tokenizer", help="the original model, if this one was saved without its tokenizer")
    parser.add_argument("--data-dir", help="local copies of the corpora, in place of downloads")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args()

    model = AutoModelForCausalLM.from_pretrained(options.model).to(options.device).eval()
    length = options.length or min(getattr(model.config, "max_position_embeddings", 2048), 2048)
    tokenizer = options.tokenizer or options.model
    _, stream = get_loaders(options.recipe, 0, seqlen=length, model=tokenizer, data_dir=options.data_dir)
    tokens = stream.input_ids.shape[1]
    windows = stream.input_ids[0, : tokens - tokens % length].view(-1, length).to(options.device)

    total = 0.0
    with torch.inference_mode():
        for done, window in enumerate(windows, start=1):
            # Nothing follows the last token, so the model need not see it.
            logits = model(window[None, :-1], use_cache=False).logits[0]
            total += torch.nn.functional.cross_entropy(logits, window[1:]).float().item()
            print(f"window {done} of {len(windows)}: {math.exp(total / done):.3f} so far", file=sys.stderr)
    print(f"{math.exp(total / len(windows)):.3f} over {len(windows)} windows of {length} ({tokens:,} tokens)")


if __name__ == "__main__":
    main()
