#include "tokenizer/word_parts.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "tokenizer/cache/piece_stream.h"

namespace tokenmill {
namespace {

/// In bytes, so that a window has room for a space before the word.
constexpr std::size_t kLongestWord = Window::kCapacity - 1;

bool has_doubtful_part(std::span<const TokenId> ids) {
  static_assert(~kNoToken == 0, "a search without branches relies on it");
  return std::reduce(ids.begin(), ids.end(), TokenId{0}, std::bit_or()) == kNoToken;
}

}  // namespace

WordParts::WordParts(const Unigram& model, const WordCuts& cuts, std::size_t marker_size)
    : model_(model),
      separators_(cuts.separators),
      words_({cuts.separators, {}, {}}),
      parts_(cuts),
      marker_size_(marker_size) {}

void WordParts::add(std::string_view text, PieceStream& stream, EncodeWord uncached) const {
  Window window;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = std::min(at + kLongestWord, text.size());
    while (end > at && end < text.size() && !separators_.contains(text[end])) --end;
    const bool lacks_separator = is_later_part(text.substr(at));
    Buffer<TokenId>& ids = stream.finish();
    if (end == at || (lacks_separator && marker_size_ == 0)) {
      end = words_.piece_end(text, at);
      uncached(text.substr(at, end - at), ids);
      continue;
    }
    // Where the steps add the marker, a space before the word changes nothing.
    window.bytes[0] = ' ';
    window.size = lacks_separator ? 1 : 0;
    window.size += text.copy(window.bytes + window.size, end - at, at);

    const std::size_t first = ids.size();
    parts_.scan(window, true);
    stream.add(window);
    stream.finish();
    if (!has_doubtful_part(ids.span().subspan(first))) continue;
    ids.resize(first);
    words_.scan(window, true);
    stream.add(window);
  }
}

void WordParts::encode_all(std::span<const std::string_view> pieces, std::span<const std::string_view> words,
                           Buffer<TokenId>& ids, std::size_t* ends) const {
  std::size_t word = 0;
  for (const std::string_view piece : pieces) {
    if (is_later_part(piece))
      model_.encode_inside_word(words[word++].substr(marker_size_), kLongestWord + 1, ids);
    while (word < *ends) model_.encode(words[word++], ids, nullptr);
    *ends++ = ids.size();
  }
}

}  // namespace tokenmill
