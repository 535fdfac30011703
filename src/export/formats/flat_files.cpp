#include "export/formats/flat_files.h"

#include "base/utf8.h"

namespace tokenmill::exporting {

void write_ids(Job& job, const Shard& shard, Dtype dtype, OutputFile& file) {
  job.stream(
      shard, 1, [&](Chunk& chunk) { append_ids(shard.split, chunk.samples.row_spans, dtype, chunk.buffers[0]); },
      [&](const Chunk& chunk) { file.append(chunk.buffers[0].view()); });
}

std::vector<std::uint64_t> DocumentEnds::in(const Chunk& chunk) {
  std::vector<std::uint64_t> ends;
  for (const RowSpan& span : chunk.samples.row_spans) {
    tokens_ += span.size;
    if (tokens_ != last_end_ && (span.row + 1 == shard_.range.end || shard_.split.ends_document(span.row)))
      ends.push_back(last_end_ = tokens_);
  }
  return ends;
}

std::string short_name(const Job& job, const Split& split) {
  return &split == job.validation() ? "val" : split.name();
}

std::string shell_quoted(const Job& job, const std::filesystem::path& inner) {
  const std::filesystem::path path = inner.empty() ? job.folder.output() : job.folder.output() / inner;
  std::string word = "'";
  for (const char c : utf8::replace_invalid(path.string())) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

}  // namespace tokenmill::exporting
