#include "encoders/chat/own_tags.h"

#include "jinja/strings.h"

namespace tokenmill::chat {

using jinja::strip_spaces;

bool ThinkBlock::repeats(const Data& member) const {
  return member.is(Kind::string) && !reasoning.empty() && strip_spaces(member.text()) == reasoning;
}

std::optional<ThinkBlock> find_think_block(std::string_view answer) {
  answer = strip_spaces(answer, jinja::kLeft);
  if (!answer.starts_with(kThinkStart)) return std::nullopt;
  answer = strip_spaces(answer.substr(kThinkStart.size()), jinja::kLeft);
  const std::size_t close = answer.find(kThinkEnd);
  if (close == answer.npos) return std::nullopt;
  return ThinkBlock{strip_spaces(answer.substr(0, close)),
                    strip_spaces(answer.substr(close + kThinkEnd.size()), jinja::kLeft), answer};
}

bool has_spoken_text(std::string_view answer, std::size_t begin, std::size_t end) {
  const std::size_t close = answer.find(kThinkEnd);
  if (close == answer.npos) return false;
  const std::size_t after = close + kThinkEnd.size();
  const auto has_words = [&](std::size_t from, std::size_t to) {
    from = std::max(from, begin);
    to = std::min(to, end);
    return from < to && !strip_spaces(answer.substr(from, to - from)).empty();
  };
  if (const std::size_t open = answer.substr(0, close).find(kThinkStart); open != answer.npos)
    return has_words(0, open) || has_words(after, answer.size());
  // The prompt of DeepSeek-R1 and its like opens the block, so their answers only close it.
  const bool is_mention = close != 0 && std::string_view(" `'\"").find(answer[close - 1]) != answer.npos &&
                          !answer.substr(after).starts_with('\n');
  return has_words(is_mention ? 0 : after, answer.size());
}

std::string_view without_result_tags(std::string_view result) {
  constexpr std::string_view kResultEnd = "</tool_response>";
  const std::string_view text = strip_spaces(result);
  if (!text.starts_with(kResultStart) || !text.ends_with(kResultEnd)) return result;
  return strip_spaces(
      text.substr(kResultStart.size(), text.size() - kResultStart.size() - kResultEnd.size()));
}

}  // namespace tokenmill::chat
