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
  /// A question, or else a call, in the second half of the window. `answer` if there is none.
  std::size_t later_start(std::size_t answer) const;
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
  struct Window {
    std::size_t first;
    std::size_t saved_tokens = 0;
    std::size_t false_tokens = 0;
  };
  Window window_;
  /// While the window starts within a round, the last one that did not.
  std::optional<Window> before_round_;
};

}  // namespace tokenmill::chat
