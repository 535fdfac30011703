#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/label_column.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

/// A dataset's column of ids, with what is known about their meaning.
struct InspectedColumn {
  /// Without a tokenizer, the dataset's own is loaded if it has one. An empty name means the first column.
  /// Throws std::invalid_argument if there is no such column of ids.
  InspectedColumn(Dataset source, std::optional<Tokenizer> given, std::string_view column_name = {});

  /// Replaces `numbers` with a row's, in a ragged column of integers.
  void read(std::uint64_t row, std::size_t from_column, std::vector<std::int64_t>& numbers) const;

  /// Nothing for an id that the tokenizer lacks, or without a tokenizer.
  std::optional<std::string> bytes_of(std::int64_t id, bool is_first = false) const;
  bool is_special(std::int64_t id) const;
  /// As `13 (".")`, or the number alone.
  std::string describe(std::int64_t id) const;

  Dataset dataset;
  std::optional<Tokenizer> tokenizer;
  std::size_t column = 0;
  /// The column that is kIgnoreIndex where a token is not trained.
  std::optional<std::size_t> labels;
  std::optional<TokenId> bos;
  std::optional<TokenId> end_of_document;
  std::optional<TokenId> unknown;
};

}  // namespace tokenmill
