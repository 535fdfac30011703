#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "encoders/prompt/prompt_format.h"
#include "encoders/prompt/task_tokens.h"
#include "tokenizer/text/text.h"

namespace tokenmill {

/// A template, cut at its slots. A tokenizer never joins text across a special token, so the stretches
/// between them are encoded apart: those without a field once for all rows.
class SlotTemplate {
 public:
  /// The ids of the stretches that have fields, for one row.
  class Encoded {
   public:
    explicit Encoded(Buffer<TokenId>& storage) : ids_(storage) {}

   private:
    friend SlotTemplate;
    Buffer<TokenId>& ids_;
    std::vector<std::pair<std::string_view, Span>> by_format_;
  };

  SlotTemplate(std::string_view format, Tokenizer tokenizer, Variables& variables);

  /// The ids of a row whose fields are all empty.
  const std::vector<TokenId>& bare_ids() const { return bare_ids_; }

  /// Appends the row's ids. Stretches that another template has left in `shared` are not encoded again.
  /// Throws BadRecord if the row's text would make a slot.
  void encode(Example& example, Encoded& shared, Buffer<TokenId>& ids) const;

  /// For each field in turn, the range of its tokens among those that encode() gives.
  std::vector<Span> locate_fields(Example& example, Encoded& shared) const;

 private:
  struct Stretch {
    /// Ids that are the same in all rows, up to here.
    std::vector<TokenId> before;
    /// Behind a slot it starts with one, since some tokenizers treat the start of a text differently.
    std::string source;
    PromptFormat format;
    std::size_t skipped;
    /// 1 if it also ends with a slot, which takes the whitespace before it.
    std::size_t skipped_at_end;
    /// The special tokens that the template itself spells here.
    std::size_t special_count;
  };

  std::span<const TokenId> ids_of(const Stretch& stretch, Example& example, Encoded& shared) const;

  Tokenizer tokenizer_;
  SlotIds slots_;
  std::vector<Stretch> stretches_;
  std::vector<TokenId> tail_;
  std::vector<TokenId> bare_ids_;
};

}  // namespace tokenmill
