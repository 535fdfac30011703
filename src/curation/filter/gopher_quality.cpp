// The quality rules of Gopher (Rae et al., 2021, appendix A.1.1).

#include "curation/filter/stop_words.h"
#include "curation/filter/verdict.h"
#include "simd/byte_search.h"

namespace tokenmill::filter {
namespace {

std::size_t count_occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != text.npos; at = text.find(part, at + part.size())) ++count;
  return count;
}

}  // namespace

void Verdict::gopher_quality(Document& document) {
  const std::string_view text = document.text();
  const std::span<const Word> tokens = document.words();
  std::size_t words = 0;
  std::size_t characters = 0;
  std::size_t with_letters = 0;
  for (const Word& token : tokens) {
    const std::size_t is_word = token.is_symbol ? 0 : 1;
    words += is_word;
    characters += is_word * token.length;
    with_letters += token.has_letter ? 1 : 0;
  }
  const bool is_latin = document.script() == Script::latin;
  if (ends_with(Score::doc_words, static_cast<double>(words)) ||
      (is_latin && ends_with(Score::avg_word_length, characters, words)) ||
      ends_with(Score::hash_word_ratio, simd::byte_search().count(text, '#'), tokens.size()) ||
      ends_with(Score::ellipsis_word_ratio, count_occurrences(text, "...") + count_occurrences(text, "…"),
                tokens.size()))
    return;

  std::size_t bullets = 0;
  std::size_t ellipses = 0;
  for (std::string_view line : document.lines()) {
    line = strip(line);
    bullets += line.starts_with("•") || line.starts_with('-') ? 1 : 0;
    ellipses += line.ends_with("...") || line.ends_with("…") ? 1 : 0;
  }
  if (ends_with(Score::bullet_lines_ratio, bullets, document.lines().size()) ||
      ends_with(Score::ellipsis_lines_ratio, ellipses, document.lines().size()))
    return;

  // Other scripts have more punctuation for each word than the threshold allows for, so it is left out.
  if (ends_with(Score::alpha_words_ratio, with_letters, is_latin ? tokens.size() : words)) return;
  const double enough = scoring_ == Scoring::none ? min_of(Score::stop_words) : kUnlimited;
  if (is_latin) ends_with(Score::stop_words, count_stop_words(tokens, enough));
}

}  // namespace tokenmill::filter
