#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "curation/filter/document.h"
#include "curation/filter/rules.h"

namespace tokenmill::filter {

/// Positions in a document are 32 bits wide.
inline constexpr std::size_t kMaxDocumentBytes = std::size_t{1} << 31;

enum class Scoring : std::uint8_t {
  /// A score may be left unfinished once it is known to pass.
  none,
  /// All scores of a document that is kept.
  of_kept,
  /// The rules go on after one has failed.
  of_all,
};

/// What the rules find about one document after another. It serves one thread.
class Verdict {
 public:
  Verdict(const Settings& settings, Scoring scoring) : settings_(settings), scoring_(scoring) {}

  /// Applies the rule sets in order to valid UTF-8 of less than kMaxDocumentBytes. Returns the text as C4
  /// leaves it, which is valid until the next call.
  std::string_view judge(std::string_view text);

  /// Of the first rule that failed; empty if none did.
  std::string_view reason() const noexcept { return reason_; }
  /// Such as "doc_words is 12, below 50".
  const std::string& cause() const noexcept { return cause_; }
  /// NaN for a rule that does not apply to the document.
  const std::array<float, kScoreCount>& scores() const noexcept { return scores_; }
  Script script() const noexcept { return script_; }

 private:
  /// Notes a score. Returns true if it fails, and nothing more is to be found out.
  bool ends_with(Score score, double value);
  bool ends_with(Score score, std::size_t part, std::size_t whole) {
    return ends_with(score, whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole));
  }
  /// Fails the document, unless it has failed before.
  void fail(std::string_view reason, std::string cause);
  bool has_ended() const { return !reason_.empty() && scoring_ != Scoring::of_all; }
  double min_of(Score score) const { return settings_.min[static_cast<std::size_t>(score)]; }
  double max_of(Score score) const { return settings_.max[static_cast<std::size_t>(score)]; }

  // Each is in the file of its name.
  void gopher_repetition(Document& document);
  void gopher_quality(Document& document);
  void c4(Document& document);
  void fineweb(Document& document);

  const Settings& settings_;
  Scoring scoring_;
  Script script_ = Script::latin;
  std::string_view reason_;
  std::string cause_;
  std::array<float, kScoreCount> scores_{};
  std::string cleaned_;
};

}  // namespace tokenmill::filter
