#include "report/diff/snapshot_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>

#include "base/file.h"
#include "base/json_number.h"
#include "base/text.h"
#include "base/utf8.h"
#include "records/transcoding.h"
#include "store/manifest.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kMaxSnapshotBytes = 256 << 20;
constexpr const char* kWhatDiffTakes =
    "Name a snapshot, a dataset's folder, or the prefix of a .bin/.idx pair.";

void append_ascii_string(std::string& out, std::string_view text) {
  std::string json;
  append_json_string(json, text);
  for (std::size_t at = 0; at < json.size();) {
    const auto [code, size] = utf8::decode(json.data() + at);
    at += size;
    const auto number = static_cast<std::uint32_t>(code);
    if (number < 0x7F) {
      out += static_cast<char>(number);
    } else if (number < 0x10000) {
      out += fmt::format("\\u{:04x}", number);
    } else {
      out += fmt::format("\\u{:04x}\\u{:04x}", 0xD7C0 + (number >> 10), 0xDC00 + (number & 0x3FF));
    }
  }
}

template <typename T>
void append_number_list(std::string& out, std::span<const T> numbers) {
  out += '[';
  for (std::size_t i = 0; i < numbers.size(); ++i) append_json_number(i == 0 ? out : out += ", ", numbers[i]);
  out += ']';
}

class SnapshotTable {
 public:
  void add(const std::string& name, const Json& given) {
    // A batch stands for its first row.
    const bool is_batch = given.is_array() && given.as_array().size() == 1 && given.as_array()[0].is_array();
    const Json& value = is_batch ? given.as_array()[0] : given;
    const std::string index(name == kInputIds ? "" : kInputIds);
    if (name == kInputIds || name == "labels") {
      add_numbers({name, ColumnLayout::ragged, Dtype::int64, {}, index}, value, std::int64_t{});
    } else if (name == "loss_scale") {
      add_numbers({name, ColumnLayout::ragged, Dtype::float32, {}, index}, value, float{});
    } else if (value.is_string()) {
      add_cell({name, ColumnLayout::text}, value.as_string());
    } else {
      add_cell({name, ColumnLayout::json}, value.dump());
    }
  }

  std::vector<TableColumn> columns;

 private:
  template <typename T>
  void add_numbers(Column column, const Json& list, T /*type*/) {
    std::vector<T> numbers;
    for (const Json& item : list.as_array())
      numbers.push_back(std::is_integral_v<T> ? static_cast<T>(item.as_integer())
                                              : static_cast<T>(item.as_number()));
    // An encoder-decoder model's labels are a sequence of their own.
    if (!columns.empty() && std::ssize(numbers) != columns[0].offsets[1]) column.index.clear();
    add_cell(std::move(column), bytes_of<T>(numbers));
  }

  void add_cell(Column column, std::string_view bytes) {
    // A vector's memory, unlike a short string's, is aligned for any number.
    const std::vector<char>& data = data_.emplace_back(bytes.begin(), bytes.end());
    offsets_.push_back({0, static_cast<std::int64_t>(bytes.size() / size_of(column.dtype))});
    columns.push_back({std::move(column), {data.data(), data.size()}, offsets_.back()});
  }

  std::deque<std::vector<char>> data_;
  std::deque<std::array<std::int64_t, 2>> offsets_;
};

/// Of a file that may be a pipe.
class SnapshotBytes final : public ByteStream {
 public:
  explicit SnapshotBytes(const std::filesystem::path& path) : file_(File::open(path)) {}

  std::size_t read(std::span<char> into) override {
    while (!file_.wait_readable(1000)) {
    }
    return file_.read_some(into);
  }

 private:
  File file_;
};

/// PowerShell's `>` writes UTF-16.
std::string read_snapshot_text(const std::filesystem::path& path) {
  InputStream stream = as_utf8(InputStream(std::make_unique<SnapshotBytes>(path)));
  std::string text;
  std::array<char, 1 << 16> block{};
  while (const std::size_t count = stream.read(block)) {
    text.append(block.data(), count);
    if (text.size() > kMaxSnapshotBytes) {
      throw DataError(path, 0, "it is larger than a snapshot may be, " + format_bytes(kMaxSnapshotBytes),
                      kWhatDiffTakes);
    }
  }
  return text;
}

}  // namespace

std::string snapshot_text(std::span<const TokenId> ids, std::string_view sent,
                          std::span<const std::int32_t> labels, std::span<const float> weights) {
  std::string text = R"({"input_ids": )";
  append_number_list(text, ids);
  append_ascii_string(text += R"(, "sent": )", utf8::replace_invalid(sent));
  if (!labels.empty()) append_number_list(text += R"(, "labels": )", labels);
  if (!weights.empty()) append_number_list(text += R"(, "loss_scale": )", weights);
  return text + "}";
}

std::shared_ptr<const RowSource> read_snapshot(const std::filesystem::path& file) try {
  const Json json = Json::parse(read_snapshot_text(file));
  const auto table = std::make_shared<SnapshotTable>();
  table->add(std::string(kInputIds), json.at(kInputIds));
  for (const auto& [name, value] : json.as_object()) {
    // ms-swift leaves the text empty where it cannot decode the ids.
    const bool is_absent = value.is_null() || (name == kSentColumn && value == Json(""));
    if (name != kInputIds && !is_absent) table->add(name, value);
  }
  return rows_of(file, table->columns, table);
} catch (const JsonError& error) {
  throw DataError(file, 0, std::string("it is no snapshot: ") + error.what(), kWhatDiffTakes);
} catch (const BadRecord& fault) {
  throw DataError(file, 0, std::string("it is no snapshot: ") + fault.what(), kWhatDiffTakes);
}

}  // namespace tokenmill
