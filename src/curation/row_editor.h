#pragma once

#include <string_view>

#include "base/buffer.h"
#include "curation/corpus.h"
#include "store/row_batch.h"
#include "tokenizer/engine.h"

namespace tokenmill::curation {

/// Encodes a row's changed text as its build would have. It serves one thread, and is cheap to make.
class RowEditor {
 public:
  /// Throws DatasetError unless the rows are plain documents whose text decodes as it was. `user` is what
  /// wants to change them.
  static void check(const Corpus& corpus, std::string_view user);

  explicit RowEditor(const Corpus& corpus);

  /// The stored bytes for RowSink::edit(). They are valid until the next call.
  std::string_view encode(std::string_view text);

 private:
  const Corpus& corpus_;
  EncodeOptions options_;
  Buffer<TokenId> ids_;
  ColumnBatch stored_;
};

}  // namespace tokenmill::curation
