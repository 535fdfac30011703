#include "export/formats/flat_files.h"

#include "base/utf8.h"

namespace tokenmill::exporting {

void write_ids(Job& job, const Shard& shard, Dtype dtype, OutputFile& file) {
  job.stream(
      shard, 1,
      [&](Chunk& chunk) { append_ids(shard.split, chunk.samples.row_spans, dtype, chunk.buffers[0]); },
      [&](const Chunk& chunk) { file.append(chunk.buffers[0].view()); });
}

std::vector<std::uint64_t> document_starts(const Split& split, const Chunk& chunk) {
  std::vector<std::uint64_t> starts;
  starts.reserve(chunk.samples.row_spans.size());
  std::uint64_t position = chunk.first_token;
  for (const RowSpan& span : chunk.samples.row_spans) {
    if (position != 0 && span.size != 0 && split.opens_document(span.row)) starts.push_back(position);
    position += span.size;
  }
  return starts;
}

std::string short_name(const Job& job, const Split& split) {
  return &split == job.validation() ? "val" : split.name();
}

std::string shell_quoted(std::string_view text) {
  std::string word = "'";
  for (const char c : utf8::replace_invalid(text)) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

}  // namespace tokenmill::exporting
