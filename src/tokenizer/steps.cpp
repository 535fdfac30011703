#include "tokenizer/steps.h"

namespace tokenmill {

void run_steps(std::span<const Step> steps, const Text& text, OnText on_piece) {
  if (text.bytes.empty()) return;
  if (steps.empty()) return on_piece(text);
  if (const Normalizer* normalizer = steps[0].normalizer.get()) {
    Rewriter rewriter(text);
    normalizer->apply(rewriter);
    return run_steps(steps.subspan(1), rewriter.finish(), on_piece);
  }
  steps[0].splitter->split(text.bytes, [&](std::size_t begin, std::size_t end) {
    run_steps(steps.subspan(1), text.slice(begin, end), on_piece);
  });
}

}  // namespace tokenmill
