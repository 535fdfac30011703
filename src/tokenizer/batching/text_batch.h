#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/batching/padding.h"
#include "tokenizer/batching/truncation.h"
#include "tokenizer/engine.h"

namespace tokenmill {

struct BatchTexts {
  /// A text or a pair. Each text is a range of `parts`.
  struct Sample {
    Span first;
    std::optional<Span> second;
  };

  /// Whole texts or, if `are_words`, their words. All valid UTF-8.
  std::vector<std::string_view> parts;
  std::vector<Sample> samples;
  bool are_words = false;
};

struct TextLayout {
  bool add_special_tokens = true;
  EncodeOptions encoding;
  Truncation truncation;
  TextPadding padding;
  TokenId pad_id = 0;
};

/// Texts laid out as a model's input: cut, framed by special tokens and padded, as transformers does it.
class TextBatch {
 public:
  /// In the last two, -1 marks tokens that come from no text.
  enum class Field { input_ids, token_type_ids, attention_mask, special_tokens_mask, sequence_ids, word_ids };

  /// For each sample, the tokens of its two texts.
  using Trace = std::vector<std::array<std::vector<TracedToken>, 2>>;

  /// The texts must outlive the batch. `poll` is as in EncodeBatchOptions.
  /// Throws std::invalid_argument, naming the sample, if one cannot be cut as asked.
  TextBatch(Tokenizer tokenizer, BatchTexts texts, const TextLayout& layout,
            const std::function<void()>& poll);

  std::size_t size() const { return truncations_.size(); }
  /// Overflow gives a sample several rows.
  const std::vector<std::size_t>& sample_of_rows() const { return sample_of_rows_; }
  const std::vector<std::size_t>& lengths() const { return lengths_; }
  std::size_t text_count(std::size_t row) const { return sample_of(row).second ? 2 : 1; }

  /// Encodes the texts again, the slow way that knows where each token came from.
  Trace trace(const std::function<void()>& poll) const;

  /// Only word_ids needs the trace.
  IntegerRows field(Field field, const Trace* trace) const;
  /// Two values for each token: its first character and the one behind its last.
  IntegerRows offsets(const Trace& trace) const;
  std::vector<std::string> tokens(std::size_t row, const Trace& trace) const;

 private:
  struct Run;

  const BatchTexts::Sample& sample_of(std::size_t row) const { return texts_.samples[sample_of_rows_[row]]; }
  std::span<const PostProcessor::Item> template_of(const BatchTexts::Sample& sample) const;
  std::span<const TokenId> ids_of(Span parts) const;
  void add_rows(const BatchTexts::Sample& sample);
  void for_each_run(std::size_t row, const Trace* trace, FunctionRef<void(const Run&)> visit) const;
  IntegerRows collect(std::size_t values_per_token, const Trace* trace,
                      FunctionRef<void(const Run&, std::int64_t*)> write) const;

  Tokenizer tokenizer_;
  BatchTexts texts_;
  TextLayout layout_;
  TokenRows part_ids_;
  // By row.
  std::vector<Truncated> truncations_;
  std::vector<std::size_t> sample_of_rows_;
  std::vector<std::size_t> pad_counts_;
  std::vector<std::size_t> lengths_;
};

}  // namespace tokenmill
