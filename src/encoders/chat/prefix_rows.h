#pragma once

#include <optional>
#include <span>

#include "encoders/chat/length_limit.h"

namespace tokenmill::chat {

/// Encodes ever longer starts of one conversation, each of which trains some of its last answers. Under a
/// length limit that takes linear time in all: it passes over starts that cannot fit, and leaves out what a
/// cut from the left would.
class PrefixRows {
 public:
  using Encode = FunctionRef<Row(const RowRequest&)>;

  /// `weights` has one for each message.
  PrefixRows(const Conversation& conversation, std::span<const float> weights, const LengthLimit& limit,
             Encode encode);

  /// The row that ends with the last of these answers, which ascend. Nothing if they surely lie beyond the
  /// limit.
  std::optional<Row> row_for(std::span<const std::size_t> answers);

 private:
  /// With the system messages, and all messages from `first` on.
  Row encode_from(std::size_t first, std::span<const std::size_t> answers) const;
  Row encode_window(std::span<const std::size_t> answers);
  bool ends_round(std::size_t answer) const;

  const Conversation& conversation_;
  std::span<const float> weights_;
  const LengthLimit& limit_;
  Encode encode_;
  std::size_t system_count_;

  /// The answers before this position lie beyond the limit, but for those that end a round.
  std::size_t hopeless_end_ = 0;
  bool is_all_hopeless_ = false;

  /// For a cut from the left: the first message that is rendered, the tokens which that saves, and those at
  /// the row's start that a whole one would not have there.
  std::size_t first_;
  std::size_t saved_tokens_ = 0;
  std::size_t false_tokens_ = 0;
};

}  // namespace tokenmill::chat
