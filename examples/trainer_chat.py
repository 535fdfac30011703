"""Fine-tunes a tiny model on packed conversations under transformers' Trainer, which shards and resumes them.

python examples/trainer_chat.py FOLDER
torchrun --nproc-per-node 2 examples/trainer_chat.py FOLDER
"""

import sys
from pathlib import Path

from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments, set_seed

import tokenmill

SAMPLE = Path(__file__).parent / "sample"

folder = Path(sys.argv[1])
chats = tokenmill.build(
    SAMPLE / "chats.jsonl",
    SAMPLE / "tokenizer",
    folder / "data",
    kind="chat",
    chat_template=SAMPLE / "chat_template.jinja",
)
data = tokenmill.Sequences(chats, length=192, layout="packed")

set_seed(0)
size = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
model = LlamaForCausalLM(LlamaConfig(vocab_size=len(chats.tokenizer), **size))
tokenmill.check_packing(model)

options = {"per_device_train_batch_size": 2, "learning_rate": 5e-3, "max_steps": 40, "logging_steps": 10}
arguments = TrainingArguments(folder / "run", use_cpu=True, report_to=[], **options)
trainer = Trainer(model, arguments, train_dataset=data, data_collator=data.collate)
trainer.train(resume_from_checkpoint=any(folder.glob("run/checkpoint-*")))
