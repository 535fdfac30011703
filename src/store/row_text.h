#pragma once

#include <cstdint>
#include <optional>

#include "base/buffer.h"
#include "store/dataset_reader.h"
#include "store/manifest.h"
#include "store/residue_text.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

/// Turns rows back into the documents that they were made from. Threads may share one.
class RowDecoder {
 public:
  /// Without a tokenizer, the dataset's own is loaded. Proteins are spelled as residues in any case.
  RowDecoder(Dataset dataset, const std::optional<Tokenizer>& tokenizer, bool as_residues = false);

  /// Appends the row's text, less the ids that the build added. Where the dataset does not say which those
  /// are, they are taken to be the tokenizer's own and its EOS, if the row has them. `ids` is scratch space.
  void append_text(std::uint64_t row, Buffer<TokenId>& ids, Buffer<char>& text) const;
  /// The same for the row's ids from `begin` up to `end`. It reads little more than those.
  void append_part(std::uint64_t row, std::uint64_t begin, std::uint64_t end, Buffer<TokenId>& ids,
                   Buffer<char>& text) const;

  const Dataset& dataset() const noexcept { return dataset_; }
  const DatasetReader& reader() const noexcept { return reader_; }

 private:
  /// Sets `ids` to those of tokens. Returns false if the cell has a number that is no id.
  bool take_ids(const Cell& cell, Buffer<TokenId>& ids) const;

  Dataset dataset_;
  DatasetReader reader_{dataset_};
  Tokenizer tokenizer_;
  AddedIds added_;
  std::optional<TokenId> guessed_eod_;
  std::optional<ResidueSpeller> residues_;
  std::optional<std::size_t> case_column_;
};

/// Appends a cell as a JSON value.
void append_cell_json(const Column& column, const Cell& cell, std::string& out);

}  // namespace tokenmill
