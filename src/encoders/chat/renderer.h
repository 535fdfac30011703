#pragma once

#include <memory>
#include <optional>
#include <string>

#include "encoders/chat/conversation.h"
#include "jinja/template.h"
#include "tokenmill/chat.h"

namespace tokenmill::chat {

/// Templates compare and measure the values of these keys, so for Jinja2 they get no marks unless they could
/// spell a token. Nor do any keys.
inline bool is_label_key(const Data& key) {
  return key.is_text("type") || key.is_text("id") || key.is_text("tool_call_id");
}

/// Runs a template in tokenmill's own evaluator or, where that gives up, in Jinja2. Threads may share one.
class Renderer {
 public:
  Renderer(std::string source, JinjaFallback fallback, std::shared_ptr<const jinja::Clock> clock = {});

  struct Result : jinja::Rendering {
    /// What the evaluator lacked, if Jinja2 had to render.
    std::string lacked{};
  };

  /// `variables` is a dict. Throws jinja::Failure, jinja::LimitExceeded, and jinja::Unsupported if there is
  /// no fallback or it loses the marks.
  Result render(const Data& variables) const;

  const std::string& source() const { return source_; }
  bool mentions(std::string_view text) const { return jinja::find_text(source_, text) != text.npos; }
  /// Whether the source has the text as a string of its own.
  bool quotes(std::string_view text) const;

 private:
  jinja::Rendering ask_fallback(const Data& variables, const jinja::Limits& limits) const;

  std::string source_;
  JinjaFallback fallback_;
  std::shared_ptr<const jinja::Clock> clock_;
  std::optional<jinja::Template> template_;
  std::string lacked_;
};

}  // namespace tokenmill::chat
