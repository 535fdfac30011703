// datatrove and nanotron: .ds files of ids, each with an index of its documents' ends and three lines of
// metadata. The format has a file for loss masks too, but neither of the two reads it.

#include <fmt/format.h>

#include <array>

#include "base/printable.h"
#include "export/format.h"
#include "export/formats/flat_files.h"

namespace tokenmill::exporting {
namespace {

/// As in "1.23 MT".
std::string tokens_for_people(std::uint64_t tokens) {
  constexpr std::array kPrefixes{"", "k", "M", "G", "T", "P", "E"};
  auto scaled = static_cast<double>(tokens);
  std::size_t prefix = 0;
  for (; scaled >= 1000; ++prefix) scaled /= 1000;
  return fmt::format("{:.{}f} {}T", scaled, scaled < 10 ? 2 : scaled < 100 ? 1 : 0, kPrefixes.at(prefix));
}

void write_datatrove_shard(Job& job, const Shard& shard, Dtype dtype, const std::string& tokenizer) {
  const std::string name = fmt::format("{}/{:05}.ds", shard.split.name(), shard.number);
  OutputFile ids(job.folder.place(name));
  OutputFile index(job.folder.place(name + ".index"));
  const auto encode = [&](Chunk& chunk) {
    append_ids(shard.split, chunk.samples.row_spans, dtype, chunk.buffers[0]);
    chunk.buffers[1].append(bytes_of<std::uint64_t>(document_starts(shard.split, chunk)));
  };
  job.stream(shard, 2, encode, [&](const Chunk& chunk) {
    ids.append(chunk.buffers[0].view());
    index.append(chunk.buffers[1].view());
  });
  const std::uint64_t tokens = ids.size() / size_of(dtype);
  index.append(bytes_of<std::uint64_t>({&tokens, 1}));
  job.folder.write(name + ".metadata", fmt::format("{}|{}\n{}\n{}", tokenizer, size_of(dtype), tokens,
                                                   tokens_for_people(tokens)));
}

std::string write_datatrove(Job& job) {
  const Dtype dtype = narrowest_dtype(job.dataset());
  const std::optional<StoredTokenizer>& stored = manifest_of(job.dataset()).tokenizer;
  const std::string tokenizer = stored ? printable(stored->name) : "Unknown Tokenizer";
  for (const Split& split : job.splits) {
    job.for_each_shard(split, size_of(dtype), [&](const Shard& shard) {
      write_datatrove_shard(job, shard, dtype, tokenizer);
      return Json();
    });
  }
  const std::string folder = job.quoted(job.train().name());
  std::string lines = fmt::format(
      "# datatrove\n"
      "dataset = DatatroveFolderDataset({}, seq_len=2048, filename_pattern=\"*.ds\", token_size={})\n",
      folder, size_of(dtype));
  // nanotron loads the tokenizer that the metadata names.
  if (!stored) return lines;
  return lines + fmt::format(
                     "# nanotron\ntokenizer:\n  tokenizer_name_or_path: {}\ndata_stages:\n  - name: train\n"
                     "    start_training_step: 1\n    data:\n      dataset:\n        dataset_folder: {}\n",
                     Json(tokenizer).dump(), folder);
}

}  // namespace

Format datatrove_format() {
  return {"datatrove", Format::ids, 2048 * kMiB, kAnySize, nullptr, write_datatrove};
}

}  // namespace tokenmill::exporting
