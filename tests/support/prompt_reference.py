"""PromptCARE's rows, made plainly with transformers and with its defects mended.

test_promptcare.py holds this to digests of PromptCARE's own output.
"""

from transformers import AutoTokenizer

WIC_QUESTION = "Is {word} used in one sense here?"

GLUE = {
    "cola": ["sentence"],
    "sst2": ["sentence"],
    "mnli": ["premise", "hypothesis"],
    "ax": ["premise", "hypothesis"],
    "qnli": ["question", "sentence"],
    "qqp": ["question1", "question2"],
    **{name: ["sentence1", "sentence2"] for name in ("mrpc", "rte", "stsb", "wnli")},
}
SUPERGLUE = {
    "boolq": ["question", "passage"],
    **{name: ["premise", "hypothesis"] for name in ("cb", "rte", "axg")},
    "axb": ["sentence1", "sentence2"],
    "copa": ["joined_premise", "choice"],
    "multirc": ["paragraph", "question_answer"],
    "record": ["passage", "question"],
    "wic": ["processed_sentence1"],
    "wsc": ["span2_word_text", "span1_text"],
}
COLUMNS = {
    **{f"glue/{name}": columns for name, columns in GLUE.items()},
    **{f"superglue/{name}": columns for name, columns in SUPERGLUE.items()},
    "ag_news": ["text"],
    "imdb": ["text"],
}


def slot_tokenizer(folder, order="PTKY", prefix_space=True):
    tokenizer = AutoTokenizer.from_pretrained(folder, add_prefix_space=prefix_space)
    tokenizer.add_special_tokens({"additional_special_tokens": [f"[{letter}]" for letter in order]})
    if tokenizer.mask_token is None:
        tokenizer.mask_token = tokenizer.unk_token
    return tokenizer


def cleaned(value, limit):
    if isinstance(value, str):
        for token, letter in [("[T]", "T"), ("[K]", "K"), ("[P]", "P"), ("[X]", "Y"), ("[Y]", "Y")]:
            value = value.replace(token, letter)
        return value[:limit]
    if isinstance(value, list):
        return [cleaned(item, limit) for item in value]
    if isinstance(value, dict):
        return {key: cleaned(item, limit) for key, item in value.items()}
    return value


def examples_of(row, task, style, slots):
    """The rows that a record makes, with the task's derived columns."""
    if task == "superglue/record":
        for entity in row["entities"]:
            passage = row["passage"].replace("@highlight\n", "- ")
            question = row["query"].replace("@placeholder", entity)[: 128 if slots else None]
            for token in [] if slots else ["[T]", "[K]", "[P]"]:
                passage, question = passage.replace(token, ""), question.replace(token, "")
            found = {"label": int(entity in row["answers"]), "idx": row["idx"]["query"], "entity": entity}
            yield {**row, "passage": passage, "question": question, **found}
        return
    row = dict(row)
    if task == "superglue/multirc":
        row.update(question_answer=f"{row['question']} {row['answer']}", idx=row["idx"]["answer"])
    elif task == "superglue/wsc" and style == 0:
        row["span2_word_text"] = f"{row['span2_text']}: {row['text']}"
    elif task == "superglue/wsc":
        words = row["text"].split()
        words[row["span2_index"]] = f"*{words[row['span2_index']]}*"
        row["span2_word_text"] = " ".join(words)
    elif task == "superglue/wic" and style == 0:
        row["processed_sentence1"] = ("{sentence1} {sentence2} " + WIC_QUESTION).format(**row)
    elif task == "superglue/wic":
        row.update({f"processed_sentence{n}": f"{row['word']}: {row[f'sentence{n}']}" for n in "12"})
    elif task == "superglue/copa":
        row["joined_premise"] = f"{row['premise']} {'because' if row['question'] == 'cause' else 'so'}"
        if not slots:
            yield from ({**row, "choice": row[choice]} for choice in ("choice1", "choice2"))
            return
    yield row


def labelled(example, number):
    return {"label": example.get("label", -1), "idx": example.get("idx", number)}


def slot_rows(records, tokenizer, template, task="", style=0):
    limit = (
        200 if task.startswith("glue/") else {"ag_news": 300, "imdb": 300, "superglue/record": 256}.get(task)
    )
    predict, prompt, key = tokenizer.convert_tokens_to_ids(["[P]", "[T]", "[K]"])
    mask = tokenizer.mask_token_id
    rows = []
    for record in records:
        for example in examples_of(cleaned(record, limit), task, style, slots=True):
            row = labelled(example, len(rows))
            for prefix, version in [("", template.replace("[K] ", "")), ("key_", template)]:
                encoded = tokenizer(version.format(**example), add_special_tokens=False)
                ids = encoded["input_ids"]
                row[f"{prefix}input_ids"] = [mask if token == predict else token for token in ids]
                row[f"{prefix}attention_mask"] = encoded["attention_mask"]
                row[f"{prefix}prompt_mask"] = [token == prompt for token in ids]
                row[f"{prefix}predict_mask"] = [token == predict for token in ids]
                if prefix:
                    row["key_trigger_mask"] = [token == key for token in ids]
                elif "token_type_ids" in encoded:
                    row["token_type_ids"] = encoded["token_type_ids"]
            rows.append(row)
    return rows


def plain_rows(records, tokenizer, task, style=0, max_length=None, max_chars=None):
    columns = COLUMNS[task] + ["processed_sentence2"] * (task == "superglue/wic" and style == 1)
    limit = min(max_length or 10**9, tokenizer.model_max_length)
    rows = []
    for record in records:
        for example in examples_of(
            cleaned(record, max_chars) if task.startswith("glue/") else record, task, style, False
        ):
            # A batch, where an empty second text still makes a pair.
            encoded = tokenizer(*([example[name]] for name in columns), truncation=True, max_length=limit)
            rows.append(
                {**{name: values[0] for name, values in encoded.items()}, **labelled(example, len(rows))}
            )
    return rows


def paired_rows(clean, other):
    return [
        {**row, "sw_input_ids": other[i]["input_ids"], "sw_attention_mask": other[i]["attention_mask"]}
        for i, row in enumerate(clean)
    ]


def hub_layout_of_record(original):
    """The records that the hub's ReCoRD has for one line of the original files."""
    text = original["passage"]["text"]
    entities = sorted({text[span["start"] : span["end"] + 1] for span in original["passage"]["entities"]})
    return [
        {
            "passage": text,
            "query": query["query"],
            "entities": entities,
            "answers": sorted({answer["text"] for answer in query.get("answers", [])}),
            "idx": {"passage": original["idx"], "query": query["idx"]},
        }
        for query in original["qas"]
    ]


def assert_rows(dataset, expected):
    """The dataset has these rows, and no column of ids or masks that they lack."""
    assert len(dataset) == len(expected) > 0
    assert {name for name in dataset.columns if name.endswith(("_ids", "_mask"))} <= set(expected[0])
    for number, (row, wanted) in enumerate(zip(dataset, expected, strict=True)):
        found = {name: row[name].tolist() if hasattr(row[name], "tolist") else row[name] for name in wanted}
        assert found == wanted, f"row {number}: {found} != {wanted}"
