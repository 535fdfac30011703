#pragma once

#include <memory>

#include "tokenizer/models/model.h"
#include "tokenizer/plain_words.h"
#include "tokenizer/scanner/scanner.h"
#include "tokenizer/steps.h"
#include "tokenizer/word_parts.h"

namespace tokenmill {

/// A tokenizer's steps, rearranged for speed without changing any id: as little as possible runs on whole
/// texts, a scanner cuts them, and the rest runs only on pieces that the cache has not seen.
struct Plan {
  Steps before;
  /// Null where no scanner fits. The pieces then come from `before`.
  std::unique_ptr<const Scanner> scanner;
  Steps on_miss;
  /// If set, it does the scanner's work, and cuts more finely.
  std::unique_ptr<const WordParts> parts{};
  /// Does the work of `on_miss` for most pieces.
  PlainWords plain_words{};
  /// Whether the model is to spell its pieces in the byte alphabet, in place of a last step that did.
  bool spells_bytes = false;
};

/// `done` are steps that have run already, and `steps` those that follow them up to the model.
Plan make_plan(std::span<const Step> done, Steps steps, const Model& model);

}  // namespace tokenmill
