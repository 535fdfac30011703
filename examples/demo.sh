#!/bin/sh
# The README's pipeline, from raw pages to a training batch. It writes to data/. `make demo` runs it.
set -e

tokenmill build examples/sample/crawl -t examples/sample/tokenizer -o data/raw
tokenmill filter data/raw -o data/filtered
tokenmill dedup data/filtered -o data/web

python - <<'END'
import tokenmill

loader = tokenmill.Loader("data/web", batch_size=2, length=8)
print(next(iter(loader))["input_ids"])
END
