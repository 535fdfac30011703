#pragma once
// For records that are token ids already.

#include <memory>
#include <span>
#include <vector>

#include "encoders/encoder.h"

namespace tokenmill {

inline constexpr std::string_view kIdsKind = "ids";

/// One row for each record, with its ids as they are. Of `options.keep`, labels and masks become columns
/// with a number for each token, and all other fields are kept as usual. Throws std::invalid_argument.
std::unique_ptr<Encoder> make_id_encoder(const Tokenizer& tokenizer, const BuildOptions& options);

/// Fits a build's options to a first record that holds ids.
class IdDetector {
 public:
  /// `options` must outlive it. If they name the field input_ids, that alone makes their kind "ids".
  explicit IdDetector(BuildOptions& options);

  /// What to read of the first record, with the ids first. Empty if the options rule ids out.
  const std::vector<Field>& fields() const { return fields_; }
  /// Whether the options say so already.
  bool is_sure() const { return options_.kind == kIdsKind; }
  /// Throws std::invalid_argument if the record has a text too, and the options do not say which is meant.
  void apply(std::span<const Value> values) const;

 private:
  BuildOptions& options_;
  std::vector<Field> fields_;
};

}  // namespace tokenmill
