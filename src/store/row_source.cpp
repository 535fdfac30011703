#include "store/row_source.h"

#include <algorithm>
#include <stdexcept>

#include "base/file.h"
#include "base/hash.h"
#include "base/printable.h"
#include "io/read_scope.h"
#include "store/dataset_reader.h"
#include "store/outputs.h"
#include "store/remote/locations.h"
#include "store/replace.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

class DatasetRows final : public RowSource {
 public:
  explicit DatasetRows(Dataset dataset) : dataset_(std::move(dataset)) {}

  std::string name() const override { return dataset_.path(); }
  std::uint64_t size() const override { return dataset_.size(); }
  const Manifest& manifest() const override { return reader_.manifest(); }
  Cell cell(std::uint64_t row, std::size_t column) const override {
    return reader_.read_any_ids(row, column);
  }
  std::uint64_t length(std::uint64_t row, std::size_t column) const override {
    return reader_.size(row, column);
  }
  const Dataset* dataset() const override { return &dataset_; }

  std::string fingerprint(const std::function<void()>& poll) const override {
    constexpr std::size_t kBytesPerPoll = std::size_t{16} << 20;
    // A manifest lists the checksums of all files.
    if (!reader_.metadata().is_pair()) return hash128(dataset_.manifest() + reader_.metadata().view_id);
    Hasher hasher;
    std::size_t unpolled = 0;
    const auto add = [&](std::uint64_t number, std::string_view bytes) {
      hasher.update(bytes_of<std::uint64_t>({&number, 1}));
      hasher.update(bytes);
      unpolled += sizeof(number) + bytes.size();
      if (unpolled < kBytesPerPoll) return;
      unpolled = 0;
      reader_.release();
      poll();
    };
    add(size(), name_of(columns()[0].dtype));
    for (std::uint64_t row = 0; row < size(); ++row) {
      const ReadScope scope;
      const Cell ids = cell(row, 0);
      add(ids.size, ids.bytes());
    }
    for (std::uint64_t document = 0; document < reader_.documents(); ++document)
      add(reader_.document_start(document), "");
    return hasher.hex();
  }

 private:
  Dataset dataset_;
  DatasetReader reader_{dataset_};
};

class TableRows final : public RowSource {
 public:
  TableRows(std::string name, std::vector<TableColumn> table, std::shared_ptr<const void> owner)
      : name_(std::move(name)), table_(std::move(table)), owner_(std::move(owner)) {
    if (table_.empty() || table_[0].column.layout != ColumnLayout::ragged || table_[0].offsets.empty())
      throw std::invalid_argument(printable(name_) + " does not start with a column of ids");
    for (const auto& [column, data, offsets] : table_) {
      if (!is_column_name(column.name))
        throw std::invalid_argument(quote(column.name) + " cannot be a column's name; rename it");
      if (offsets.size() != table_[0].offsets.size() || offsets[0] != 0 || !std::ranges::is_sorted(offsets) ||
          static_cast<std::size_t>(offsets.back()) != data.size() / size_of(column.dtype)) {
        throw std::invalid_argument("the offsets of the column " + quote(column.name) +
                                    " do not fit its data");
      }
      manifest_.columns.push_back(column);
    }
    complete_roles(manifest_);
  }

  std::string name() const override { return name_; }
  std::uint64_t size() const override { return table_[0].offsets.size() - 1; }
  const Manifest& manifest() const override { return manifest_; }
  Cell cell(std::uint64_t row, std::size_t position) const override {
    const auto& [column, data, offsets] = table_[position];
    return {data.data() + static_cast<std::size_t>(offsets[row]) * size_of(column.dtype),
            static_cast<std::size_t>(offsets[row + 1] - offsets[row]), column.dtype};
  }
  const Dataset* dataset() const override { return nullptr; }

  std::string fingerprint(const std::function<void()>& /*poll*/) const override {
    Hasher hasher;
    hasher.update(manifest_.dump() + std::to_string(size()));
    for (const TableColumn& column : table_) {
      hasher.update(bytes_of(column.offsets));
      hasher.update(column.data);
    }
    return hasher.hex();
  }

 private:
  std::string name_;
  std::vector<TableColumn> table_;
  Manifest manifest_;
  std::shared_ptr<const void> owner_;
};

}  // namespace

std::shared_ptr<const RowSource> rows_of(Dataset dataset) {
  return std::make_shared<DatasetRows>(std::move(dataset));
}

std::shared_ptr<const RowSource> rows_of(std::string name, std::vector<TableColumn> columns,
                                         std::shared_ptr<const void> owner) {
  return std::make_shared<TableRows>(std::move(name), std::move(columns), std::move(owner));
}

std::vector<std::string> split_names_at(const std::string& location) {
  if (is_url(location)) return splits_in(location);
  if (const std::optional<File> folder = open_published(location)) return splits_in(folder->path());
  std::vector<std::string> names;
  if (!fs::is_directory(location) || find_pair(location)) return names;
  for (const fs::path& entry : fs::directory_iterator(location)) {
    if (!entry.filename().native().starts_with('.') && is_dataset_folder(entry))
      names.push_back(entry.filename());
  }
  std::ranges::sort(names);
  return names;
}

bool are_shards(const std::string& location, const std::vector<std::string>& names) {
  if (names.empty() || is_dataset_at(location)) return false;
  const std::optional<Manifest> first = manifest_at(location_in(location, names[0]));
  return first && first->build.contains("shard");
}

void refuse_shards(const std::string& location, const std::vector<std::string>& names) {
  if (!are_shards(location, names)) return;
  throw DatasetError(printable(shown_location(location)) + " holds shards that have not been merged",
                     "Join them first, with `tokenmill merge --in-place`, or name one of them.");
}

std::vector<NamedRows> open_splits(const fs::path& path) {
  const std::vector<std::string> names = split_names_at(path);
  refuse_shards(path, names);
  std::vector<NamedRows> splits;
  splits.reserve(names.size());
  for (const std::string& name : names)
    splits.push_back({name, rows_of(Dataset::open(location_in(path.native(), name)))});
  if (splits.empty()) splits.push_back({"", rows_of(Dataset::open(path))});
  return splits;
}

}  // namespace tokenmill
