#pragma once
// Where the parts of a text lie among its ids, and how to shorten them.

#include <cstddef>
#include <span>
#include <string_view>

#include "tokenizer/engine.h"

namespace tokenmill {

struct TokenSpan {
  std::size_t begin;
  std::size_t end;

  std::size_t size() const { return end - begin; }
};

/// How many of a text's `ids` lie wholly within `start`, with which that text begins. A token that reaches
/// beyond, as " yes" does after "Answer: ", is not among them.
std::size_t count_tokens_within(const TokenizerEngine& engine, const EncodeOptions& options,
                                std::string_view start, std::span<const TokenId> ids);

/// Takes `excess` ids off the ends, or the starts, of the longest spans, which must be in order. Each keeps
/// at least one. Returns 0, or else how many more would have to go, and then changes nothing.
std::size_t shorten_longest(Buffer<TokenId>& ids, std::span<const TokenSpan> spans, std::size_t excess,
                            bool from_start);

}  // namespace tokenmill
