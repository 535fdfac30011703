#pragma once

#include <array>
#include <string_view>

#include "encoders/chat/renderer.h"

namespace tokenmill::chat {

/// The form in which a template expects a message's values. A wrong form seldom fails: the template prints a
/// list as Python does, or encodes JSON a second time.
struct Dialect {
  struct Content {
    bool text = true;
    bool parts = false;
    /// Otherwise it writes only one of a message's text parts.
    bool several_texts = true;
  };
  enum class Arguments : std::uint8_t { either, object, text };

  /// What becomes of <think>...</think> at an answer's start. A template that writes such tags itself, and
  /// does not look for them in the text, would give the answer two blocks of reasoning.
  enum class Inline : std::uint8_t { stays, becomes_reasoning, loses_first_tag };

  /// By role.
  std::array<Content, 4> content{};
  Arguments arguments = Arguments::either;
  /// Otherwise such a result is passed as JSON text.
  bool takes_objects = true;
  bool takes_lists = true;
  /// Whether to take out of a message what the template would write twice, going by the next two.
  bool drops_repeats = false;
  /// Whether it puts <tool_response> around a result.
  bool tags_results = false;
  bool writes_reasoning = false;
  /// The member that it reads reasoning from, if that is not one of the usual two.
  std::string_view reasoning_key{};
  /// Whether reasoning is a part of the content instead.
  bool has_thinking_parts = false;
  Inline inline_reasoning = Inline::stays;
  /// Otherwise these roles are passed as "system" and "tool".
  bool knows_developer = true;
  bool knows_ipython = true;
};

/// Finds out by rendering short conversations in each form. A replica adapts only the content, without which
/// the template would fail. `variables` is a dict. Throws jinja::LimitExceeded.
Dialect learn_dialect(const Renderer& renderer, const Data& variables, bool is_replica);

}  // namespace tokenmill::chat
