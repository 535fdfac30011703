#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "base/scratch.h"
#include "base/text.h"
#include "encoders/prompt/labels.h"
#include "encoders/prompt/prompt_format.h"
#include "encoders/prompt/python_text.h"
#include "encoders/prompt/row_maker.h"
#include "encoders/prompt/token_spans.h"
#include "encoders/text_encoder.h"
#include "store/label_column.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// Puts the added ids around a text's, but none that the template has spelled there already.
void add_frame(const AddedIds& added, Buffer<TokenId>& ids) {
  const auto& [prefix, suffix] = added;
  if (ids.size() < suffix.size() || !std::ranges::equal(ids.span().last(suffix.size()), suffix))
    ids.append(suffix);
  if (ids.size() >= prefix.size() && std::ranges::equal(ids.span().first(prefix.size()), prefix)) return;
  ids.append(prefix);
  std::rotate(ids.begin(), ids.end() - prefix.size(), ids.end());
}

/// A translation model's tokenizer frames a target with another language's code than a source.
void mark_target_language(const Tokenizer& tokenizer, AddedIds& frame) {
  const TokenizerEngine& engine = tokenizer.engine();
  const Json& config = engine.source().config;
  if (!config.contains("src_lang") && !config.contains("tgt_lang") && !config.contains("target_lang")) return;
  const auto id_of = [&](const char* key) {
    return config[key].is_string() ? engine.token_to_id(config[key].as_string()).value_or(kNoToken)
                                   : kNoToken;
  };
  const TokenId source = id_of("src_lang");
  const TokenId target = id_of("tgt_lang");
  if (std::ranges::count(engine.prefix_ids(), source) + std::ranges::count(engine.suffix_ids(), source) ==
      0) {
    throw TokenizerError(
        printable(tokenizer.name()) + " marks a target's language, which ‹--seq2seq› does not",
        "Tokenize with transformers, and build from its input_ids and labels.");
  }
  if (target == kNoToken) {
    throw TokenizerError(
        printable(tokenizer.name()) + " marks a target's language, and has no tgt_lang among its tokens",
        "Set src_lang and tgt_lang on the tokenizer, or in its tokenizer_config.json.");
  }
  std::ranges::replace(frame.prefix, source, target);
  std::ranges::replace(frame.suffix, source, target);
}

AddedIds prompt_frame(const RowSetting& setting) {
  if (!setting.prompt.seq2seq) return choose_added_ids(setting.tokenizer, setting.options);
  const TokenizerEngine& engine = setting.tokenizer.engine();
  return {{engine.prefix_ids().begin(), engine.prefix_ids().end()},
          {engine.suffix_ids().begin(), engine.suffix_ids().end()}};
}

class TargetRows {
 public:
  explicit TargetRows(const RowSetting& setting)
      : tokenizer_(setting.tokenizer),
        encoding_{setting.options.split_special_tokens.value_or(tokenizer_.splits_special_tokens())},
        options_(setting.prompt),
        keep_empty_(setting.options.keep_empty),
        max_length_(setting.options.max_length.value_or(UINT64_MAX)),
        prompt_(options_.format, setting.variables),
        target_(options_.target, setting.variables),
        prompt_frame_(prompt_frame(setting)),
        answer_frame_(choose_added_ids(tokenizer_, setting.options)) {
    if (options_.seq2seq) mark_target_language(tokenizer_, answer_frame_);
    for (const auto& [literal, variable] : target_.parts()) {
      if (variable && setting.variables.all()[*variable].name == "label") label_ = variable;
    }
  }

  void operator()(Example& example, std::span<ColumnBatch> columns) const {
    Scratch<char> text;
    const std::size_t prompt_bytes = prompt_.fill(example, *text).size();
    append_answer(example, *text);
    const std::string_view prompt = text->view().substr(0, prompt_bytes);

    // A decoder reads on from the prompt, so the two are encoded as one text.
    Scratch<TokenId> ids;
    Scratch<TokenId> answer;
    example.tally.text_bytes += options_.seq2seq ? prompt.size() : text->size();
    encode(options_.seq2seq ? prompt : text->view(), *ids, example);
    if (options_.seq2seq) encode(text->view().substr(prompt_bytes), *answer, example);
    const std::size_t prompt_size = options_.seq2seq ? ids->size() : tokens_within(prompt, *ids);
    if (answer->empty() && prompt_size == ids->size()) refuse_empty();
    if (options_.seq2seq) add_frame(answer_frame_, *answer);
    if (answer->size() > max_length_) refuse_long(answer->size(), "the answer has");

    const bool has_prefix = starts_with_prefix(*ids);
    const std::vector<TokenSpan> fields = ids->size() + frame_size() > max_length_
                                              ? fields_in(example, prompt, *ids, prompt_size)
                                              : std::vector<TokenSpan>();
    add_frame(prompt_frame_, *ids);
    const std::size_t shift = has_prefix ? 0 : prompt_frame_.prefix.size();
    const std::size_t trained = ids->size() - shift - prompt_size;
    if (ids->size() > max_length_) shorten(*ids, fields, shift, example.tally);

    if (options_.seq2seq) {
      example.tally.trained_tokens += answer->size();
    } else {
      answer->append(ids->span());
      std::fill(answer->begin(), answer->end() - trained, static_cast<TokenId>(kIgnoreIndex));
      example.tally.trained_tokens += trained;
    }
    columns[0].append_ids(ids->span());
    columns[1].append_bytes(bytes_of(answer->span()));
    for (ColumnBatch& column : columns) column.end_row();
  }

 private:
  void encode(std::string_view text, Buffer<TokenId>& ids, Example& example) const {
    example.tally.special_tokens += tokenizer_.engine().encode(text, ids, encoding_);
  }
  std::size_t tokens_within(std::string_view start, const Buffer<TokenId>& ids) const {
    return count_tokens_within(tokenizer_.engine(), encoding_, start, ids.span());
  }
  std::size_t frame_size() const { return prompt_frame_.prefix.size() + prompt_frame_.suffix.size(); }
  bool starts_with_prefix(const Buffer<TokenId>& ids) const {
    return std::ranges::mismatch(prompt_frame_.prefix, ids).in1 == prompt_frame_.prefix.end();
  }

  void append_answer(Example& example, Buffer<char>& text) const {
    bool is_blank = !target_.is_constant();
    for (const auto& [literal, variable] : target_.parts()) {
      text.append(literal);
      if (!variable) continue;
      const std::size_t start = text.size();
      append_field(example, *variable, text);
      is_blank &= trim(text.view().substr(start)).empty();
    }
    if (is_blank) refuse_empty();
  }

  /// Unlike a prompt's fields, it is never cut, and never the word None.
  void append_field(Example& example, std::size_t variable, Buffer<char>& text) const {
    const Value& value = example.source(variable);
    if (!example.has(variable)) throw BadRecord("null", "a field of the answer is null");
    if (variable == label_ && !options_.label_names.empty()) {
      const std::int64_t number = class_of(value, options_.label_names);
      if (number == kUnlabelled) throw BadRecord("bad_label", "the label is -1, so the row has no answer");
      return text.append(options_.label_names[static_cast<std::size_t>(number)]);
    }
    value.kind == ValueKind::text ? text.append(value.text)
                                  : text.append(python_text(value.text, [](std::string&) {}));
  }

  /// The tokens of each of the prompt's fields.
  std::vector<TokenSpan> fields_in(Example& example, std::string_view prompt, const Buffer<TokenId>& ids,
                                   std::size_t prompt_size) const {
    std::vector<TokenSpan> fields;
    std::size_t bytes = 0;
    const auto place_after = [&](std::size_t more, std::size_t least) {
      bytes += more;
      if (bytes == prompt.size()) return prompt_size;
      return std::clamp(tokens_within(prompt.substr(0, bytes), ids), least, prompt_size);
    };
    for (const auto& [literal, variable] : prompt_.parts()) {
      if (!variable) break;
      const std::size_t begin = place_after(literal.size(), fields.empty() ? 0 : fields.back().end);
      fields.push_back({begin, place_after(example.text(*variable).size(), begin)});
    }
    return fields;
  }

  void shorten(Buffer<TokenId>& ids, std::vector<TokenSpan> fields, std::size_t shift, Tally& tally) const {
    const std::size_t excess = ids.size() - max_length_;
    for (TokenSpan& field : fields) field = {field.begin + shift, field.end + shift};
    const bool from_start = tokenizer_.engine().source().config["truncation_side"] == Json("left");
    if (const std::size_t lacking = shorten_longest(ids, fields, excess, from_start); lacking != 0) {
      refuse_long(max_length_ + lacking, options_.seq2seq
                                             ? "with its fields cut, the prompt still has"
                                             : "with the prompt's fields cut, the row still has");
    }
    ++tally.cut_rows;
    tally.cut_tokens += excess;
  }

  void refuse_empty() const {
    if (!keep_empty_)
      throw BadRecord("empty_answer", "the answer is empty", "Pass ‹--keep-empty› to train on it as it is");
  }
  [[noreturn]] void refuse_long(std::size_t size, std::string_view what) const {
    throw BadRecord("too_long",
                    fmt::format("{} {}, above the maximum of {}; an answer is never cut", what,
                                count_of(size, "token"), with_commas(max_length_)),
                    "Raise ‹--max-length›");
  }

  Tokenizer tokenizer_;
  EncodeOptions encoding_;
  PromptOptions options_;
  bool keep_empty_;
  std::uint64_t max_length_;
  PromptFormat prompt_;
  PromptFormat target_;
  std::optional<std::size_t> label_;
  AddedIds prompt_frame_;
  AddedIds answer_frame_;
};

}  // namespace

RowMaker target_rows(const RowSetting& setting) {
  const std::string index(setting.prompt.seq2seq ? "" : kInputIds);
  return {{{std::string(kInputIds), ColumnLayout::ragged, setting.dtype},
           {std::string(kLabels), ColumnLayout::ragged, Dtype::int32, {}, index}},
          prompt_frame(setting),
          TargetRows(setting)};
}

}  // namespace tokenmill
