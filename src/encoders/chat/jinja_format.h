#pragma once

#include <optional>
#include <string>

#include "encoders/chat/chat_format.h"
#include "encoders/chat/labels/answers.h"
#include "encoders/chat/placed_tokens.h"
#include "tokenmill/chat.h"

namespace tokenmill::chat {

struct TemplateSources {
  std::string usual;
  /// For conversations with tools, if the model has a template of its own for them.
  std::optional<std::string> tool_use{};
  /// Whether the tokenizer would choose these by itself.
  bool are_default = false;
};

/// A model's own template. The ids are those of the whole rendered text, as in transformers.
class JinjaFormat final : public ChatFormat {
 public:
  /// Throws TokenizerError and std::invalid_argument.
  JinjaFormat(const TemplateSources& sources, const Tokenizer& tokenizer, const ChatOptions& options,
              const JinjaFallback& fallback, std::optional<bool> split_special_tokens);

  Row encode(const RowRequest& request) const override;
  Json identity() const override { return identity_; }
  Json as_chat_template() const override;
  std::shared_ptr<jinja::Clock> clock() const override { return clock_; }
  bool may_read(std::string_view member) const override;

 private:
  struct Template {
    Renderer renderer;
    Dialect dialect;
  };

  std::vector<Answer> answers_in(const RenderRequest& rendered, const RowRequest& request,
                                 TracedChat& chat) const;
  void replace_foreign_stop(const TracedChat& chat, bool is_last, Answer& answer) const;

  Tokenizer tokenizer_;
  /// The first of --end-of-turn, or empty.
  std::string given_stop_;
  Arena arena_;
  Data variables_;
  /// Jinja that sets the variables which the options gave.
  std::string prelude_;
  bool is_default_;
  bool is_replica_;
  StopTokens stops_;
  /// The usual one, and perhaps one for tools.
  std::vector<Template> templates_;
  std::optional<TokenPlacer> placer_;
  Json identity_;
  std::shared_ptr<jinja::Clock> clock_;
};

}  // namespace tokenmill::chat
