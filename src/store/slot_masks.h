#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "tokenmill/dataset.h"

namespace tokenmill {

/// Whether the column marks the slots of a prompt. Its bytes are served as booleans, since `ids[mask]` means
/// something else for integers. It goes by the name, so that it holds for paired tables and older datasets.
inline bool is_slot_mask(const Column& column) {
  constexpr std::array<std::string_view, 5> kNames{"prompt_mask", "predict_mask", "key_prompt_mask",
                                                   "key_predict_mask", "key_trigger_mask"};
  return column.layout == ColumnLayout::ragged && column.dtype == Dtype::uint8 &&
         std::ranges::count(kNames, column.name) != 0;
}

}  // namespace tokenmill
