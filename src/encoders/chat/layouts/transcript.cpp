#include "encoders/chat/layouts/transcript.h"

#include <algorithm>
#include <string>

#include "base/text.h"

namespace tokenmill::chat {
namespace {

constexpr std::string_view kHuman = "\n\nHuman:";
constexpr std::string_view kAssistant = "\n\nAssistant:";

bool starts_turn(std::string_view text) {
  const std::size_t size = text.starts_with(kHuman)       ? kHuman.size()
                           : text.starts_with(kAssistant) ? kAssistant.size()
                                                          : 0;
  return size != 0 && (text.size() == size || text[size] == ' ' || text.substr(size).starts_with("\n\n"));
}

}  // namespace

bool is_transcript(std::string_view text) {
  // Spreadsheets and scripts strip the line breaks at the start.
  return (text.starts_with(kHuman) && starts_turn(text)) ||
         (text.starts_with("Human: ") && text.find(kAssistant) != text.npos);
}

bool awaits_answer(std::string_view transcript) { return trim(transcript, " ").ends_with(kAssistant); }

void add_transcript(std::string_view text, MessageReader& reader, std::vector<Message>& messages) {
  while (!text.empty()) {
    const bool is_human = !text.starts_with(kAssistant);
    text.remove_prefix(text.find(':') + 1);
    if (text.starts_with(' ')) text.remove_prefix(1);
    std::size_t end = text.find("\n\n");
    while (end != text.npos && !starts_turn(text.substr(end))) end = text.find("\n\n", end + 1);
    reader.add_content(is_human ? Role::user : Role::assistant, jinja::string(text.substr(0, end)), messages);
    text.remove_prefix(std::min(end, text.size()));
  }
}

std::string_view continue_transcript(Arena& arena, std::string_view prompt, std::string_view rest) {
  std::string all(prompt);
  const std::size_t last_answer = prompt.rfind(kAssistant);
  const std::size_t last_question = prompt.rfind(kHuman);
  const bool is_in_answer =
      last_answer != prompt.npos && (last_question == prompt.npos || last_question < last_answer);
  if (!is_in_answer && !starts_turn(rest)) all += kAssistant;
  if (all.ends_with(kAssistant) && !rest.starts_with(' ')) all += ' ';
  return arena.copy(std::string_view(all.append(rest)));
}

}  // namespace tokenmill::chat
