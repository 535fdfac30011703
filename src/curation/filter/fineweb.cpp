// FineWeb's own rules (Penedo et al., 2024, section 3.6).

#include "base/utf8.h"
#include "curation/filter/copies.h"
#include "curation/filter/verdict.h"

namespace tokenmill::filter {

void Verdict::fineweb(Document& document) {
  const std::string_view text = document.text();
  const Script script = document.script();
  // A Chinese character says as much as about three letters.
  const double short_length = settings_.short_line_length / (script == Script::han ? 3 : 1);
  Scratch<std::string_view> lines;
  std::size_t newlines = 0;
  std::size_t terminated = 0;
  std::size_t short_lines = 0;
  for (std::string_view rest = text;; ++newlines) {
    const std::size_t end = rest.find('\n');
    const std::string_view line = rest.substr(0, end);
    if (!strip_front(line).empty()) {
      lines->push_back(line);
      terminated += is_terminator(utf8::decode(&line[utf8::previous(line, line.size())]).value) ? 1 : 0;
      const bool may_be_short = static_cast<double>(line.size()) <= 4 * short_length;
      short_lines += may_be_short && static_cast<double>(count_characters(line)) <= short_length ? 1 : 0;
    }
    if (end == rest.npos) break;
    rest.remove_prefix(end + 1);
  }
  if ((script != Script::thai && ends_with(Score::line_punct_ratio, terminated, lines->size())) ||
      ends_with(Score::short_line_ratio, short_lines, lines->size()) ||
      ends_with(Score::char_dup_ratio, later_copies(lines->span()).characters,
                count_characters(text) - newlines))
    return;

  if (scoring_ == Scoring::none) {
    // The start of most texts has words enough, which spares splitting again all that C4 has left.
    Scratch<Word> words;
    split_words(text.substr(0, text.find(' ', 32 * newlines)), script, *words);
    if (static_cast<double>(newlines) < max_of(Score::new_line_ratio) * static_cast<double>(words->size()))
      return;
  }
  ends_with(Score::new_line_ratio, newlines, document.words().size());
}

}  // namespace tokenmill::filter
