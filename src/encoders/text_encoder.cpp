#include "encoders/text_encoder.h"

#include <fmt/format.h>

#include <limits>

#include "base/printable.h"
#include "base/text.h"
#include "encoders/id_dtype.h"
#include "encoders/long_text.h"
#include "tokenizer/engine.h"
#include "tokenmill/error.h"

namespace tokenmill {

AddedIds choose_added_ids(const Tokenizer& tokenizer, const RowOptions& options) {
  const TokenizerEngine& engine = tokenizer.engine();
  AddedIds added{{engine.prefix_ids().begin(), engine.prefix_ids().end()},
                 {engine.suffix_ids().begin(), engine.suffix_ids().end()}};
  if (!options.add_eod && !options.eod.empty())
    throw std::invalid_argument("‹--eod› and ‹--no-eod› exclude each other");
  if (!options.add_eod || (options.eod.empty() && !added.suffix.empty())) return added;

  const std::optional<TokenId> eod =
      options.eod.empty() ? engine.eos_id() : tokenizer.token_to_id(options.eod);
  if (!eod) {
    throw TokenizerError(
        printable(tokenizer.name()) + (options.eod.empty() ? " does not say which token ends a document"
                                                           : " has no token " + quote(options.eod)),
        "Name one of its tokens with ‹--eod TOKEN›, or pass ‹--no-eod›.");
  }
  if (added.suffix.empty() || added.suffix.back() != *eod) added.suffix.push_back(*eod);
  return added;
}

namespace {

class TextEncoder final : public Encoder {
 public:
  TextEncoder(const Tokenizer& tokenizer, const RowOptions& options)
      : tokenizer_(tokenizer),
        encoding_{options.split_special_tokens.value_or(tokenizer.splits_special_tokens())},
        keep_empty_(options.keep_empty) {
    schema_.fields = {{options.field}};
    schema_.columns = {{std::string(kInputIds), ColumnLayout::ragged, choose_id_dtype(tokenizer, options)}};
    schema_.plain_text = {&tokenizer_.engine(), encoding_};
    schema_.added = choose_added_ids(tokenizer, options);
    schema_.options = Json::object({{"split_special_tokens", encoding_.split_special_tokens}});
    if (!options.max_length) return;
    const std::size_t added = schema_.added.prefix.size() + schema_.added.suffix.size();
    if (*options.max_length <= added) {
      throw std::invalid_argument(fmt::format("a maximum length of {} leaves no room for text beside {}",
                                              *options.max_length, count_of(added, "added id")));
    }
    room_ = *options.max_length - added;
  }

  const Schema& schema() const override { return schema_; }

  std::string_view encode(const Record& record, const EncoderOutput& output) const override {
    const Value& value = record.values[0];
    if (value.kind != ValueKind::text) throw wrong_type(schema_.fields[0].name, value, "text");

    ColumnBatch& column = output.columns[0];
    column.append_ids(schema_.added.prefix);
    std::uint64_t count = 0;
    bool repeats_bos = false;
    const std::size_t special =
        encode_text(tokenizer_.engine(), value.text, encoding_, output, [&](std::span<const TokenId> ids) {
          const std::vector<TokenId>& prefix = schema_.added.prefix;
          repeats_bos |= count == 0 && !ids.empty() && !prefix.empty() && ids[0] == prefix.back();
          if (count < room_) column.append_ids(ids.first(std::min<std::uint64_t>(ids.size(), room_ - count)));
          count += ids.size();
        });
    if (count == 0 && !keep_empty_) return "empty";
    column.append_ids(schema_.added.suffix);
    column.end_row();

    output.record_counts.text_bytes += value.text.size();
    output.record_counts.count("special_tokens_in_text", special);
    if (repeats_bos) output.record_counts.count("double_bos");
    if (count > room_) {
      output.record_counts.count("cut");
      output.record_counts.count("cut_tokens", count - room_);
    }
    return kKept;
  }

 private:
  Tokenizer tokenizer_;
  EncodeOptions encoding_;
  bool keep_empty_;
  /// For the text's own ids in a row.
  std::uint64_t room_ = std::numeric_limits<std::uint64_t>::max();
  Schema schema_;
};

}  // namespace

std::unique_ptr<Encoder> make_text_encoder(const Tokenizer& tokenizer, const RowOptions& options) {
  return std::make_unique<TextEncoder>(tokenizer, options);
}

}  // namespace tokenmill
