#include "tokenizer/normalizers/precompiled.h"

#include "base/base64.h"
#include "base/function_ref.h"
#include "base/utf8.h"
#include "simd/byte_classes.h"
#include "tokenizer/normalizers/charsmap.h"
#include "unicode/graphemes.h"

namespace tokenmill {
namespace {

constexpr std::size_t kMaxWholeCluster = 5;

void append_chars(std::string_view text, std::vector<unicode::NormalChar>& chars) {
  for (std::size_t at = 0; at < text.size();) {
    const utf8::Char c = utf8::decode(&text[at]);
    chars.push_back({c.value, 1});
    at += c.size;
  }
}

class Precompiled final : public Normalizer {
 public:
  explicit Precompiled(std::string_view compiled) : map_(compiled) {
    for (int byte = 0; byte < 0x80; ++byte) {
      const auto c = static_cast<char>(byte);
      if (c == '\r' || map_.shortest({&c, 1})) notable_.add(c);
    }
  }

  void apply(Rewriter& out) const override {
    const Text& text = out.source();
    // Only a change at the very start can make the sources matter to ids.
    if (text.sources != nullptr || (text.head != 0 && map_.shortest(text.bytes))) return apply_aligned(out);
    find_changes(text.bytes, [&](std::size_t begin, std::size_t end, std::string_view content) {
      out.replace(begin, end, content, begin);
    });
  }

 private:
  using OnChange = FunctionRef<void(std::size_t begin, std::size_t end, std::string_view content)>;

  void find_changes(std::string_view text, OnChange on_change) const {
    static constexpr auto kAnyByte = simd::ByteSet::range(0, 0xFF);
    for (std::size_t at = 0; at < text.size();) {
      if (!notable_.contains(text[at])) {
        at = simd::find_pair(text, at, notable_, kAnyByte);
        if (at == text.size()) break;
        // A mark joins the cluster of the plain character before it.
        if ((text[at] & 0x80) != 0) --at;
      }
      const std::size_t end = unicode::grapheme_end(text, at);
      const auto whole =
          end - at <= kMaxWholeCluster ? map_.shortest(text.substr(at, end - at)) : std::nullopt;
      if (whole) on_change(at, end, *whole);
      for (std::size_t part = at; !whole && part < end;) {
        const std::size_t size = utf8::decode(&text[part]).size;
        if (size == end - at) break;
        if (const auto content = map_.shortest(text.substr(part, size)))
          on_change(part, part + size, *content);
        part += size;
      }
      at = end;
    }
  }

  /// The reference charges removed characters to the last character written. At the start of the text there
  /// is none, and all later offsets lag behind.
  void apply_aligned(Rewriter& out) const {
    const std::string_view text = out.source().bytes;
    std::vector<unicode::NormalChar> chars;
    std::size_t done = 0;
    find_changes(text, [&](std::size_t begin, std::size_t end, std::string_view content) {
      append_chars(text.substr(done, begin - done), chars);
      const std::size_t first = chars.size();
      append_chars(content, chars);
      std::size_t old_count = 0;
      for (std::size_t at = begin; at < end; ++at) old_count += utf8::is_continuation(text[at]) ? 0 : 1;
      for (std::size_t i = first + old_count; i < chars.size(); ++i) chars[i].consumed = 0;
      if (first + old_count > chars.size() && !chars.empty()) {
        chars.back().consumed += first + old_count - chars.size();
      }
      done = end;
    });
    if (done == 0) return;
    append_chars(text.substr(done), chars);
    out.transform(0, text.size(), chars);
  }

  Charsmap map_;
  /// Bytes outside ASCII, and those that a rule changes.
  simd::ByteSet notable_ = simd::ByteSet::range(0x80, 0xFF);
};

}  // namespace

NormalizerPtr precompiled(std::string_view base64_charsmap) {
  return std::make_shared<Precompiled>(decode_base64(base64_charsmap).value_or(""));
}

}  // namespace tokenmill
