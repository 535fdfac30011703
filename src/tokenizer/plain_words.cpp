#include "tokenizer/plain_words.h"

#include <algorithm>

#include "base/utf8.h"
#include "tokenizer/normalizers/edits.h"

namespace tokenmill {
namespace {

/// Whether what the step does to ASCII text follows from what it does to each character.
bool goes_by_character(const Step& step) {
  if (const auto* split = step.as<PatternSplitter>()) return split->pattern().goes_by_character();
  if (const auto* replace = step.as<Replace>()) return replace->pattern().matches_single_characters();
  if (const auto* prepend = step.as<Prepend>())
    return std::ranges::all_of(prepend->conditions().unless, utf8::is_one_character);
  return step.normalizer && step.normalizer->is_local();
}

/// Empty unless the steps make exactly one word.
std::string sole_word(std::span<const Step> steps, const std::string& text) {
  std::string word;
  std::size_t count = 0;
  run_steps(steps, Text{text}, [&](const Text& made) { word = count++ == 0 ? made.bytes : ""; });
  return word;
}

}  // namespace

PlainWords::PlainWords(std::span<const Step> steps) {
  if (std::ranges::all_of(steps, goes_by_character)) forms_ = {learn(steps, ""), learn(steps, " ")};
}

// A character is plain if, after each step, it is one ASCII character and in one word with the letter "a".
PlainWords::Form PlainWords::learn(std::span<const Step> steps, const std::string& lead) {
  Form form;
  for (char c = '!'; c <= '~'; ++c) form.bytes[c] = c;
  for (std::size_t count = 1; count <= steps.size(); ++count) {
    const auto word_of = [&](const std::string& text) { return sole_word(steps.first(count), lead + text); };
    form.head = word_of("a");
    if (!form.head.ends_with('a')) return {};
    form.head.pop_back();
    for (char c = '!'; c <= '~'; ++c) {
      if (form.bytes[c] == 0) continue;
      const std::string alone = word_of({c});
      const char made = alone.empty() ? '\0' : alone.back();
      const bool is_plain = (made & 0x80) == 0 && alone == form.head + made &&
                            word_of({c, 'a', c, 'a'}) == alone + 'a' + made + 'a';
      form.bytes[c] = is_plain ? made : '\0';
    }
  }
  return form;
}

bool PlainWords::append(std::string_view piece, Buffer<char>& words) const {
  const bool has_space = piece.size() > 1 && piece[0] == ' ';
  const Form& form = forms_[has_space ? 1 : 0];
  piece.remove_prefix(has_space ? 1 : 0);
  char* out = std::ranges::copy(form.head, words.prepare(form.head.size() + piece.size())).out;
  for (const unsigned char byte : piece) {
    const char rewritten = form.bytes[byte];
    if (rewritten == 0) return false;
    *out++ = rewritten;
  }
  words.commit(out);
  return true;
}

}  // namespace tokenmill
