#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "encoders/chat/answers.h"
#include "encoders/chat/chat_format.h"
#include "encoders/chat/placed_tokens.h"
#include "tokenmill/chat.h"

namespace tokenmill::chat {

struct TemplateSources {
  std::string usual;
  /// For conversations with tools, if the model has a template of its own for them.
  std::optional<std::string> tool_use{};
};

/// A model's own template. The ids are those of the whole rendered text, as in transformers.
class JinjaFormat final : public ChatFormat {
 public:
  /// Throws TokenizerError and std::invalid_argument.
  JinjaFormat(const TemplateSources& sources, const Tokenizer& tokenizer, const ChatOptions& options,
              const JinjaFallback& fallback, bool split_special_tokens);

  Row encode(const RowRequest& request) const override;
  Json identity() const override { return identity_; }

 private:
  std::shared_ptr<const TurnSyntax> syntax_for(const Renderer& renderer, const Data& variables,
                                               const Data& own) const;

  Arena arena_;
  Data variables_;
  std::optional<Renderer> usual_;
  std::optional<Renderer> tool_use_;
  std::vector<std::string> end_of_turn_;
  TokenPlacer placer_;
  Json identity_;

  std::shared_ptr<const TurnSyntax> usual_syntax_;
  /// For the other template, and for records with variables of their own.
  mutable std::mutex mutex_;
  mutable std::map<std::pair<const Renderer*, std::string>, std::shared_ptr<const TurnSyntax>> syntaxes_;
};

}  // namespace tokenmill::chat
