#pragma once

#include <optional>
#include <string>
#include <vector>

#include "encoders/chat/labels/endings.h"

namespace tokenmill::chat {

/// Finds where the answers of one record begin. That is where the generation prompt for the conversation so
/// far ends, as far as the text agrees with that prompt: a template may write an answer unlike it prompts for
/// one.
class Openings {
 public:
  Openings(const TracedChat& chat, Probes& probes, Endings& endings)
      : chat_(chat), probes_(probes), endings_(endings) {}

  /// What stands right before an answer in the text.
  enum class After : std::uint8_t { question, result, other };

  struct Place {
    /// The template's text before the answer's first text.
    Range gap;
    After after;
    /// In the conversation: the answer, and the end of the messages that are written before it.
    std::size_t answer;
    std::size_t context_end;
  };

  /// A position in the text. Throws BadRecord if the answer has another header.
  std::size_t find(const Place& place);

 private:
  /// What the template writes after the last text of a context.
  struct Prompt {
    bool follows_result;
    /// The gap that it was rendered for. An answer with the same one shares it.
    std::string_view gap;
    std::vector<Message> context;
    std::string text;
    /// Where the header starts, after what closes the context's last message. Found when first needed.
    std::optional<std::size_t> header{};
  };

  std::size_t after_prompt(const Place& place);
  Prompt& prompt_for(const Place& place);
  void complete_header(Prompt& prompt, const Place& place);
  std::size_t header_of(Prompt& prompt);
  std::optional<std::string> gap_before_plain_answer(const Prompt& prompt, const Place& place,
                                                     std::string_view reasoning = "");
  std::size_t begin_without_header(const Prompt& prompt, const Place& place, std::size_t matched);

  const TracedChat& chat_;
  Probes& probes_;
  Endings& endings_;
  std::vector<Prompt> prompts_;
};

/// For a record whose labels cannot be told. `cause` goes on from "the template".
[[noreturn]] void refuse_labels(std::size_t message, const std::string& cause);

}  // namespace tokenmill::chat
