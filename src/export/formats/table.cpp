#include "export/formats/table.h"

#include <algorithm>

#include "base/hash.h"
#include "base/printable.h"
#include "export/arrow_columns.h"
#include "tokenmill/error.h"

namespace tokenmill::exporting {

Table::Table(Job& job) : job_(job) {
  if (!job.options.load_table_writer) {
    throw Error("this tokenmill command cannot write Arrow or Parquet files",
                "Use the one that comes with the Python package.");
  }
  open_file_ = job.options.load_table_writer();
}

void Table::add_field(Json field, Dtype dtype, Append append) {
  if (const std::string& name = field["name"].as_string(); has(name)) {
    throw Error("trainers give the column " + quote(name) + " another meaning than it has here",
                "Leave it out, by naming the others in ‹--columns›.");
  }
  fields_.push_back(std::move(field));
  sources_.push_back({size_of(dtype), std::move(append)});
}

void Table::add(const std::string& name, Dtype dtype, Append append) {
  add_field(arrow_field({name, ColumnLayout::ragged, dtype}), dtype, std::move(append));
}

void Table::repeat_first(const std::string& name) { add(name, Dtype::int32, {}); }

bool Table::has(std::string_view name) const {
  return std::ranges::any_of(fields_, [&](const Json& field) { return field["name"].as_string() == name; });
}

std::vector<std::string> Table::names() const {
  std::vector<std::string> all;
  all.reserve(fields_.size());
  for (const Json& field : fields_) all.push_back(field["name"].as_string());
  return all;
}

std::uint64_t Table::bytes_per_token() const {
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < fields_.size(); ++i)
    bytes += fields_[i]["layout"].as_string() == "ragged" ? sources_[i].width : 0;
  return bytes;
}

void Table::encode(const Split& split, Chunk& chunk) const {
  for (std::size_t column = 0; column < sources_.size(); ++column) {
    const auto& [width, append] = sources_[column];
    if (!append) continue;
    Bytes& values = chunk.buffers[2 * column];
    Bytes& offsets = chunk.buffers[2 * column + 1];
    append_number<std::int32_t>(offsets, 0);
    for (std::size_t i = 0; i < chunk.samples.size(); ++i) {
      append(split, chunk.samples[i], values);
      if (values.size() / width > INT32_MAX)
        throw Error(split.describe(chunk.samples[i].back().row) + " is too long for a table");
      append_number(offsets, static_cast<std::int32_t>(values.size() / width));
    }
  }
}

std::string Table::write(const Shard& shard, const std::filesystem::path& name,
                         std::uint64_t batch_tokens) const {
  const std::filesystem::path path = job_.folder.place(name);
  const std::unique_ptr<TableFile> file = open_file_(path, fields_);
  const File written = File::open(path);
  const auto commit = [&](const Chunk& chunk) {
    std::vector<TableValues> columns;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      const std::size_t column = sources_[i].append ? i : 0;
      columns.push_back({chunk.buffers[2 * column].view(), chunk.buffers[2 * column + 1].view()});
    }
    file->write(chunk.samples.size(), columns);
    written.start_write_back();
  };
  const std::string hash = job_.stream(
      shard, 2 * sources_.size(), [&](Chunk& chunk) { encode(shard.split, chunk); }, commit, batch_tokens);
  file->close();
  return hash128(hash + Json(fields_).dump());
}

}  // namespace tokenmill::exporting
