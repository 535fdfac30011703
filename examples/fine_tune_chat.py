"""Fine-tunes a tiny model on packed conversations, and then asks it one of their questions.

python examples/fine_tune_chat.py FOLDER
"""

import sys
from pathlib import Path

import torch
from transformers import LlamaConfig, LlamaForCausalLM

import tokenmill
import tokenmill.chat

SAMPLE = Path(__file__).parent / "sample"
# An instruct model brings its own template, and needs no such argument.
TEMPLATE = SAMPLE / "chat_template.jinja"
STEPS = 80

tokenizer = tokenmill.Tokenizer.load(SAMPLE / "tokenizer")
data = tokenmill.build(
    SAMPLE / "chats.jsonl", tokenizer, Path(sys.argv[1]), kind="chat", chat_template=TEMPLATE
)
loader = tokenmill.Loader(data, batch_size=2, length=192, layout="packed", format="torch")

torch.set_num_threads(1)  # More would only wait for each other, at this size.
torch.manual_seed(0)
size = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **size))
tokenmill.check_packing(model)
optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)

while loader.step < STEPS:
    for batch in loader:
        loss = model(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    print(f"step {loader.step} loss {loss.item():.4f}")

question = [{"role": "user", "content": "What does a mill do?"}]
prompt = tokenmill.chat.Encoder(tokenizer, TEMPLATE).encode(question, add_generation_prompt=True)["input_ids"]
(stop,) = tokenizer.encode("<|endoftext|>", add_special_tokens=False)
ids = model.generate(torch.tensor([prompt]), max_new_tokens=30, eos_token_id=stop, pad_token_id=stop)
print(tokenizer.decode(ids[0, len(prompt) :].tolist()))
