"""Random views, which a `datasets.Dataset` can follow."""

import numpy as np


def plain(value):
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list | np.ndarray) else value


def some_view(dataset, draw, reference=None):
    for _ in range(draw.randint(1, 4)):
        size, seed = len(dataset), draw.randrange(99)
        rows = draw.choices(range(size), k=size)
        step = draw.choice(
            [
                lambda data, seed=seed: data.shuffle(seed=seed),
                lambda data, rows=rows: data.select(rows),
                lambda data, size=size: data.select(range(size // 4, size - 1)),
                lambda data, size=size: data.select(range(size - 1, 0, -2)),
                lambda data, seed=seed: data.filter(lambda row: row["n"] % 7 != seed % 7),
                lambda data: data.filter(lambda _, i: i % 5 != 0, with_indices=True, input_columns="url"),
                lambda data: data.filter(
                    lambda batch: [n > 9 for n in batch["n"]], batched=True, batch_size=7
                ),
            ]
        )
        dataset, reference = step(dataset), reference and step(reference)
    return dataset, reference
