"""Trains a tiny LLaVA-NeXT with random weights to name the color of a picture, which only its pixels tell.

python examples/train_image_chat.py FOLDER
"""

import random
import sys
from pathlib import Path

import torch
import transformers
from PIL import Image

import tokenmill
from tokenmill.chat import MediaCollator

TEMPLATE = """\
{%- for message in messages %}{{ message.role + ': ' }}
  {%- for part in message.content %}{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}
  {{- eos_token }}
{%- endfor %}{{ 'assistant: ' if add_generation_prompt }}"""
CANVASES = [[16, 32], [32, 16], [32, 32]]

folder = Path(sys.argv[1])

# A real model comes with these files.
tokenizer = transformers.AutoTokenizer.from_pretrained(Path(__file__).parent / "sample/tokenizer")
tokenizer.add_special_tokens({"pad_token": "<pad>", "extra_special_tokens": ["<image>"]})
tiles = transformers.LlavaNextImageProcessorPil(size=16, crop_size=16, image_grid_pinpoints=CANVASES)
processor = transformers.LlavaNextProcessor(
    tiles, tokenizer, 8, "default", TEMPLATE, num_additional_image_tokens=1
)
processor.save_pretrained(folder / "model")

draw, records = random.Random(0), []
for number, color in enumerate(["red", "green", "blue", "white"] * 16):
    Image.new("RGB", (draw.randint(10, 60), draw.randint(10, 60)), color).save(folder / f"{number}.png")
    records.append({"query": "<image>What color is this?", "response": color, "images": [f"{number}.png"]})

chats = tokenmill.build(records, folder / "model", folder / "data", kind="chat", media_dir=folder)
data = tokenmill.Sequences(chats, layout="padded", padding="longest")
collate = MediaCollator(data, processor)

transformers.set_seed(0)
size = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
model = transformers.LlavaNextForConditionalGeneration(
    transformers.LlavaNextConfig(
        vision_config=transformers.CLIPVisionConfig(image_size=16, patch_size=8, **size),
        text_config=transformers.LlamaConfig(vocab_size=len(tokenizer), **size),
        image_token_index=processor.image_token_id,
        image_grid_pinpoints=CANVASES,
    )
)
arguments = transformers.TrainingArguments(
    folder / "run",
    max_steps=120,
    learning_rate=5e-3,
    remove_unused_columns=False,  # The collator needs the column "media", which the model does not take.
    use_cpu=True,
    report_to=[],
)
transformers.Trainer(model, arguments, train_dataset=data, data_collator=collate).train()

batch = collate(list(data))
with torch.no_grad():
    print(f"loss with the pictures: {model(**batch).loss:.3f}")
    batch["pixel_values"].zero_()
    print(f"loss with grey in their place: {model(**batch).loss:.3f}")
