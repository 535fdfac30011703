#pragma once

#include <string_view>

#include "base/json.h"

namespace tokenmill {

/// How a tokenizer class of transformers 5 builds its pipeline around a vocabulary, or null for a class that
/// has no recipe. A recipe is an object with any of these members:
///
/// - "defaults": the class's default settings.
/// - "file": where the vocabulary is if there is no tokenizer.json.
/// - "first_pieces", "dropped_pieces", "last_pieces": how the class edits a SentencePiece vocabulary.
/// - "model", "normalizer", "pre_tokenizer", "decoder": as in a tokenizer.json. "$name" stands for a setting,
///   and {"if": name, "then": ..., "else": ...} chooses by one. A token as "unk_id" stands for its id or, if
///   the vocabulary lacks it, for the setting of that name.
/// - "languages": codes that join the special tokens, and follow a SentencePiece file's pieces.
/// - "single" and "pair": the words of a template (make_template), or "roberta": that post-processor's
/// fields.
///   Either replaces the file's post-processor, unless "prefers_file" is set.
/// - "ignores_file_processor", "resets_special_tokens", "marks_special_tokens", "mask_takes_space",
///   "has_sentinels", "puts_languages_first", "ignores_null_list": the quirks of single classes.
/// - "refuses": settings that cannot be reproduced.
Json find_recipe(std::string_view class_name);

/// A part of a recipe with the settings put in.
Json fill_in(const Json& part, const Json& settings);

}  // namespace tokenmill
