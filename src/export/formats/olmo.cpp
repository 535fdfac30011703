// OLMo-core: .npy files that have no header, a byte of mask for each token, and the documents' bounds.

#include <fmt/format.h>
#include <isa-l/igzip_lib.h>

#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <map>
#include <memory>

#include "export/format.h"
#include "export/formats/flat_files.h"
#include "tokenmill/error.h"

namespace tokenmill::exporting {
namespace {

/// A gzip file may have any number of these in a row.
void append_gzip_member(std::span<char> text, Bytes& out) {
  if (text.empty()) return;
  const std::size_t room = 2 * text.size() + 1024;
  char* const packed = out.prepare(room);
  const auto stream = std::make_unique_for_overwrite<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->gzip_flag = IGZIP_GZIP;
  stream->end_of_stream = 1;
  stream->next_in = reinterpret_cast<std::uint8_t*>(text.data());
  stream->avail_in = static_cast<std::uint32_t>(text.size());
  stream->next_out = reinterpret_cast<std::uint8_t*>(packed);
  stream->avail_out = static_cast<std::uint32_t>(room);
  if (isal_deflate_stateless(stream.get()) != COMP_OK) throw Error("cannot compress the documents' bounds");
  out.commit(packed + stream->total_out);
}

/// Lines of "start,end". The last one stays open, since a later chunk may have its end.
void append_bounds(const Split& split, const Chunk& chunk, Bytes& out) {
  constexpr std::size_t kMaxDigits = 20;
  const std::vector<std::uint64_t> starts = document_starts(split, chunk);
  thread_local Bytes text;
  text.clear();
  if (chunk.first_token == 0 && chunk.samples.tokens() != 0) text.append(std::string_view("0,"));
  char* end = text.prepare(starts.size() * 2 * (kMaxDigits + 1));
  for (const std::uint64_t start : starts) {
    std::array<char, kMaxDigits> digits{};
    const auto size = std::to_chars(digits.begin(), digits.end(), start).ptr - digits.begin();
    for (const char after : {'\n', ','}) {
      std::memcpy(end, digits.data(), kMaxDigits);
      end += size;
      *end++ = after;
    }
  }
  append_gzip_member({text.data(), end}, out);
}

void write_olmo_shard(Job& job, const Shard& shard, Dtype dtype) {
  const auto place = [&](std::string_view stem, std::string_view ending) {
    return job.folder.place(fmt::format("{}/{}-{:05}{}", shard.split.name(), stem, shard.number, ending));
  };
  OutputFile ids(place("tokens", ".npy"));
  OutputFile bounds(place("tokens", ".csv.gz"));
  std::optional<OutputFile> mask;
  if (job.columns.labels) mask.emplace(place("mask", ".npy"));
  const auto encode = [&](Chunk& chunk) {
    append_ids(shard.split, chunk.samples.row_spans, dtype, chunk.buffers[0]);
    append_bounds(shard.split, chunk, chunk.buffers[2]);
    if (!mask) return;
    for (const RowSpan& span : chunk.samples.row_spans) {
      Bytes& out = chunk.buffers[1];
      append_mask(shard.split, span, job.columns.labels, out);
      // In a pack, a row's first token would be predicted from the row before.
      if (span.size != 0) out[out.size() - span.size] = 0;
    }
  };
  job.stream(shard, 3, encode, [&](const Chunk& chunk) {
    ids.append(chunk.buffers[0].view());
    if (mask) mask->append(chunk.buffers[1].view());
    bounds.append(chunk.buffers[2].view());
  });
  std::string last_end = fmt::format("{}\n", ids.size() / size_of(dtype));
  Bytes member;
  append_gzip_member(last_end, member);
  bounds.append(member.view());
}

std::string olmo_configuration(const Job& job, const Split& split, std::size_t shards, Dtype dtype) {
  const auto paths = [&](std::string_view stem) {
    return fmt::format(R"([{} + f"/{}-{{i:05}}.npy" for i in range({})])", job.quoted(split.name()), stem,
                       shards);
  };
  std::string arguments =
      fmt::format("    tokenizer=tokenizer,\n    paths={},\n    dtype=NumpyDatasetDType.{},\n",
                  paths("tokens"), dtype == Dtype::uint16 ? "uint16" : "uint32");
  const std::string_view name = &split == &job.train() ? "dataset" : "eval_dataset";
  if (is_plain_text(split.dataset()))
    return fmt::format("{} = NumpyFSLDatasetConfig(\n{}    sequence_length=2048,\n)\n", name, arguments);
  if (job.columns.labels) arguments += fmt::format("    label_mask_paths={},\n", paths("mask"));
  // Its packing needs a power of two, and cuts longer rows.
  return fmt::format(
      "{} = NumpyPackedFSLDatasetConfig(\n{}    sequence_length={},\n"
      "    use_array_if_local=False,  # or a row would end at its first EOS\n)\n",
      name, arguments, std::bit_ceil(job.longest()));
}

std::string write_olmo(Job& job) {
  const Dtype dtype = narrowest_dtype(job.dataset());
  std::map<const Split*, std::size_t> shards;
  const auto write = [&](const Shard& shard) {
    write_olmo_shard(job, shard, dtype);
    return Json();
  };
  for (const Split& split : job.splits)
    shards[&split] = job.for_each_shard(split, size_of(dtype), write).size();
  std::string lines = "# OLMo-core\n";
  for (const Split* split : {&job.train(), job.validation()}) {
    if (split != nullptr) lines += olmo_configuration(job, *split, shards[split], dtype);
  }
  return lines;
}

}  // namespace

// It counts a file's tokens in 32 bits.
Format olmo_format() { return {"olmo", Format::labels, 2048 * kMiB, 4096 * kMiB, nullptr, write_olmo}; }

}  // namespace tokenmill::exporting
