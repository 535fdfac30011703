#include "encoders/long_text.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <vector>

#include "base/ascii.h"
#include "base/threads.h"
#include "base/utf8.h"
#include "tokenizer/normalizers/edits.h"

namespace tokenmill {
namespace {

constexpr std::size_t kLongText = std::size_t{1} << 20;
constexpr std::size_t kPartBytes = std::size_t{256} << 10;
/// Shorter texts come several at a time, one on each thread.
constexpr std::size_t kTextForAllThreads = std::size_t{32} << 20;
constexpr std::size_t kMinContext = 128;
constexpr int kMaxTries = 8;

/// The places at which no known pattern looks far back or ahead: a lone space after a word, and a line end or
/// punctuation after a letter.
bool is_calm_place(std::string_view text, std::size_t at) {
  if (utf8::is_continuation(text[at])) return false;
  const char32_t before = utf8::decode(&text[utf8::previous(text, at)]).value;
  const bool after_han = before >= 0x4E00 && before <= 0x9FA5;
  if (text[at] == ' ') {
    const bool after_word = (before > ' ' && before < 0x7F) || (before >= 0xC0 && before < 0x1680) ||
                            (before > 0x3000 && before < 0xD800);
    return after_word && static_cast<unsigned char>(text[at + 1]) > ' ';
  }
  if (after_han) return text.substr(at, 3) == "。" || text.substr(at, 3) == "，";
  return is_ascii_letter(text[at - 1]) && std::string_view("\n,.;").find(text[at]) != text.npos;
}

/// Finds the places where a text can be encoded in parts. That takes a tokenizer whose pieces are found by a
/// scanner, and so depend on their neighbours only, and a trial on the text around each place.
class Cutter {
 public:
  Cutter(const TokenizerEngine& engine, const EncodeOptions& options)
      : engine_(engine), options_(options), scanner_(engine.scanner()) {
    for (const AddedTokens::Entry& entry : engine.added_tokens().entries()) {
      context_ = std::max(context_, 4 * entry.token.content.size());
    }
    for (const Step& step : engine.steps_before_scanner()) {
      const auto* replace = step.as<Replace>();
      if (replace == nullptr) continue;
      context_ = std::max(context_, 4 * replace->pattern().literal().size());
      // Any other regex may reach as far as it likes.
      if (replace->pattern().literal().empty() && replace->pattern().regex() != " {2,}") scanner_ = nullptr;
    }
  }

  /// Removes a part from the front of `text` and returns it.
  std::string_view take_part(std::string_view& text) {
    for (std::size_t from = kPartBytes + context_;
         scanner_ != nullptr && from + kPartBytes + context_ < text.size(); from += kPartBytes) {
      int tries = 0;
      for (std::size_t at = from; at < from + kPartBytes && tries < kMaxTries; ++at) {
        if (!is_calm_place(text, at)) continue;
        ++tries;
        if (const std::optional<std::size_t> next = try_cut(text, at))
          return std::exchange(text, text.substr(*next)).substr(0, at);
      }
    }
    return std::exchange(text, {});
  }

 private:
  /// Where the second part must start. A tokenizer that puts a space before every text gets it without its
  /// own.
  std::optional<std::size_t> try_cut(std::string_view text, std::size_t at) {
    std::size_t begin = at - context_;
    std::size_t end = at + context_;
    while (utf8::is_continuation(text[begin])) ++begin;
    while (utf8::is_continuation(text[end])) --end;
    const std::string_view around = text.substr(begin, end - begin);
    std::size_t piece_end = 0;
    while (begin + piece_end < at) piece_end = scanner_->piece_end(around, piece_end);
    if (begin + piece_end != at) return std::nullopt;

    whole_.clear();
    engine_.encode(around, whole_, options_);
    for (std::size_t next = at; next <= at + (text[at] == ' ' ? 1 : 0); ++next) {
      parts_.clear();
      engine_.encode(text.substr(begin, at - begin), parts_, options_);
      engine_.encode(text.substr(next, end - next), parts_, options_);
      if (std::ranges::equal(whole_, parts_)) return next;
    }
    return std::nullopt;
  }

  const TokenizerEngine& engine_;
  const EncodeOptions& options_;
  const Scanner* scanner_;
  std::size_t context_ = kMinContext;
  Buffer<TokenId> whole_;
  Buffer<TokenId> parts_;
};

}  // namespace

std::size_t encode_text(const TokenizerEngine& engine, std::string_view text, const EncodeOptions& options,
                        const EncoderOutput& output, FunctionRef<void(std::span<const TokenId>)> take) {
  if (output.ready != nullptr) {
    take(output.ready->ids);
    return output.ready->special_tokens;
  }
  if (text.size() < kLongText) {
    output.ids.clear();
    const std::size_t special = engine.encode(text, output.ids, options);
    take(output.ids.span());
    return special;
  }
  const unsigned threads = text.size() >= kTextForAllThreads ? output.threads : 1;
  Cutter cutter(engine, options);
  std::vector<std::string_view> parts;
  std::vector<Buffer<TokenId>> ids(threads == 1 ? 1 : 8 * threads);
  std::atomic<std::size_t> special = 0;
  while (!text.empty()) {
    output.check_stop();
    for (parts.clear(); parts.size() < ids.size() && !text.empty();) parts.push_back(cutter.take_part(text));
    parallel_for(parts.size(), threads, [&](std::size_t i) {
      // On the thread's own stack, since neighbours in the vector share a cache line.
      Buffer<TokenId> own = std::move(ids[i]);
      own.clear();
      special += engine.encode(parts[i], own, options);
      ids[i] = std::move(own);
    });
    for (std::size_t i = 0; i < parts.size(); ++i) take(ids[i].span());
  }
  return special;
}

}  // namespace tokenmill
