// litdata, for litgpt: chunks of int32, which its TokensLoader cuts into blocks.

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.h"
#include "base/require.h"
#include "export/format.h"
#include "export/formats/offset_file.h"

namespace tokenmill::exporting {
namespace {

/// The reader drops what does not fill a block at the end of each chunk, which whole windows avoid.
Sampling litdata_sampling(const Job& job, const Dataset& /*dataset*/, Sampling asked) {
  if (!is_sampling_given(job.options)) return {};
  require(job.options.layout == BatchLayout::automatic || job.options.layout == BatchLayout::windows,
          "litdata's reader cuts across rows, so the only layout is windows");
  return {BatchLayout::windows, asked.length ? asked.length : LoaderOptions().length, true};
}

void write_litdata_split(Job& job, const Split& split) {
  std::uint64_t most_tokens = 0;
  Json::Array chunks = job.for_each_shard(split, 4, [&](const Shard& shard) {
    const std::string name = fmt::format("chunk-0-{}.bin", shard.number);
    const OffsetFile file = write_offset_file(
        job, shard, job.folder_of(split) / name, "",
        [&](std::span<const RowSpan> sample, Bytes& out) { append_ids(split, sample, Dtype::int32, out); });
    return Json::object({{"chunk_bytes", file.bytes},
                         {"chunk_size", shard.size()},
                         {"dim", file.tokens},
                         {"filename", name},
                         {"hash", file.hash}});
  });
  // Readers name their cache of remote chunks by "updated_at", so it must change whenever those do.
  const std::string version = hash128(Json(chunks).dump());
  for (Json& chunk : chunks) {
    chunk.erase("hash");
    most_tokens = std::max(most_tokens, chunk["dim"].as_count());
  }
  const Json config =
      Json::object({{"chunk_bytes", {}},
                    {"chunk_size", most_tokens},
                    {"compression", {}},
                    {"data_format", Json::array({"no_header_tensor:16"})},
                    {"data_spec", R"([1, {"type": null, "context": null, "children_spec": []}])"},
                    {"encryption", {}},
                    {"item_loader", "TokensLoader"}});
  job.folder.write(job.folder_of(split) / "index.json",
                   Json::object({{"chunks", chunks}, {"config", config}, {"updated_at", version}}).dump());
}

std::string write_litdata(Job& job) {
  for (const Split& split : job.splits) write_litdata_split(job, split);
  if (!job.sampling.length) {
    job.notes.emplace_back(
        "the reader drops what fills no block at the end of each chunk; set ‹--length› to the block size to "
        "fill them");
  }
  const std::string train = job.quoted(job.folder_of(job.train()));
  const std::uint64_t block = job.sampling.length.value_or(2049);
  std::string lines = fmt::format(
      "# litdata\ndataset = StreamingDataset({}, item_loader=TokensLoader(block_size={}))\n"
      "# litgpt\ndata:\n  class_path: litgpt.data.LitData\n  init_args:\n    data_path: {}\n",
      train, block, job.validation() != nullptr ? job.quoted() : train);
  if (job.validation() != nullptr)
    lines += fmt::format("    split_names: [\"{}\", \"{}\"]\n", job.train().name(), job.validation()->name());
  return job.sampling.length ? lines + fmt::format("train:\n  max_seq_length: {}\n", block - 1) : lines;
}

}  // namespace

Format litdata_format() {
  return {"litdata", Format::ids, 64 * kMiB, 2048 * kMiB, litdata_sampling, write_litdata};
}

}  // namespace tokenmill::exporting
