#pragma once

#include <span>
#include <vector>

#include "base/function_ref.h"
#include "tokenizer/normalizers/normalizer.h"
#include "tokenizer/pre_tokenizers/splitters.h"

namespace tokenmill {

/// Normalizers and pre-tokenizers are both lists of these. A step either rewrites or splits.
struct Step {
  // NOLINTBEGIN(google-explicit-constructor)
  template <std::derived_from<Normalizer> T>
  Step(std::shared_ptr<T> step) : normalizer(std::move(step)) {}
  template <std::derived_from<Splitter> T>
  Step(std::shared_ptr<T> step) : splitter(std::move(step)) {}
  // NOLINTEND(google-explicit-constructor)

  /// The step as that class, or null.
  template <typename T>
  const T* as() const {
    if constexpr (std::derived_from<T, Normalizer>) {
      return dynamic_cast<const T*>(normalizer.get());
    } else {
      return dynamic_cast<const T*>(splitter.get());
    }
  }

  NormalizerPtr normalizer;
  SplitterPtr splitter;
};

using Steps = std::vector<Step>;
using OnText = FunctionRef<void(const Text& text)>;

/// Runs each step on every piece that the step before it made, and reports the final pieces, none empty.
void run_steps(std::span<const Step> steps, const Text& text, OnText on_piece);

}  // namespace tokenmill
