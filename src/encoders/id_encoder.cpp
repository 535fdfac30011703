#include "encoders/id_encoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/printable.h"
#include "base/require.h"
#include "base/scratch.h"
#include "base/text.h"
#include "encoders/id_dtype.h"
#include "encoders/kept_fields.h"
#include "encoders/text_encoder.h"
#include "store/label_column.h"

namespace tokenmill {
namespace {

/// A field with a number for each token. One that is not kept may hold only the number that says nothing.
struct TokenField {
  std::string_view name;
  ColumnRole role;
  std::optional<std::int32_t> neutral;
  std::string_view fault;
};

constexpr std::array<TokenField, 5> kTokenFields{{
    {kLabels, ColumnRole::labels, std::nullopt, "the record has labels, which would be lost"},
    {kAttentionMask, ColumnRole::attention_mask, 1, "the row is padded, and its pads would pass for tokens"},
    {"token_type_ids", ColumnRole::other, 0, "the record has token types, which would be lost"},
    {"completion_mask", ColumnRole::other, 1, "only labels say what is trained, and not a completion_mask"},
    {"assistant_masks", ColumnRole::other, 1, "only labels say what is trained, and not assistant_masks"},
}};

/// A table's cell is text.
bool is_list(const Value& value) {
  return value.kind == ValueKind::list || (value.kind == ValueKind::text && value.text.starts_with('['));
}

/// Reads a JSON list of numbers below `limit`, which may also have `allowed`.
void read_numbers(std::string_view name, const Value& value, std::uint64_t limit, std::int32_t allowed,
                  Buffer<std::int32_t>& numbers) {
  const auto refuse = [&] {
    const BadRecord fault = wrong_type(name, value, "a list of whole numbers");
    throw BadRecord(fault.reason(), fault.what());
  };
  const std::string_view list = trim(value.text);
  if (!is_list(value) || list.size() < 2 || list.back() != ']') refuse();
  // The closing bracket ends every loop.
  const char* at = list.data() + 1;
  const auto skip_blanks = [&] {
    while (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r') ++at;
  };
  numbers.clear();
  for (skip_blanks(); at != &list.back(); skip_blanks()) {
    if (!numbers.empty() && *at++ != ',') refuse();
    skip_blanks();
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(at, &list.back(), number);
    if (error != std::errc()) refuse();
    if (static_cast<std::uint64_t>(number) >= limit && number != allowed) {
      throw BadRecord("id_out_of_range",
                      fmt::format("the field {} has {} at position {}, outside 0 to {}", quote(name), number,
                                  numbers.size(), limit - 1),
                      "Check that the tokenizer is the one that made the ids");
    }
    numbers.push_back(static_cast<std::int32_t>(number));
    at = end;
  }
}

std::string ids_field_of(const BuildOptions& options) {
  return options.field.empty() ? std::string(kInputIds) : options.field;
}

class IdEncoder final : public Encoder {
 public:
  /// Takes the fields that it stores itself out of `keep`.
  IdEncoder(const Tokenizer& tokenizer, const BuildOptions& options, std::vector<std::string>& keep)
      : id_limit_(tokenizer.id_limit()), keep_empty_(options.keep_empty) {
    const RowOptions rows(options);
    schema_.fields = {{.name = ids_field_of(options), .takes_bare_list = true},
                      {std::string(kOtherFields), false}};
    schema_.columns = {{std::string(kInputIds), ColumnLayout::ragged, choose_id_dtype(tokenizer, rows)}};
    schema_.options = Json::object({{"field", ids_field_of(options)}, {"seq2seq", options.prompt.seq2seq}});
    for (const TokenField& field : kTokenFields) add_field(field, options.prompt.seq2seq, keep);
    if (schema_.columns.size() > 1 || is_kept("label", keep) || is_kept(kLabels, keep))
      schema_.traits = kRenderedExamples;

    require(!options.max_length && !options.split_special_tokens,
            "ids are stored as they are, so ‹--max-length› and ‹--split-special-tokens› do not apply");
    if (options.eod.empty()) return;
    require(schema_.columns.size() == 1, "‹--eod› does not go with ids that have labels or masks");
    schema_.added.suffix = {choose_added_ids(tokenizer, rows).suffix.back()};
  }

  const Schema& schema() const override { return schema_; }

  std::string_view encode(const Record& record, const EncoderOutput& output) const override {
    Scratch<std::int32_t> numbers;
    read_numbers(schema_.fields[0].name, record.values[0], id_limit_, 0, *numbers);
    const std::size_t size = numbers->size();
    if (size == 0 && !keep_empty_) return "empty";
    output.columns[0].append_ids({reinterpret_cast<const TokenId*>(numbers->data()), size});
    output.columns[0].append_ids(schema_.added.suffix);
    output.columns[0].end_row();
    for (std::size_t i = 0; i < read_.size(); ++i)
      take(read_[i], record.values[2 + i], size, *numbers, output);
    for (std::string_view names = record.values[1].text; !names.empty();) {
      const std::string_view name = names.substr(0, names.find('\0'));
      output.record_counts.count_unread(name);
      names.remove_prefix(std::min(name.size() + 1, names.size()));
    }
    return kKept;
  }

 private:
  struct ReadField {
    const TokenField* field;
    std::optional<std::size_t> column;
  };

  void add_field(const TokenField& field, bool is_seq2seq, std::vector<std::string>& keep) {
    const std::string name(field.name);
    const bool is_labels = field.role == ColumnRole::labels;
    const bool is_decoders = is_labels && is_seq2seq;
    const bool is_stored = std::erase(keep, name) != 0 || is_decoders;
    if (!is_stored && is_kept(name, keep)) return;
    schema_.fields.push_back({.name = name, .required = is_stored, .named = "as the first record does"});
    read_.push_back({&field, is_stored ? std::optional(schema_.columns.size()) : std::nullopt});
    if (!is_stored) return;
    schema_.columns.push_back({name,
                               ColumnLayout::ragged,
                               is_labels ? Dtype::int32 : Dtype::uint8,
                               {},
                               std::string(is_decoders ? "" : kInputIds)});
    schema_.roles.push_back(is_decoders ? ColumnRole::decoder_labels : field.role);
  }

  void take(const ReadField& read, const Value& value, std::size_t ids, Buffer<std::int32_t>& numbers,
            const EncoderOutput& output) const {
    const auto& [name, role, neutral, fault] = *read.field;
    if (!read.column && value.kind <= ValueKind::null) return;
    const bool is_labels = role == ColumnRole::labels;
    if (read.column || neutral)
      read_numbers(name, value, is_labels ? id_limit_ : 256, is_labels ? kIgnoreIndex : 0, numbers);
    if (!read.column) {
      if (neutral && std::ranges::count(numbers, *neutral) == std::ssize(numbers)) return;
      // With the mask stored, the pads would still be trained.
      if (role == ColumnRole::attention_mask)
        throw BadRecord("unstored_field", std::string(fault),
                        "Tokenize without padding, or give the rows labels");
      throw BadRecord(
          "unstored_field", std::string(fault),
          fmt::format("Store the field with ‹--keep {}{}›", name, is_list(value) ? "" : ":int64"));
    }
    if (numbers.size() != ids && !schema_.columns[*read.column].index.empty()) {
      throw BadRecord("wrong_length",
                      fmt::format("the field {} has {} for {}", quote(name),
                                  count_of(numbers.size(), "number"), count_of(ids, "id")),
                      is_labels ? "For an encoder-decoder's labels, pass ‹--seq2seq›" : "");
    }
    ColumnBatch& column = output.columns[*read.column];
    is_labels ? column.append_bytes(bytes_of(numbers.span()))
              : column.append_ids({reinterpret_cast<const TokenId*>(numbers.data()), numbers.size()});
    column.end_row();
  }

  std::uint64_t id_limit_;
  bool keep_empty_;
  /// The fields from the third on.
  std::vector<ReadField> read_;
  Schema schema_;
};

}  // namespace

std::unique_ptr<Encoder> make_id_encoder(const Tokenizer& tokenizer, const BuildOptions& options) {
  // Of the other kinds' options, this one applies.
  BuildOptions others = options;
  others.prompt.seq2seq = false;
  check_options_fit_kind(others);
  std::vector<std::string> keep = options.keep;
  auto encoder = std::make_unique<IdEncoder>(tokenizer, options, keep);
  return keep_fields(std::move(encoder), keep);
}

IdDetector::IdDetector(BuildOptions& options) : options_(options) {
  if (options.kind == "text" && options.field == kInputIds) options.kind = kIdsKind;
  if (!is_sure() && (options.kind != "text" || !options.field.empty())) return;
  fields_ = {{.name = ids_field_of(options), .required = false, .takes_bare_list = true}};
  for (const char* name : {"text", "labels", "label", "attention_mask", "token_type_ids"})
    fields_.push_back({name, false});
}

void IdDetector::apply(std::span<const Value> values) const {
  const auto value_of = [&](std::string_view name) {
    return values[std::ranges::find(fields_, name, &Field::name) - fields_.begin()];
  };
  const std::string_view items = is_list(values[0]) ? trim(values[0].text.substr(1)) : "";
  const bool holds_ids =
      !items.empty() && std::string_view("-0123456789]").find(items[0]) != items.npos &&
      (values[0].kind == ValueKind::list || items.find_first_not_of("0123456789, ]") == items.npos);
  if (!is_sure() && !holds_ids) return;
  require(is_sure() || value_of("text").kind == ValueKind::missing,
          "the first record has both \"text\" and \"input_ids\"; pass ‹--field text› to encode the text, or "
          "‹--as ids› to store the ids with their labels");
  options_.kind = kIdsKind;

  const auto keep = [&](const std::string& name, const char* type) {
    if (!is_kept(name, options_.keep)) options_.keep.push_back(name + type);
  };
  bool has_labels = false;
  for (const char* name : {"labels", "label"}) {
    const Value value = value_of(name);
    const bool is_per_token = is_list(value) && name == kLabels;
    if (!is_per_token && value.kind != ValueKind::number) continue;
    keep(name, is_per_token ? "" : value.text.find('.') == value.text.npos ? ":int64" : ":float32");
    has_labels = true;
  }
  // Without labels the ids are trained, pads too, so a mask would not make padded rows right.
  for (const char* name : {"attention_mask", "token_type_ids"}) {
    if (has_labels && is_list(value_of(name))) keep(name, "");
  }
}

}  // namespace tokenmill
