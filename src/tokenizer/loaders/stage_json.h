#pragma once
// Writes the stages that several loaders need, in the JSON of a tokenizer.json.

#include <string>
#include <string_view>

#include "base/json.h"

namespace tokenmill::stage {

/// SentencePiece's sign for a space.
inline constexpr const char* kMarker = "\u2581";

Json named(std::string_view type);
/// `key` is "normalizers", "pretokenizers" or "decoders". Null items are left out.
Json sequence(std::string_view key, const Json::Array& items);
Json replace(std::string_view text, std::string_view content);
Json replace_regex(std::string_view regex, std::string_view content);
Json prepend(std::string_view prefix);
Json isolate(std::string_view regex);
Json metaspace(std::string_view marker, std::string_view scheme, bool split);
/// As a pre-tokenizer, post-processor or decoder.
Json byte_level(bool use_regex = false);
/// Turns markers and fallback bytes into text.
Json marker_decoder(bool strips_first_space);

}  // namespace tokenmill::stage
