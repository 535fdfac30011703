// PCRE2's Unicode tables are not the reference's, so it never sees a character. Characters that a regex
// cannot tell apart form a class, and PCRE2 searches a copy of the text that has one class byte for each.
#include "tokenizer/patterns/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <utility>

#include "base/printable.h"
#include "base/scratch.h"
#include "base/utf8.h"
#include "tokenizer/refusal.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

template <auto kFree>
struct Free {
  void operator()(auto* object) const { kFree(object); }
};

class CharClasses {
 public:
  explicit CharClasses(const std::vector<unicode::CodePointSet>& sets) : starts_{0}, direct_(0x10000) {
    for (const auto& set : sets) starts_.insert(starts_.end(), set.edges().begin(), set.edges().end());
    std::ranges::sort(starts_);
    starts_.erase(std::unique(starts_.begin(), starts_.end()), starts_.end());
    if (starts_.back() == unicode::kCodePointLimit) starts_.pop_back();
    std::map<std::vector<bool>, std::size_t> numbers;
    for (std::size_t i = 0; i < starts_.size(); ++i) {
      std::vector<bool> membership(sets.size());
      for (std::size_t set = 0; set < sets.size(); ++set) membership[set] = sets[set].contains(starts_[i]);
      const auto [entry, is_new] = numbers.emplace(std::move(membership), samples_.size());
      if (is_new) samples_.push_back(starts_[i]);
      classes_.push_back(static_cast<std::uint8_t>(entry->second));
      const std::size_t end = i + 1 < starts_.size() ? starts_[i + 1] : unicode::kCodePointLimit;
      for (std::size_t c = starts_[i]; c < std::min(end, direct_.size()); ++c) direct_[c] = classes_.back();
    }
  }

  std::size_t count() const { return samples_.size(); }

  std::uint8_t of(char32_t c) const {
    return c < direct_.size() ? direct_[c]
                              : classes_[std::ranges::upper_bound(starts_, c) - starts_.begin() - 1];
  }

  /// PCRE2's spelling of the classes in a set.
  std::string spell(const unicode::CodePointSet& set) const {
    constexpr std::string_view kHex = "0123456789abcdef";
    std::string members;
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      if (set.contains(samples_[i])) members += {'\\', 'x', kHex[i >> 4], kHex[i & 15]};
    }
    return members.empty() ? R"([^\x00-\xff])" : "[" + members + "]";
  }

 private:
  std::vector<char32_t> starts_;
  std::vector<std::uint8_t> classes_;
  std::vector<std::uint8_t> direct_;
  std::vector<char32_t> samples_;
};

/// What is left of the work that one text may take. PCRE2's own limit starts anew at each place in the text,
/// and does not count the characters that a repeat runs over.
class WorkBudget {
 public:
  /// A step is about the reading of one character. The base is a few seconds.
  explicit WorkBudget(std::size_t characters)
      : steps_(5'000'000'000 + 2'000 * static_cast<std::int64_t>(characters)) {}

  static int on_callout(pcre2_callout_block* block, void* budget) {
    constexpr std::int64_t kStepsPerCallout = 16;
    auto& self = *static_cast<WorkBudget*>(budget);
    const auto position = static_cast<std::int64_t>(block->current_position);
    const auto start = static_cast<std::int64_t>(block->start_match);
    if (std::exchange(self.start_, start) != start) self.position_ = start;
    self.steps_ -= kStepsPerCallout + std::abs(position - std::exchange(self.position_, position));
    return self.steps_ < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
  }

 private:
  std::int64_t steps_;
  std::int64_t start_ = 0;
  std::int64_t position_ = 0;
};

/// What a thread needs to match. Its stack is only reserved, and grows as a repeated group needs it.
struct MatchState {
  std::unique_ptr<pcre2_match_data, Free<pcre2_match_data_free>> data{pcre2_match_data_create(1, nullptr)};
  std::unique_ptr<pcre2_match_context, Free<pcre2_match_context_free>> context{
      pcre2_match_context_create(nullptr)};
  std::unique_ptr<pcre2_jit_stack, Free<pcre2_jit_stack_free>> stack{
      pcre2_jit_stack_create(32 << 10, 1 << 30, nullptr)};

  MatchState() {
    if (!data || !context) throw std::bad_alloc();
    pcre2_jit_stack_assign(context.get(), nullptr, stack.get());
    pcre2_set_match_limit(context.get(), 1'000'000'000);
  }
};

std::string error_text(int code) {
  PCRE2_UCHAR text[256] = {};
  pcre2_get_error_message(code, text, sizeof text);
  return reinterpret_cast<const char*>(text);
}

class Regex final : public Pattern {
 public:
  Regex(std::string_view regex, RegexSyntax syntax, const ParsedRegex& parsed)
      : regex_(regex), syntax_(syntax), classes_(parsed.sets) {
    if (classes_.count() > 256) refuse("a regex that tells more than 256 kinds of character apart");
    std::string translated;
    for (const ParsedRegex::Part& part : parsed.parts) {
      translated += part.syntax.empty() ? classes_.spell(parsed.sets[part.set]) : part.syntax;
    }
    int error = 0;
    PCRE2_SIZE offset = 0;
    code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(translated.data()), translated.size(), 0, &error,
                              &offset, nullptr));
    if (!code_) refuse("the regex " + quote(regex) + " (" + error_text(error) + ")");
    // Where the system forbids generated code, PCRE2 interprets the regex instead.
    pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
  }

  void find_all(std::string_view text, OnRange on_match) const override {
    Scratch<std::uint8_t> subject;
    std::uint8_t* out = subject->prepare(text.size());
    for (std::size_t at = 0; at < text.size();) {
      const utf8::Char c = utf8::decode(&text[at]);
      *out++ = classes_.of(c.value);
      at += c.size;
    }
    subject->commit(out);

    std::size_t chars = 0;
    std::size_t bytes = 0;
    const auto to_bytes = [&](std::size_t index) {
      if (subject->size() == text.size()) return index;
      for (; chars < index; ++chars) bytes += utf8::decode(&text[bytes]).size;
      return bytes;
    };
    WorkBudget budget(subject->size());
    std::size_t last_end = std::string_view::npos;
    for (std::size_t from = 0; from <= subject->size();) {
      const PCRE2_SIZE* match = search(*subject, from, budget);
      if (match == nullptr) break;
      // The reference passes over an empty match that touches the match before it.
      if (match[1] == last_end) {
        ++from;
        continue;
      }
      from = last_end = match[1];
      const std::size_t begin = to_bytes(match[0]);
      on_match(begin, to_bytes(from));
    }
  }

  std::string_view regex() const override {
    return syntax_ == RegexSyntax::oniguruma ? std::string_view(regex_) : std::string_view();
  }

 private:
  const PCRE2_SIZE* search(const Buffer<std::uint8_t>& subject, std::size_t from, WorkBudget& budget) const {
    thread_local const MatchState state;
    pcre2_set_callout(state.context.get(), WorkBudget::on_callout, &budget);
    const int result = pcre2_match(code_.get(), subject.data(), subject.size(), from, 0, state.data.get(),
                                   state.context.get());
    if (result == PCRE2_ERROR_NOMATCH) return nullptr;
    if (result < 0)
      throw SlowPattern("the tokenizer's regex " + quote(regex_) +
                        " gave up on a text: " + error_text(result));
    return pcre2_get_ovector_pointer(state.data.get());
  }

  std::string regex_;
  RegexSyntax syntax_;
  CharClasses classes_;
  std::unique_ptr<pcre2_code, Free<pcre2_code_free>> code_;
};

}  // namespace

PatternPtr compile_regex(std::string_view regex, RegexSyntax syntax) {
  return std::make_shared<Regex>(regex, syntax, parse_regex(regex, syntax));
}

}  // namespace tokenmill
