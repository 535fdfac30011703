#include "tokenizer/text/rewriter.h"

#include "base/utf8.h"

namespace tokenmill {

void Rewriter::copy_up_to(std::size_t end) {
  if (!bytes_) {
    bytes_.emplace();
    if (source_.sources != nullptr) sources_.emplace();
  }
  if (done_ < source_.head) head_ += std::min(end, source_.head) - done_;
  (*bytes_)->append({source_.bytes.data() + done_, end - done_});
  if (sources_) (*sources_)->append({source_.sources + done_, end - done_});
  done_ = end;
}

void Rewriter::append(std::string_view content, std::size_t anchor) {
  if (anchor == kBefore ? source_.origin == 0 : anchor < source_.head) head_ += content.size();
  (*bytes_)->append(content);
  if (!sources_ || content.empty()) return;
  const Span from = anchor == kBefore ? Span{source_.origin, source_.origin} : source_.sources[anchor];
  (*sources_)->commit(std::fill_n((*sources_)->prepare(content.size()), content.size(), from));
}

void Rewriter::replace(std::size_t begin, std::size_t end, std::string_view content, std::size_t anchor) {
  copy_up_to(begin);
  append(content, anchor);
  done_ = end;
}

void Rewriter::transform(std::size_t begin, std::size_t end, std::span<const unicode::NormalChar> chars) {
  copy_up_to(begin);
  std::size_t at = begin;
  for (const unicode::NormalChar& c : chars) {
    char bytes[4];
    append({bytes, utf8::encode(c.value, bytes)}, c.consumed == 0 || at == end ? at - 1 : at);
    for (unsigned i = 0; i < c.consumed && at < end; ++i) at += utf8::decode(&source_.bytes[at]).size;
  }
  done_ = end;
}

Text Rewriter::finish() {
  if (!bytes_) return source_;
  copy_up_to(source_.bytes.size());
  return {(*bytes_)->view(), sources_ ? (*sources_)->data() : nullptr, head_, source_.origin};
}

}  // namespace tokenmill
