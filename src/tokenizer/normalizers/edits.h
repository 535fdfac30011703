#pragma once

#include <string>
#include <vector>

#include "tokenizer/normalizers/normalizer.h"
#include "tokenizer/patterns/pattern.h"

namespace tokenmill {

class Replace final : public Normalizer {
 public:
  Replace(PatternPtr pattern, std::string content)
      : pattern_(std::move(pattern)), content_(std::move(content)) {}

  void apply(Rewriter& out) const override;

  const Pattern& pattern() const { return *pattern_; }
  const std::string& content() const { return content_; }

 private:
  PatternPtr pattern_;
  std::string content_;
};

class Prepend final : public Normalizer {
 public:
  struct Conditions {
    /// Text that starts with one of these is left alone.
    std::vector<std::string> unless;
    bool only_at_input_start = false;
  };

  explicit Prepend(std::string prefix) : prefix_(std::move(prefix)) {}
  Prepend(std::string prefix, Conditions conditions)
      : prefix_(std::move(prefix)), conditions_(std::move(conditions)) {}

  void apply(Rewriter& out) const override;

  const std::string& prefix() const { return prefix_; }
  const Conditions& conditions() const { return conditions_; }

 private:
  std::string prefix_;
  Conditions conditions_;
};

class Strip final : public Normalizer {
 public:
  Strip(bool left, bool right) : left_(left), right_(right) {}

  void apply(Rewriter& out) const override;

 private:
  bool left_;
  bool right_;
};

/// Turns each byte into its character of the byte alphabet.
class SpellBytes final : public Normalizer {
 public:
  void apply(Rewriter& out) const override;
};

}  // namespace tokenmill
