#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/json.h"
#include "store/row_source.h"
#include "tokenmill/build_options.h"

namespace tokenmill {

/// A row whose text in one column has the phrase.
struct Match {
  /// Empty unless the row is in one of several splits.
  std::string split;
  std::uint64_t row = 0;
  std::string column;
  std::optional<Origin> origin;
  /// Of the first occurrence, in characters.
  std::uint64_t start = 0;
  /// Of the occurrences that do not overlap.
  std::uint64_t count = 0;
  /// The phrase as the row spells it, and some text around that.
  std::string text;
  std::string context;
};

Json to_json(const Match& match);

struct SearchOptions {
  /// In place of the one that the dataset carries.
  std::optional<Tokenizer> tokenizer{};
  std::uint64_t limit = UINT64_MAX;
  /// 0 means every core that the process may use.
  unsigned threads = 0;
  /// Called on the calling thread, and never during a call of `take`. It may throw to stop the search.
  std::function<void(const Progress&)> progress{};
};

/// Hands the matches to `take` in the order of the rows, on one thread at a time, and returns their count.
/// Throws std::invalid_argument for a phrase that is empty or not UTF-8.
std::uint64_t search(std::span<const NamedRows> splits, std::string_view phrase, const SearchOptions& options,
                     const std::function<void(const Match&)>& take);

}  // namespace tokenmill
