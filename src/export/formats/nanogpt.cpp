// nanoGPT: train.bin and val.bin, of uint16 with no header.

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "export/format.h"
#include "export/formats/flat_files.h"
#include "simd/integers.h"
#include "tokenmill/error.h"

namespace tokenmill::exporting {
namespace {

std::string write_nanogpt(Job& job) {
  const std::optional<std::uint64_t> id_limit = metadata_of(job.dataset()).id_limit;
  if (id_limit && narrowest_dtype(job.dataset()) != Dtype::uint16) {
    throw Error("nanoGPT reads ids of 16 bits, and this tokenizer has " + count_of(*id_limit, "id"),
                "Build with a smaller vocabulary, or choose another format, such as llmc.");
  }
  std::uint16_t highest = 0;
  for (const Split& split : job.splits) {
    job.for_each_shard(split, 2, [&](const Shard& shard) {
      OutputFile file(job.folder.place(short_name(job, split) + ".bin"));
      const auto encode = [&](Chunk& chunk) {
        append_ids(split, chunk.samples.row_spans, Dtype::uint16, chunk.buffers[0]);
      };
      job.stream(shard, 1, encode, [&](const Chunk& chunk) {
        const Bytes& ids = chunk.buffers[0];
        file.append(ids.view());
        if (id_limit) return;
        const std::span numbers(reinterpret_cast<const std::uint16_t*>(ids.data()), ids.size() / 2);
        highest = std::max(highest, simd::integers().max_uint16(numbers));
      });
      return Json();
    });
  }
  // Without this pickle nanoGPT assumes GPT-2's vocabulary, and only then can its sample.py decode.
  const std::uint64_t vocabulary = id_limit.value_or(std::max<std::uint64_t>(highest + 1, kGpt2Vocabulary));
  if (vocabulary != kGpt2Vocabulary)
    job.folder.write("meta.pkl", fmt::format("(dVvocab_size\nI{}\ns.", vocabulary));
  if (job.validation() == nullptr)
    job.notes.emplace_back("nanoGPT also needs a val.bin: build with a ‹--validation-share›");
  return fmt::format("# nanoGPT\npython train.py --dataset={}\n", shell_quoted(job.folder.output().string()));
}

}  // namespace

Format nanogpt_format() { return {"nanogpt", Format::ids, kAnySize, 0, nullptr, write_nanogpt}; }

}  // namespace tokenmill::exporting
