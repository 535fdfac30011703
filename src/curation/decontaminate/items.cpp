#include "curation/decontaminate/items.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/hash.h"
#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "base/utf8.h"
#include "curation/corpus.h"
#include "options/values.h"
#include "pipeline/first_record.h"
#include "records/formats.h"
#include "records/transcoding.h"
#include "tokenmill/error.h"

namespace tokenmill::curation {
namespace {

/// What sets a chat up is shared with other chats, and is no part of the test.
bool is_setting(std::string_view name) {
  constexpr std::string_view kNames[] = {"system", "system_prompt", "developer", "tools", "functions"};
  return std::ranges::count(kNames, ascii_lower(name)) != 0;
}

void add_strings(const Json& value, std::uint32_t field, Item& item) {
  if (value.is_string()) item.texts.push_back({field, value.as_string()});
  if (value.is_array()) {
    for (const Json& each : value.as_array()) {
      add_strings(each, field, item);
      if (each.is_string()) item.texts.back().is_choice = value.as_array().size() > 1;
    }
  } else if (value.is_object()) {
    for (const char* speaker : {"role", "from"}) {
      if (value[speaker].is_string() && is_setting(value[speaker].as_string())) return;
    }
    for (const auto& [name, each] : value.as_object()) {
      if (!is_setting(name)) add_strings(each, field, item);
    }
  }
}

class ItemReader {
 public:
  ItemReader(const ItemInputs& given, const std::function<void()>& poll) : given_(given), poll_(poll) {}

  Items read() && {
    const std::vector<Input>& inputs = given_.inputs.inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const std::size_t before = items_.all.size();
      items_.files.push_back(utf8::replace_invalid(inputs[i].name));
      if (inputs[i].kind == Input::Kind::dataset) items_.datasets.push_back(rows_of(inputs[i].dataset()));
      if (inputs[i].kind == Input::Kind::dataset && given_.fields.empty()) {
        read_rows(items_.datasets.back());
      } else {
        read_records(inputs[i],
                     given_.fields.empty() ? names_in(given_.previews.inputs.at(i)) : given_.fields);
      }
      if (items_.all.size() == before) throw DataError(inputs[i].name, 0, "it has no records");
    }
    for (const std::string& field : given_.fields) {
      require(seen_fields_.contains(field),
              "‹--field›: no item has a field " + quote(field) +
                  (other_names_.empty() ? "" : "; they have " + list_of(other_names_)));
    }
    take_fingerprint();
    return std::move(items_);
  }

 private:
  static std::string list_of(const std::set<std::string>& names) {
    return quote_list(std::vector(names.begin(), names.end()));
  }

  static void add_names(const Value& others, std::set<std::string>& names) {
    for (std::string& name : split_at(others.text, '\0')) {
      if (!name.empty()) names.insert(std::move(name));
    }
  }

  ReadOptions options_for(const Input& input, const std::vector<std::string>& names) const {
    const BuildOptions& reading = given_.reading;
    ReadOptions options{};
    for (const std::string& name : names) options.fields.push_back({.name = name, .required = false});
    options.fields.push_back({.name = std::string(kOtherFields), .required = false});
    options.format = format_named(reading.input_format);
    // As one item, a text file would hide all its lines that are shorter than an n-gram.
    if (options.format == InputFormat::automatic && reading.separator.empty() &&
        format_by_name(input.name) == InputFormat::text)
      options.format = InputFormat::lines;
    options.separator = reading.separator;
    options.replace_invalid = reading.replace_invalid;
    options.input_tokenizer = reading.input_tokenizer;
    options.open_table = given_.open_table;
    options.encoding = reading.encoding;
    options.header_line = reading.csv_header_line;
    options.skip_initial_space = reading.skip_initial_space;
    return options;
  }

  /// Plain text goes into the first field, whatever its name.
  std::vector<std::string> names_in(const Input& input) const {
    std::vector<std::string> names{"text"};
    if (input.kind == Input::Kind::pipe) return names;
    std::set<std::string> others;
    take_records(input, options_for(input, names), poll_, [&](const Record& record) {
      add_names(record.values.back(), others);
      if (others.size() + 2 > kMaxFields)
        throw BadRecord("too_large", fmt::format("the records have more than {} fields", kMaxFields - 2),
                        "Name those to look for with ‹--field›");
    });
    std::erase_if(others, is_setting);
    names.insert(names.end(), others.begin(), others.end());
    return names;
  }

  std::uint32_t number_of(const std::string& field) {
    std::vector<std::string>& fields = items_.fields;
    if (std::ranges::count(fields, field) == 0) fields.push_back(field);
    return static_cast<std::uint32_t>(std::ranges::find(fields, field) - fields.begin());
  }

  Item& add_item(std::uint64_t line) {
    return items_.all.emplace_back(Item{static_cast<std::uint32_t>(items_.files.size() - 1), line, {}});
  }

  void read_records(const Input& input, const std::vector<std::string>& names) {
    require(names.size() < kMaxFields, fmt::format("‹--field› takes at most {} names", kMaxFields - 1));
    take_records(input, options_for(input, names), poll_, [&](const Record& record) {
      std::set<std::string> others;
      add_names(record.values.back(), others);
      if (given_.fields.empty() && input.kind == Input::Kind::pipe && !others.empty())
        throw BadRecord("missing_field",
                        "a stream can be read only once, and this record has " + list_of(others),
                        "Name the fields to look for with ‹--field›");
      Item& item = add_item(record.line);
      bool has_any = false;
      for (std::size_t i = 0; i < names.size(); ++i) {
        const auto& [kind, text] = record.values[i];
        if (kind == ValueKind::missing) continue;
        has_any = true;
        seen_fields_.insert(names[i]);
        if (kind == ValueKind::text) item.texts.push_back({number_of(names[i]), std::string(text)});
        if (kind == ValueKind::list || kind == ValueKind::object) add_nested(text, names[i], item);
      }
      if (!has_any && !given_.fields.empty()) {
        throw BadRecord("missing_field",
                        "no field " + quote_list(names) + "; this record has " + list_of(others),
                        "Add one of those with ‹--field›, or leave that out to look for all");
      }
      // Files such as WikiText's have a record for each blank line.
      if (item.texts.size() == 1 && trim(item.texts[0].text).empty()) items_.all.pop_back();
      if (other_names_.size() < kMaxFields) other_names_.merge(others);
    });
  }

  void add_nested(std::string_view json, const std::string& field, Item& item) try {
    add_strings(Json::parse(json), number_of(field), item);
  } catch (const JsonError& error) {
    throw BadRecord("malformed", "the field " + quote(field) + " is no JSON: " + error.what());
  }

  /// A reader of records would give a chat with its template's text.
  void read_rows(const std::shared_ptr<const RowSource>& rows) {
    const Corpus corpus("", {Member::of(rows)});
    RowText read;
    for (std::uint64_t row = 0; row < corpus.rows(); ++row, poll_()) {
      corpus.read(row, read);
      Item& item = add_item(row + 1);
      const std::string_view text = read.text.view().substr(read.preamble);
      item.texts.push_back({number_of("text"), std::string(text)});
      if (corpus.is_plain_text()) continue;
      // Each turn has its own lines, and may be shorter than an n-gram.
      for (std::string& line : split_at(text, '\n'))
        item.texts.push_back({number_of("text"), std::move(line)});
    }
  }

  void take_fingerprint() {
    Hasher hasher;
    for (const Item& item : items_.all) {
      hasher.update(fmt::format("{}:{}\n", items_.files[item.file], item.line));
      for (const auto& [field, text, is_choice] : item.texts) {
        hasher.update(fmt::format("{}:{}:{}\n", items_.fields[field], text.size(), is_choice));
        hasher.update(text);
      }
    }
    items_.fingerprint = hasher.hex();
  }

  const ItemInputs& given_;
  const std::function<void()>& poll_;
  Items items_;
  std::set<std::string> seen_fields_;
  std::set<std::string> other_names_;
};

}  // namespace

Items read_items(const ItemInputs& given, const std::function<void()>& poll) {
  const std::vector<Input>& inputs = given.inputs.inputs;
  require(!inputs.empty(), "‹--against› names no evaluation set");
  check_encoding(given.reading.encoding);
  std::set<std::string> splits;
  for (const Input& input : inputs) {
    if (!input.split.empty()) splits.insert(input.split);
  }
  // People train on a benchmark's training split on purpose.
  require(splits.size() < 2 || !splits.contains("train"),
          "‹--against› has the splits " + quote_list(std::vector(splits.begin(), splits.end())) +
              "; name the files of those that are held out");
  return ItemReader(given, poll).read();
}

}  // namespace tokenmill::curation
