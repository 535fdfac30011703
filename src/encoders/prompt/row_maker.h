#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "encoders/prompt/example.h"
#include "encoders/row_options.h"
#include "store/manifest.h"
#include "store/row_batch.h"
#include "tokenizer/engine.h"

namespace tokenmill {

/// Makes an example's ids and masks. Many threads use it at once.
struct RowMaker {
  /// The first holds ids.
  std::vector<Column> columns;
  AddedIds added;
  /// Adds one row to each of those columns. Throws BadRecord.
  std::function<void(Example& example, std::span<ColumnBatch> columns)> add_row;
};

struct RowSetting {
  Tokenizer tokenizer;
  Dtype dtype;
  const RowOptions& options;
  /// With the task's defaults filled in.
  const PromptOptions& prompt;
  /// The templates register their fields.
  Variables& variables;
};

// These throw std::invalid_argument, and are defined in the files named for them.
/// A template with slots, with and without its key. The tokenizer must have the task tokens.
RowMaker slot_rows(const RowSetting& setting);
/// A text or a pair, with the model's special tokens.
RowMaker plain_rows(const RowSetting& setting);
/// A prompt and its answer, with labels.
RowMaker target_rows(const RowSetting& setting);

/// A byte for each token of the column `ids`.
inline Column mask_column(std::string name, std::string_view ids = kInputIds) {
  return {std::move(name), ColumnLayout::ragged, Dtype::uint8, {}, std::string(ids)};
}

inline bool has_token_types(const Tokenizer& tokenizer) {
  const Json& names = tokenizer.engine().source().config["model_input_names"];
  return names.is_array() && std::ranges::count(names.as_array(), Json("token_type_ids")) != 0;
}

}  // namespace tokenmill
