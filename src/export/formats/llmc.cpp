// llm.c and modded-nanogpt: shards with a header of 256 int32, and then the ids.

#include <fmt/format.h>

#include <array>

#include "base/utf8.h"
#include "export/format.h"
#include "export/formats/flat_files.h"
#include "tokenmill/error.h"

namespace tokenmill::exporting {
namespace {

void write_llmc_shard(Job& job, const Shard& shard, Dtype dtype) {
  using Header = std::array<std::int32_t, 256>;
  // The first is GPT-2's, with ids of 16 bits, and the second Llama 3's, with 32.
  Header header = dtype == Dtype::uint16 ? Header{20240520, 1} : Header{20240801, 7};
  OutputFile file(job.folder.place(fmt::format("{}_{:06}.bin", short_name(job, shard.split), shard.number)));
  file.skip(sizeof(header));
  write_ids(job, shard, dtype, file);
  if (file.size() > INT32_MAX)
    throw Error("a shard has more than 2 GiB, and llm.c cannot seek in it", "Split the longest rows.");
  header[2] = static_cast<std::int32_t>((file.size() - sizeof(header)) / size_of(dtype));
  file.write_at(bytes_of<std::int32_t>(header), 0);
}

/// A glob for the split's files alone, even beside a split "train_2" or in a folder "run[1]".
std::string pattern_of(const Job& job, const Split& split) {
  std::string pattern;
  for (const char c : utf8::replace_invalid(job.folder.output().string()))
    pattern += std::string_view("[*?").find(c) == std::string_view::npos ? std::string(1, c)
                                                                         : fmt::format("[{}]", c);
  return fmt::format("{}/{}_??????.bin", pattern, short_name(job, split));
}

std::string modded_nanogpt_lines(const Job& job) {
  std::string lines = "# modded-nanogpt, in its Hyperparameters\n";
  lines += fmt::format("train_files: str = {}\n", Json(pattern_of(job, job.train())).dump());
  if (job.validation() != nullptr)
    lines += fmt::format("val_files: str = {}\n", Json(pattern_of(job, *job.validation())).dump());
  return lines;
}

std::string write_llmc(Job& job) {
  const Dtype dtype = narrowest_dtype(job.dataset());
  for (const Split& split : job.splits) {
    job.for_each_shard(split, size_of(dtype), [&](const Shard& shard) {
      write_llmc_shard(job, shard, dtype);
      return Json();
    });
  }
  const auto files_of = [&](const Split& split) { return shell_quoted(pattern_of(job, split)); };
  const bool is_gpt2 = dtype == Dtype::uint16;
  std::string command = is_gpt2 ? "./train_gpt2cu -i " : "python train_llama3.py --input_bin ";
  command += files_of(job.train());
  if (job.validation() != nullptr)
    command += (is_gpt2 ? " -j " : " --input_val_bin ") + files_of(*job.validation());
  const std::uint64_t ids = metadata_of(job.dataset()).id_limit.value_or(kGpt2Vocabulary);
  if (is_gpt2 && ids > kGpt2Vocabulary)
    job.notes.emplace_back("llm.c's GPT-2 has 50,257 ids; give its model this tokenizer's larger vocabulary");
  return "# llm.c\n" + command + "\n" + (is_gpt2 && ids == kGpt2Vocabulary ? modded_nanogpt_lines(job) : "");
}

}  // namespace

Format llmc_format() { return {"llmc", Format::ids, 200'000'000, 1024 * kMiB, nullptr, write_llmc}; }

}  // namespace tokenmill::exporting
