// Mosaic's MDS, for llm-foundry: shards of samples with one column, "tokens" or, for fine-tuning, "turns".

#include <fmt/format.h>

#include <cstring>

#include "base/require.h"
#include "export/format.h"
#include "export/formats/foundry_turns.h"
#include "export/formats/offset_file.h"

namespace tokenmill::exporting {
namespace {

Sampling mds_sampling(const Job& job, const Dataset& /*dataset*/, Sampling asked) {
  require(asked.layout != BatchLayout::packed,
          "mds has no bounds for the rows of a pack; llm-foundry packs by itself, with its packing_ratio");
  require(!job.columns.labels || asked.layout == BatchLayout::padded,
          "mds holds rows with labels whole, so their only layout is padded");
  // A shorter last window would stop the training, at whichever step it is drawn.
  asked.drop_last = asked.layout == BatchLayout::windows;
  return asked;
}

/// As MDSWriter spells them.
std::string mds_settings(const Job& job) {
  const std::uint64_t window = job.sampling.drop_last ? job.sampling.length.value_or(0) : 0;
  const std::string encoding = job.columns.labels ? "json"
                               : window != 0      ? fmt::format("ndarray:int32:{}", window)
                                                  : "ndarray:int32";
  return fmt::format(
      R"({{"column_encodings": ["{}"], "column_names": ["{}"], "column_sizes": [{}], )"
      R"("compression": null, "format": "mds", "hashes": [], "size_limit": {}, "version": 2}})",
      encoding, job.columns.labels ? "turns" : "tokens", window != 0 ? std::to_string(4 * window) : "null",
      job.shard_bytes);
}

/// An array of any length starts with a byte for its one axis and the width of that length.
void append_shape(std::uint32_t size, Bytes& out) {
  const unsigned width = size <= UINT8_MAX ? 0 : size <= UINT16_MAX ? 1 : 2;
  out.push_back(static_cast<char>(4 + width));
  out.append({reinterpret_cast<const char*>(&size), std::size_t{1} << width});
}

void write_mds_split(Job& job, const Split& split, const std::optional<FoundryTurns>& turns) {
  const auto encode = [&](std::span<const RowSpan> sample, Bytes& out) {
    if (job.sampling.drop_last) return append_ids(split, sample, Dtype::int32, out);
    const std::size_t start = out.size();
    std::uint32_t size = 0;
    append_number(out, size);
    if (turns) {
      turns->append(split, sample[0], out);
    } else {
      append_shape(sample[0].size, out);
      append_ids(split, sample, Dtype::int32, out);
    }
    size = static_cast<std::uint32_t>(out.size() - start - sizeof(size));
    std::memcpy(&out[start], &size, sizeof(size));
  };
  const std::string settings = mds_settings(job);
  const Json::Array shards = job.for_each_shard(split, turns ? 6 : 4, [&](const Shard& shard) {
    const std::string name = fmt::format("shard.{:05}.mds", shard.number);
    const OffsetFile file = write_offset_file(job, shard, job.folder_of(split) / name, settings, encode);
    Json entry = Json::parse(settings);
    entry.set("raw_data",
              Json::object({{"basename", name}, {"bytes", file.bytes}, {"hashes", Json::object()}}));
    entry.set("samples", shard.size());
    entry.set("zip_data", {});
    return entry;
  });
  job.folder.write(job.folder_of(split) / "index.json",
                   Json::object({{"shards", shards}, {"version", 2}}).dump());
}

std::string foundry_loader(const Job& job, std::string_view key, const Split& split) {
  std::string lines = fmt::format("{}:\n  name: {}\n  dataset:\n    local: {}\n    max_seq_len: {}\n", key,
                                  job.columns.labels ? "finetuning" : "text",
                                  job.quoted(job.folder_of(split)), job.longest());
  if (!job.columns.labels) return lines;
  // By default it trains only the last response.
  return lines + "    decoder_only_format: true\n    target_prompts: none\n    target_responses: all\n";
}

std::string write_mds(Job& job) {
  std::optional<FoundryTurns> turns;
  if (job.columns.labels) turns.emplace(job.train(), *job.columns.labels);
  for (const Split& split : job.splits) write_mds_split(job, split, turns);
  std::string lines = "# llm-foundry\n" + foundry_loader(job, "train_loader", job.train());
  if (job.validation() != nullptr) lines += foundry_loader(job, "eval_loader", *job.validation());
  if (!turns) return lines;
  const auto token = manifest_of(job.dataset()).tokenizer
                         ? job.dataset().tokenizer().id_to_token(static_cast<TokenId>(turns->end_id()))
                         : std::nullopt;
  if (!token)
    return lines + fmt::format("# The tokenizer's eos_token must have the id {}.\n", turns->end_id());
  return lines + fmt::format("tokenizer:\n  kwargs:\n    eos_token: {}\n", Json(*token).dump());
}

}  // namespace

Format mds_format() { return {"mds", Format::labels, 64 * kMiB, 2048 * kMiB, mds_sampling, write_mds}; }

}  // namespace tokenmill::exporting
