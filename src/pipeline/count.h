#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "records/input.h"
#include "store/record_counts.h"
#include "tokenmill/build_options.h"

namespace tokenmill {

/// What a build with one tokenizer would store.
struct TokenCount {
  struct Figures {
    RecordCounts records;
    /// How many rows have each length.
    std::map<std::uint64_t, std::uint64_t> lengths;
  };

  std::string tokenizer;
  Figures total;
  /// If the inputs come in splits.
  std::vector<std::pair<std::string, Figures>> splits;
};

/// Whether count_tokens() heeds the option of that name. The others are about a build's output.
bool is_counting_option(std::string_view name);

/// Reads and parses the inputs once, encodes each record with every tokenizer, and writes nothing.
/// Throws what a build would.
std::vector<TokenCount> count_tokens(const InputList& inputs, std::span<const Tokenizer> tokenizers,
                                     BuildOptions options, const TableOpener& open_table);

}  // namespace tokenmill
