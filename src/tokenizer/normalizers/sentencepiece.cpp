#include "tokenizer/normalizers/sentencepiece.h"

#include "base/base64.h"
#include "tokenizer/models/trie.h"
#include "tokenizer/normalizers/charsmap.h"
#include "unicode/whitespace.h"

namespace tokenmill {
namespace {

class SentencePieceNormalizer final : public Normalizer {
 public:
  explicit SentencePieceNormalizer(const Json& json)
      : space_(json.at("space").as_string()),
        squeezes_(json.at("squeeze").as_bool()),
        has_prefix_(json.at("prefix").as_bool()),
        has_suffix_(json.at("suffix").as_bool()) {
    if (space_.empty()) throw JsonError("the sign for a space is empty");
    if (const std::string& map = json.at("precompiled_charsmap").as_string(); !map.empty()) {
      map_.emplace(decode_base64(map).value_or(""));
    }
    std::vector<Trie::Key> keys;
    for (const Json& text : json.at("protected").as_array()) keys.push_back({text.as_string(), 0});
    protected_ = Trie(std::move(keys));
  }

  void apply(Rewriter& out) const override {
    const std::string_view text = out.source().bytes;
    std::size_t at = 0;
    while (squeezes_ && at < text.size() && rule_at(text, at).content == " ") at += rule_at(text, at).size;
    if (at == text.size()) return out.remove(0, at);

    // Spaces wait here for more text, since those at the end may have to go.
    std::string waiting = has_prefix_ ? space_ : "";
    std::size_t waiting_from = 0;
    for (bool after_space = squeezes_; at < text.size();) {
      const Charsmap::Rule rule = rule_at(text, at);
      std::string_view content = rule.content;
      while (after_space && content.starts_with(' ')) content.remove_prefix(1);
      if (!content.empty()) after_space = squeezes_ && content.back() == ' ';
      const std::size_t waited = waiting.size();
      for (const char c : content) c == ' ' ? waiting += space_ : waiting += c;
      std::size_t ready = waiting.size();
      while (ready > waited && std::string_view(waiting).substr(0, ready).ends_with(space_)) {
        ready -= space_.size();
      }
      if (ready > waited) {
        const std::string_view done(waiting.data(), ready);
        if (waiting_from != at || done != text.substr(at, rule.size))
          out.replace(waiting_from, at + rule.size, done, at);
        waiting.erase(0, ready);
        waiting_from = at + rule.size;
      }
      at += rule.size;
    }
    if (squeezes_) waiting.clear();
    out.replace(waiting_from, at, has_suffix_ ? waiting + space_ : waiting, at - 1);
  }

 private:
  Charsmap::Rule rule_at(std::string_view text, std::size_t at) const {
    text.remove_prefix(at);
    if (const std::size_t size = protected_.longest_prefix(text).size) return {size, text.substr(0, size)};
    if (const auto rule = map_ ? map_->longest(text) : std::nullopt) return *rule;
    const std::size_t size = utf8::decode(text.data()).size;
    return {size, text.substr(0, size)};
  }

  std::optional<Charsmap> map_;
  Trie protected_;
  std::string space_;
  bool squeezes_;
  bool has_prefix_;
  bool has_suffix_;
};

class DropSpaceBeforeSpecial final : public Normalizer {
 public:
  explicit DropSpaceBeforeSpecial(const Json& json) {
    std::vector<Trie::Key> keys;
    for (const Json& token : json.at("tokens").as_array()) {
      keys.push_back({token.at("content").as_string(), (token.at("special").as_bool() ? kSpecial : 0) |
                                                           (token.at("lstrip").as_bool() ? kStrips : 0)});
    }
    tokens_ = Trie(std::move(keys));
  }

  void apply(Rewriter& out) const override {
    const std::string_view text = out.source().bytes;
    const utf8::Char first = utf8::decode(text.data());
    if ((first.value != ' ' && first.value != U'\u2581') || tokens_.longest_prefix(text).size != 0) return;
    const auto has_token = [&](std::size_t at, std::uint32_t flags) {
      const Trie::Match match = tokens_.longest_prefix(text.substr(at));
      return match.size != 0 && (match.value & flags) == flags;
    };
    if (has_token(first.size, kSpecial) ||
        has_token(unicode::skip_whitespace(text, first.size), kSpecial | kStrips)) {
      out.remove(0, first.size);
    }
  }

 private:
  static constexpr std::uint32_t kSpecial = 1;
  static constexpr std::uint32_t kStrips = 2;

  Trie tokens_;
};

}  // namespace

NormalizerPtr sentencepiece_normalizer(const Json& json) {
  return std::make_shared<SentencePieceNormalizer>(json);
}

NormalizerPtr drop_space_before_special(const Json& json) {
  return std::make_shared<DropSpaceBeforeSpecial>(json);
}

}  // namespace tokenmill
