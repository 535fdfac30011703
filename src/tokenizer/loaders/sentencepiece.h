#pragma once
// A SentencePiece file gives different ids in each library that reads it.

#include "tokenizer/loaders/sentencepiece_file.h"
#include "tokenizer/loaders/settings.h"

namespace tokenmill {

/// As the sentencepiece library itself encodes. The added tokens must be set, and the vocabulary
/// must hold the pieces.
void load_as_sentencepiece(const SentencePieceFile& file, TokenizerSpec& spec);

/// What transformers 5 takes out for a tokenizer class: the control pieces as extra special tokens, and a
/// vocabulary of `pieces`. The model's options must be set.
void extract_for_class(const SentencePieceFile& file, std::span<const SentencePieceFile::Piece> pieces,
                       Settings& settings, ModelSpec& model);

/// As transformers 5 converts the file where there is no class.
void convert_without_class(const SentencePieceFile& file, Settings& settings, TokenizerSpec& spec);

}  // namespace tokenmill
