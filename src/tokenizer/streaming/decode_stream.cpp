#include <utility>

#include "base/utf8.h"
#include "tokenizer/engine.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {
namespace {

/// No character needs this many tokens; a longer wait means a run of U+FFFD or of broken bytes.
constexpr std::size_t kPatience = 32;

}  // namespace

DecodeStream::DecodeStream(Tokenizer tokenizer, bool skip_special_tokens)
    : tokenizer_(std::move(tokenizer)), skip_special_tokens_(skip_special_tokens) {}

std::string DecodeStream::step(std::span<const TokenId> ids) {
  for (const TokenId id : ids) {
    if (tokenizer_.engine().decoder().is_kept(id, skip_special_tokens_)) ids_.push_back(id);
  }
  const std::size_t held = ids_.size() - context_size_;
  if (held == 0) return {};
  // Decoding a long run again for each of its tokens would take quadratic time.
  if (held > kPatience && held < 2 * held_at_last_try_ &&
      tokenizer_.decode(std::span(ids_).last(1)).ends_with(utf8::kReplacement)) {
    return {};
  }
  held_at_last_try_ = held;
  const std::string text = tokenizer_.decode(ids_);
  return text.ends_with(utf8::kReplacement) ? std::string() : release(text);
}

std::string DecodeStream::finish() {
  std::string rest = release(tokenizer_.decode(ids_));
  *this = DecodeStream(tokenizer_, skip_special_tokens_);
  return rest;
}

std::string DecodeStream::release(const std::string& text) {
  std::string alone = tokenizer_.decode(std::span(ids_).subspan(context_size_));
  // A broken fallback byte spoils the bytes before it, but their text is already out.
  std::string fresh = text.starts_with(context_text_) ? text.substr(context_text_.size()) : alone;
  // Decoders treat the start of a text differently, so the context has to show some text.
  if (alone.empty() && ids_.size() <= kPatience) {
    context_text_ = text;
  } else {
    ids_.erase(ids_.begin(), ids_.begin() + static_cast<std::ptrdiff_t>(context_size_));
    context_text_ = std::move(alone);
  }
  context_size_ = ids_.size();
  held_at_last_try_ = 0;
  return fresh;
}

}  // namespace tokenmill
