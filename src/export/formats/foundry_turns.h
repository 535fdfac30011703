#pragma once
// llm-foundry takes no labels for each token. It joins "turns", each of a prompt ("input_ids") and a trained
// response ("labels"), and appends its tokenizer's EOS to a last response that ends otherwise.

#include <cstdint>

#include "export/cells.h"
#include "export/split.h"

namespace tokenmill::exporting {

class FoundryTurns {
 public:
  /// The split's first row says which id ends a last response.
  FoundryTurns(const Split& split, std::size_t labels);

  std::int32_t end_id() const noexcept { return end_id_; }

  /// Appends a row as a JSON list. Throws Error unless its last trained token is end_id().
  void append(const Split& split, const RowSpan& row, Bytes& out) const;

 private:
  std::size_t labels_;
  std::int32_t end_id_;
};

}  // namespace tokenmill::exporting
