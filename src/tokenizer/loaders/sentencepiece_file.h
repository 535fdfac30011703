#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/models/sentencepiece.h"

namespace tokenmill {

/// What encoding needs of a SentencePiece .model file. Its texts are views into the file's bytes.
struct SentencePieceFile {
  struct Piece {
    std::string_view text;
    float score = 0;
    PieceKind kind = PieceKind::normal;
  };

  std::vector<Piece> pieces;
  bool is_bpe = false;
  bool byte_fallback = false;
  int unk_id = 0;
  /// The tokens of the roles that the model has, under transformers' names for them.
  Json roles = Json::object();
  /// In base64; empty if there is none.
  std::string charsmap;
  bool add_dummy_prefix = true;
  bool remove_extra_whitespaces = true;
  bool escape_whitespaces = true;
  bool whitespace_as_suffix = false;
};

/// Throws JsonError if the bytes are no such file, and TokenizerError for a word or character model.
SentencePieceFile parse_sentencepiece(std::string_view bytes);

}  // namespace tokenmill
