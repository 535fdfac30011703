#include "encoders/megatron_encoder.h"

#include <fmt/format.h>

#include <charconv>

#include "base/printable.h"
#include "base/text.h"
#include "encoders/long_text.h"
#include "store/dtype.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

class MegatronEncoder final : public Encoder {
 public:
  MegatronEncoder(MegatronTokenizer tokenizer, const std::string& key, bool append_eod,
                  SentenceSplitter split, Json options)
      : megatron_(std::move(tokenizer)),
        append_eod_(append_eod),
        split_(std::move(split)),
        schema_{{{key}},
                {{std::string(kInputIds), ColumnLayout::ragged, dtype_for_ids(megatron_.vocab_size)}},
                {},
                std::move(options)} {
    if (append_eod && !megatron_.eod)
      throw TokenizerError("the tokenizer has no end-of-document token", "Leave out ‹--append-eod›.");
    schema_.options.set("key", key);
    schema_.options.set("eod", append_eod ? Json(*megatron_.eod) : Json());
    schema_.options.set("vocab_size", megatron_.vocab_size);
    if (!megatron_.tokenizer) return;
    // Flags can change a tokenizer beyond what its files say.
    const TokenizerEngine& engine = megatron_.tokenizer->engine();
    Json::Array parts{engine.fingerprint(), engine.stages().pre_tokenizer, megatron_.add_special_tokens,
                      megatron_.split_special_tokens};
    for (const AddedToken& token : engine.stages().added_tokens) parts.emplace_back(token.content);
    schema_.options.set("tokenizer", std::move(parts));
  }

  const Schema& schema() const override { return schema_; }

  std::string_view encode(const Record& record, const EncoderOutput& output) const override {
    const Value& value = record.values[0];
    ColumnBatch& column = output.columns[0];
    // A row stays open until the next has ids, since the end-of-document id joins the last one.
    bool open = false;
    const auto add = [&](std::string_view sentence) {
      bool started = false;
      encode_sentence(sentence, output, [&](std::span<const TokenId> ids) {
        if (ids.empty()) return;
        if (!std::exchange(started, true) && std::exchange(open, true)) column.end_row();
        column.append_ids(ids);
      });
    };
    if (value.kind == ValueKind::text && !split_) {
      add(value.text);
    } else {
      for (const std::string& sentence : sentences_of(value)) add(sentence);
    }
    if (open && append_eod_) column.append_ids({&*megatron_.eod, 1});
    open ? column.end_row() : output.record_counts.count("documents_without_tokens");
    column.end_document();
    return kKept;
  }

 private:
  using Take = FunctionRef<void(std::span<const TokenId>)>;

  std::vector<std::string> sentences_of(const Value& value) const {
    const std::string& key = schema_.fields[0].name;
    if (value.kind == ValueKind::text) return split_(value.text);
    if (value.kind != ValueKind::list || split_) throw wrong_type(key, value, "text");
    try {
      const Json list = Json::parse(value.text);
      std::vector<std::string> sentences;
      for (const Json& sentence : list.as_array()) sentences.push_back(sentence.as_string());
      return sentences;
    } catch (const JsonError& error) {
      throw BadRecord("wrong_type",
                      fmt::format("the field {} is not a list of valid texts: {}", quote(key), error.what()));
    }
  }

  void encode_sentence(std::string_view text, const EncoderOutput& output, Take take) const {
    if (!megatron_.tokenizer) return read_ids(text, take);
    const TokenizerEngine& engine = megatron_.tokenizer->engine();
    if (megatron_.add_special_tokens) take(engine.prefix_ids());
    output.record_counts.count("special_tokens_in_text",
                               encode_text(engine, text, {megatron_.split_special_tokens}, output, take));
    if (megatron_.add_special_tokens) take(engine.suffix_ids());
  }

  void read_ids(std::string_view text, Take take) const {
    for (std::size_t at = 0; at <= text.size(); ++at) {
      const std::string_view word = text.substr(at, text.find(' ', at) - at);
      const std::string_view digits = trim(word);
      TokenId id = 0;
      const auto [end, error] = std::from_chars(digits.begin(), digits.end(), id);
      if (error != std::errc() || end != digits.end() || id >= megatron_.vocab_size) {
        throw BadRecord("wrong_type",
                        fmt::format("{} is not an id below {}", quote(word), megatron_.vocab_size));
      }
      take({&id, 1});
      at += word.size();
    }
  }

  MegatronTokenizer megatron_;
  bool append_eod_;
  SentenceSplitter split_;
  Schema schema_;
};

}  // namespace

std::unique_ptr<Encoder> make_megatron_encoder(const MegatronTokenizer& tokenizer, const std::string& key,
                                               bool append_eod, SentenceSplitter split, Json options) {
  return std::make_unique<MegatronEncoder>(tokenizer, key, append_eod, std::move(split), std::move(options));
}

}  // namespace tokenmill
