#include "store/part_writer.h"

#include "base/utf8.h"

namespace tokenmill {

PartWriter::PartWriter(const std::filesystem::path& folder, std::span<const Column> columns)
    : origins_(folder / kOriginFile), sources_(folder / kSourcesFile), dropped_(folder / kDroppedFile) {
  for (const Column& column : columns) columns_.emplace_back(folder, column);
}

void PartWriter::append(const RowBatch& batch, std::span<const std::uint64_t> origins,
                        PendingWrites& pending) {
  for (std::size_t i = 0; i < batch.size(); ++i) columns_[i].append(batch[i], pending);
  origins_.append(bytes_of(origins), pending);
}

void PartWriter::add_source(const Source& source) {
  line_.clear();
  append_source_line(source, line_);
  sources_.append(line_);
}

void PartWriter::add_dropped(const Origin& origin, std::string_view reason, std::string_view cause) {
  line_ = "{\"file\": ";
  append_json_string(line_, utf8::replace_invalid(origin.file));
  line_.append(", \"line\": ").append(std::to_string(origin.line)).append(", \"reason\": ");
  append_json_string(line_, reason);
  if (!cause.empty()) append_json_string(line_.append(", \"cause\": "), cause);
  dropped_.append(line_.append("}\n"));
}

Part PartWriter::finish() {
  Part part;
  part.rows = origins_.size() / sizeof(std::uint64_t);
  for (AppendFile* file : {&origins_, &sources_, &dropped_}) {
    part.files[file->file().path().filename()] = file->finish();
  }
  for (ColumnWriter& column : columns_) column.finish(part.files);
  return part;
}

void PartWriter::sync() const {
  for (const ColumnWriter& column : columns_) column.sync();
  for (const AppendFile* file : {&origins_, &sources_, &dropped_}) file->file().sync();
}

}  // namespace tokenmill
