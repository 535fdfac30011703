#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

inline constexpr std::string_view kHeaderColumn = "header";
inline constexpr std::string_view kCaseColumn = "is_upper";

/// What fair-esm calls a sequence that has no label.
std::string numbered_header(std::uint64_t number);

/// Spells ids as a sequence: without spaces, and with X for the unknown id. Threads may share one.
class ResidueSpeller {
 public:
  explicit ResidueSpeller(const TokenizerEngine& engine);

  /// The ids must be the tokenizer's. `is_upper` is empty, or has a byte for each id.
  void append(std::span<const TokenId> ids, std::string_view is_upper, Buffer<char>& text) const;

 private:
  /// By id.
  std::vector<std::string> upper_;
  std::vector<std::string> lower_;
};

}  // namespace tokenmill
