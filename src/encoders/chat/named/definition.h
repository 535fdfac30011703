#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "encoders/chat/chat_format.h"
#include "encoders/chat/named/steps.h"

namespace tokenmill::chat::named {

enum class Slot : std::uint8_t { none, system, query, round0, round1 };

/// A part of a template: text with slots such as {{QUERY}}, or else a list of token ids.
struct Piece {
  struct Segment {
    std::string text;
    /// The slot that follows `text`.
    Slot slot = Slot::none;
  };

  std::vector<Segment> segments;
  std::vector<TokenId> ids;

  bool has(Slot slot) const;
};

using Pieces = std::vector<Piece>;

bool has_slot(const Pieces& pieces, Slot slot);

/// A piece that ends with one of `after` loses its last byte if the next one holds `before`, or none follows.
struct NewlineRule {
  std::vector<std::string> after;
  std::string before;
};

/// A named template, bound to a tokenizer. docs/template-files.md describes the fields.
struct Definition {
  Pieces prefix;
  std::optional<Pieces> system_prefix;
  Pieces prompt;
  std::optional<Pieces> chat_sep;
  Pieces suffix;
  std::optional<std::string> default_system;
  bool auto_add_bos = false;
  std::vector<std::string> stop_words;
  std::string agent_template;
  /// Takes the place of `prompt` for a tool's result, where no step writes results.
  std::optional<Pieces> tool_prompt;
  /// The keywords of an action, its input and its result. Empty if they mean nothing to the template.
  std::vector<std::string> react_keywords{"Action:", "Action Input:", "Observation:"};

  bool is_thinking = false;
  std::string thinking_prefix;
  std::string non_thinking_prefix;
  std::string history_thinking_prefix;
  std::optional<bool> preserve_thinking;

  std::vector<std::string> thought_marks{"<think>", "</think>"};
  bool prefixes_after_results = true;

  MediaStyle media;
  bool puts_media_first = false;
  /// The most media in a row, and the most types of them.
  std::uint64_t max_media = UINT64_MAX;
  std::uint64_t max_media_types = 3;

  Steps steps;
  std::vector<std::string> model_files;
  NewlineRule drops_newline;
  bool always_answers = false;
  /// Given for an encoder-decoder.
  std::optional<Pieces> decoder_prefix;

  bool takes_system() const { return system_prefix || has_slot(prompt, Slot::system); }
};

/// `tokens` is a dict with bos_token, eos_token and the like. Throws JsonError, and TokenizerError for a
/// token that the tokenizer lacks.
Definition read_definition(const Json& fields, const Tokenizer& tokenizer, const Data& tokens,
                           const JinjaFallback& fallback);

}  // namespace tokenmill::chat::named
