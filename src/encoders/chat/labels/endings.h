#pragma once

#include <optional>
#include <string>
#include <vector>

#include "encoders/chat/labels/probes.h"
#include "encoders/chat/stop_tokens.h"

namespace tokenmill::chat {

/// How the text that the model writes for an answer ends.
struct Ending {
  enum class Stop : std::uint8_t {
    written,
    /// The conversation ends here without one, so `token` is to be added.
    to_add,
    /// The template has none here, though the model can learn one from other answers.
    none,
    /// The model cannot learn to stop until the user names a token, which may be `token`.
    unknown,
    /// The template has one, `token`, and it is not there.
    missing,
  };

  /// The bytes of the template's text after the answer's last text that belong to the answer.
  std::size_t size = 0;
  Stop stop = Stop::written;
  std::string token{};
};

/// Finds the stops in one record. An answer is closed by what the template writes after it both when it is
/// the last message and when it is not. Probes tell that, unless a stop of the model's makes it evident.
class Endings {
 public:
  Endings(const TracedChat& chat, Probes& probes, const StopTokens& stops)
      : chat_(chat), probes_(probes), stops_(stops) {}

  /// `run` is a position in the chat's runs.
  Ending find(std::size_t run);

  /// What the template adds at the end of every conversation, such as a generation prompt or an EOS.
  std::string_view trailer(std::size_t answer) { return plain_closing(answer).trailer; }

 private:
  /// What follows an answer that is only text.
  struct Closing {
    /// The template's stops within the conversation and at its end. Either may be empty.
    std::string inside;
    std::string at_end;
    /// What it writes before the next question, up to and with its first marker.
    std::string up_to_marker;
    std::string trailer;
  };

  const Closing& plain_closing(std::size_t answer);
  Ending after_text(std::size_t answer, std::string_view rest, bool is_last);
  Ending after_inner_call(const TracedChat::Run& run, std::string_view rest, bool is_next_placed);
  Ending after_last_call(const TracedChat::Run& run, std::string_view rest);
  Ending without_own_stop(std::size_t size, std::string_view next, bool is_last) const;

  /// The end of the first stop that starts before `limit`, or 0. `closing` adds the template's own to the
  /// model's.
  std::size_t find_stop(std::string_view text, std::size_t limit, const Closing* closing = nullptr) const;
  /// Where the first marker that starts a turn stands, or the text's size.
  std::size_t find_turn_start(std::string_view text) const;

  const TracedChat& chat_;
  Probes& probes_;
  const StopTokens& stops_;
  std::optional<Closing> closing_;
  /// The marker that ended the last call.
  std::string call_stop_;
};

}  // namespace tokenmill::chat
