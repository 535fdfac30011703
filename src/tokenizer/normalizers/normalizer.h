#pragma once

#include <memory>
#include <vector>

#include "base/json.h"
#include "tokenizer/text/rewriter.h"

namespace tokenmill {

/// One rewriting of text: a normalizer, or that part of a pre-tokenizer.
class Normalizer {
 public:
  Normalizer() = default;
  Normalizer(const Normalizer&) = delete;
  Normalizer& operator=(const Normalizer&) = delete;
  virtual ~Normalizer() = default;

  /// The source is never empty.
  virtual void apply(Rewriter& out) const = 0;

  /// True if text may be cut before any ASCII character and rewritten part by part, and spaces, tabs, line
  /// ends and ASCII punctuation other than <, = and > stay what they are to a splitter.
  virtual bool is_local() const { return false; }

  /// True only if no run of whole characters in `text` would be changed. False is always safe.
  virtual bool keeps_every_part(std::string_view /*text*/) const { return false; }
};

using NormalizerPtr = std::shared_ptr<const Normalizer>;

/// The rewritings of a tokenizer.json normalizer, in order. Null gives none.
std::vector<NormalizerPtr> parse_normalizer(const Json& json);

}  // namespace tokenmill
