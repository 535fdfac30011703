#include "records/filled_fields.h"

#include <algorithm>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"

namespace tokenmill {
namespace {

/// What is asked of the reader, and where each wanted field may then be found.
struct Filling {
  struct Place {
    std::size_t field;
    /// Positions among the fields that are asked for.
    std::vector<std::size_t> fallbacks;
    Value constant;
  };

  Filling(const Input& input, const ReadOptions& options) : wanted(options.fields), asked(options) {
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      Place place{i, {}, input.partition.find(wanted[i])};
      for (const std::string& name : wanted[i].fallbacks)
        place.fallbacks.push_back(ask({name, false, wanted[i].is_loose}));
      if (place.fallbacks.empty() && place.constant.kind == ValueKind::missing) continue;
      asked.fields[i].required = false;
      if (wanted[i].required && !place.fallbacks.empty()) others = ask({std::string(kOtherFields), false});
      places.push_back(std::move(place));
    }
  }

  std::size_t ask(const Field& field) {
    const auto found = std::ranges::find(asked.fields, field.name, &Field::name);
    const auto position = static_cast<std::size_t>(found - asked.fields.begin());
    if (found == asked.fields.end()) asked.fields.push_back(field);
    return position;
  }

  const std::vector<Field>& wanted;
  ReadOptions asked;
  std::vector<Place> places;
  /// The position of kOtherFields, for the message if a record has none of the names.
  std::size_t others = 0;
};

class FillingSink final : public RecordSink {
 public:
  FillingSink(const Filling& filling, RecordSink& sink) : filling_(filling), sink_(sink) {}

  void accept(const Record& record) override {
    values_.assign(record.values.begin(), record.values.end());
    for (const Filling::Place& place : filling_.places) {
      Value& value = values_[place.field];
      for (const std::size_t fallback : place.fallbacks) {
        // A table that has all of the names has null under those that a row lacks.
        if (value.kind > ValueKind::null || values_[fallback].kind <= value.kind) continue;
        value = values_[fallback];
        // A chat would take it for a second list of messages.
        if (filling_.asked.fields[fallback].is_loose) values_[fallback] = {};
      }
      if (value.kind == ValueKind::missing) value = place.constant;
      if (value.kind == ValueKind::missing && filling_.wanted[place.field].required) refuse(place.field);
    }
    sink_.accept({record.line, std::span(values_).first(filling_.wanted.size())});
  }
  void reject(std::uint64_t line, const BadRecord& fault) override { sink_.reject(line, fault); }
  void count(std::string_view name, std::uint64_t count) override { sink_.count(name, count); }

 private:
  [[noreturn]] void refuse(std::size_t position) const {
    const Field& field = filling_.wanted[position];
    std::vector<std::string> present;
    for (std::string_view names = values_[filling_.others].text; !names.empty();)
      names.remove_prefix(present.emplace_back(names.substr(0, names.find('\0'))).size() + 1);
    throw BadRecord("missing_field",
                    "no field " + quote(field.name) + ", nor " + quote_list(field.fallbacks) +
                        (present.empty() ? "" : "; this record has " + quote_list(present)),
                    std::string("Name its field ") + field.named);
  }

  const Filling& filling_;
  RecordSink& sink_;
  std::vector<Value> values_;
};

class FillingParser final : public RecordParser {
 public:
  FillingParser(std::shared_ptr<const Filling> filling, std::shared_ptr<const RecordParser> parser)
      : filling_(std::move(filling)), parser_(std::move(parser)) {}

  void parse(Chunk& chunk, RecordSink& sink) const override {
    FillingSink filled(*filling_, sink);
    parser_->parse(chunk, filled);
  }

 private:
  std::shared_ptr<const Filling> filling_;
  std::shared_ptr<const RecordParser> parser_;
};

class FillingReader final : public RecordReader {
 public:
  FillingReader(std::shared_ptr<const Filling> filling, std::unique_ptr<RecordReader> reader)
      : filling_(std::move(filling)), reader_(std::move(reader)) {}

  void read(Chunk& chunk) override {
    chunk.parser = nullptr;
    reader_->read(chunk);
    if (chunk.parser) chunk.parser = std::make_shared<FillingParser>(filling_, chunk.parser);
  }
  Range bytes_ahead() const override { return reader_->bytes_ahead(); }
  void read_ahead(std::uint64_t offset, Chunk& chunk) const override { reader_->read_ahead(offset, chunk); }
  std::uint64_t count_lines_before() override { return reader_->count_lines_before(); }

 private:
  std::shared_ptr<const Filling> filling_;
  std::unique_ptr<RecordReader> reader_;
};

}  // namespace

std::vector<Field> with_fallbacks(std::vector<Field> fields, const std::string& name,
                                  std::span<const std::string> fallbacks) {
  const auto field = std::ranges::find(fields, name, &Field::name);
  if (field != fields.end()) field->is_named_by_user = true;
  if (fallbacks.empty()) return fields;
  require(field != fields.end(), "several fields are named, but the first is not read");
  require(fields.size() + fallbacks.size() < kMaxFields, "too many fields are named");
  field->fallbacks.assign(fallbacks.begin(), fallbacks.end());
  return fields;
}

std::unique_ptr<RecordReader> with_filled_fields(
    const Input& input, const ReadOptions& options,
    FunctionRef<std::unique_ptr<RecordReader>(const ReadOptions&)> open) {
  const auto is_filled = [&](const Field& field) {
    return !field.fallbacks.empty() || input.partition.find(field).kind != ValueKind::missing;
  };
  if (std::ranges::none_of(options.fields, is_filled)) return open(options);
  const auto filling = std::make_shared<const Filling>(input, options);
  return std::make_unique<FillingReader>(filling, open(filling->asked));
}

}  // namespace tokenmill
