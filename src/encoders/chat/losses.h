#pragma once

#include <array>
#include <string>
#include <string_view>

#include "encoders/chat/conversation.h"
#include "tokenmill/chat.h"

namespace tokenmill::chat {

/// What a record says and its row could lack.
enum class Loss : std::uint8_t { fields, messages, reasoning, tools };

/// Something that a template has not written.
struct LeftOut {
  static constexpr std::size_t kNoMessage = SIZE_MAX;

  Loss loss;
  std::size_t message;
  /// A literal, such as "the text".
  std::string_view what;
  /// The start of it, which may be empty.
  std::string sample{};
};

/// The losses that the user has accepted. Any other makes a record bad.
class LossPolicy {
 public:
  /// Throws std::invalid_argument.
  explicit LossPolicy(const ChatOptions& options);

  bool accepts(Loss loss) const { return accepted_[static_cast<std::size_t>(loss)]; }
  /// Counts an accepted loss, or throws BadRecord. `remedy` is half a sentence.
  void settle(Loss loss, const std::string& cause, const std::string& remedy, Notes& notes) const;
  void settle(const LeftOut& left_out, Notes& notes) const;

 private:
  std::array<bool, 4> accepted_{};
};

}  // namespace tokenmill::chat
