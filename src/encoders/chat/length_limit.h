#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/function_ref.h"
#include "encoders/chat/chat_format.h"

namespace tokenmill::chat {

/// Why a record gives no row.
inline constexpr std::string_view kTooLong = "too_long";
inline constexpr std::string_view kNothingToTrain = "nothing_to_train";

/// Takes one row, or with pairs the chosen and the rejected one.
using TakeRows = FunctionRef<void(std::span<const Row>)>;

bool has_trained(const Row& row);

/// What becomes of a row above --max-length.
struct LengthLimit {
  std::optional<std::uint64_t> length;
  ChatOptions::TooLong policy;
  bool keeps_all_media;
  /// Earlier ms-swift versions train the first token of a row that was cut from the left.
  bool trains_first_token;

  bool is_exceeded_by(const Row& row) const { return length && row.ids.size() > *length; }
  /// Cuts the row if that is the policy. Returns false if it is too long to keep.
  bool fit(Row& row) const;
  /// Hands over the parts of a row that have something to train. Returns false if there is none.
  bool split(const Row& row, Notes& notes, TakeRows take) const;
};

}  // namespace tokenmill::chat
