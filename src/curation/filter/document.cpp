#include "curation/filter/document.h"

#include "simd/byte_positions.h"

namespace tokenmill::filter {

std::span<const Word> Document::words() {
  if (words_->empty()) split_words(text_, script_, *words_);
  return words_->span();
}

std::span<const std::string_view> Document::lines() {
  if (!lines_->empty()) return lines_->span();
  // The last bytes of all line breaks.
  static constexpr auto kBreaks = simd::ByteSet::of("\n\v\f\r\x1C\x1D\x1E\x85\xA8\xA9");
  std::size_t start = 0;
  simd::for_each_position(text_, kBreaks, [&](std::size_t at) {
    if (text_[at] == '\r' && text_.substr(at + 1).starts_with('\n')) return;
    const std::string_view line = text_.substr(start, at + 1 - start);
    const bool is_ascii = static_cast<unsigned char>(text_[at]) < 0x80;
    const std::size_t size = line.ends_with("\r\n") || line.ends_with("\xC2\x85")   ? 2
                             : is_ascii                                             ? 1
                             : line.ends_with("\u2028") || line.ends_with("\u2029") ? 3
                                                                                    : 0;
    if (size == 0) return;
    lines_->push_back(line.substr(0, line.size() - size));
    start = at + 1;
  });
  if (start < text_.size()) lines_->push_back(text_.substr(start));
  return lines_->span();
}

void Document::replace_text(std::string_view text) {
  if (text == text_) return;
  text_ = text;
  words_->clear();
  lines_->clear();
}

}  // namespace tokenmill::filter
