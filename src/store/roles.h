#pragma once
// What a dataset's columns and rows mean. Code that reads datasets asks these, and not which encoder ran.

#include <cstdint>
#include <string>
#include <string_view>

namespace tokenmill {

struct Manifest;

enum class ColumnRole : std::uint8_t {
  other,
  ids,
  labels,           ///< A target for each token, or kIgnoreIndex.
  rejected_ids,     ///< The rejected side of preference data.
  rejected_labels,  ///< Its labels.
  weights,          ///< A loss scale for each token, which is shifted with the labels.
  attention_mask,
  predict_mask,    ///< 1 at the tokens that the model must predict. A truncated row must keep one.
  media,           ///< A JSON list of the row's images, videos and sounds.
  header,          ///< The row's name, which is no input of a model.
  letter_case,     ///< For each residue, 1 if it was in upper case.
  decoder_labels,  ///< An encoder-decoder's target ids, with a length of their own.
  desirable,       ///< One byte for each row: 0 if its answer is an undesirable one, as for KTO.
};

constexpr bool is_ids(ColumnRole role) { return role == ColumnRole::ids || role == ColumnRole::rejected_ids; }
constexpr bool is_labels(ColumnRole role) {
  return role == ColumnRole::labels || role == ColumnRole::rejected_labels;
}

/// Token ids that stand beside those of the first column, with a length of their own.
constexpr bool is_second_side(ColumnRole role) {
  return role == ColumnRole::rejected_ids || role == ColumnRole::decoder_labels;
}

enum class RowType : std::uint8_t {
  document,  ///< Training joins rows end to end, and any part of one is a fit sample.
  sample,    ///< A span drawn from a corpus, as for calibration. It may be split, and has no end token.
  example,   ///< A conversation, a prompt or a protein, which stays whole unless the user says otherwise.
};

enum class Decoding : std::uint8_t {
  text,
  residues,  ///< Without the spaces that the tokenizer's decoder puts between tokens.
};

struct DatasetTraits {
  RowType row_type = RowType::document;
  /// Whether a truncated row keeps the ids that were added around it, whatever its tokenizer would do.
  bool keeps_end_tokens = false;
  Decoding decoding = Decoding::text;
  /// The most bytes of memory that a byte of a record takes while it is encoded. As measured for text:
  /// itself, four bytes of ids, and a dozen more to merge one endless word.
  std::uint32_t memory_cost = 18;

  bool operator==(const DatasetTraits&) const = default;
};

/// Gives each column a role; the first holds ids. Where the manifest declares none, as in older datasets,
/// bare pairs and tables, roles and traits are inferred from its kind and its columns' names.
void complete_roles(Manifest& manifest);

/// The name of the column that goes with a column of ids: "chosen_input_ids" and "labels" give
/// "chosen_labels".
std::string companion_name(std::string_view ids_name, std::string_view companion);

/// Whether any row has an image, a video or a sound. It reads no column.
bool has_media(const Manifest& manifest);

}  // namespace tokenmill
