"""Filters one file of JSON Lines with a peer, on one thread. Imports and loading a model are not timed."""

from pathlib import Path

import orjson

from task import TASK, cpu_timed, save

OUTPUT = Path(TASK["output"])
(FILE,) = map(Path, TASK["files"])


def with_datatrove() -> list[int]:
    from datatrove.pipeline import filters
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import JsonlWriter
    from datatrove.utils.text import split_into_words

    split_into_words("This loads spaCy.")
    documents = JsonlReader(str(FILE.parent), glob_pattern=FILE.name, add_file_path=False).run()
    # FineWeb's order and settings.
    for step in [
        filters.GopherRepetitionFilter(),
        filters.GopherQualityFilter(),
        filters.C4QualityFilter(filter_no_terminal_punct=False),
        filters.FineWebQualityFilter(),
        JsonlWriter(str(OUTPUT / "kept"), compression=None),
    ]:
        documents = step.run(documents)
    with cpu_timed():
        return [int(document.id.rpartition("/")[2]) for document in documents]


def with_fasttext() -> list[int]:
    import fasttext

    wanted = dict(TASK["arguments"])
    model, kept = fasttext.load_model(wanted["classifier"]), []
    with cpu_timed(), FILE.open("rb") as lines, (OUTPUT / "kept.jsonl").open("wb") as out:
        for number, line in enumerate(lines):
            (label,), (score,) = model.predict(orjson.loads(line)["text"].replace("\n", " "))
            if label == "__label__" + wanted["label"] and score >= wanted["min_score"]:
                kept.append(number)
                out.write(line)
    return kept


save([{"datatrove": with_datatrove, "fasttext": with_fasttext}[TASK["side"]]()])
