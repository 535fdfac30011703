#include "encoders/chat/template_variables.h"

#include "base/printable.h"
#include "base/utf8.h"
#include "jinja/literal.h"
#include "tokenizer/engine.h"

namespace tokenmill::chat {
namespace {

Data json_or_text(Arena& arena, const std::string& given) {
  if (!utf8::is_valid(given)) throw std::invalid_argument("a template variable is not UTF-8 text");
  const std::string_view text = arena.copy(std::string_view(given));
  try {
    return jinja::parse_literal(
        arena, text, text == "True" || text == "False" ? jinja::Notation::python : jinja::Notation::json);
  } catch (const jinja::Failure&) {
    return jinja::string(text);
  }
}

Data tokenizer_variables(const Tokenizer& tokenizer, Arena& arena) {
  std::vector<Data> members{jinja::string("documents"), jinja::none()};
  const auto add_tokens = [&](const Json& tokens) {
    if (!tokens.is_object()) return;
    for (const auto& [name, token] : tokens.as_object()) {
      const Json& content = token.is_object() ? token["content"] : token;
      if (!name.ends_with("_token") || !content.is_string()) continue;
      for (const std::string_view text : {std::string_view(name), std::string_view(content.as_string())})
        members.push_back(jinja::string(arena.copy(text)));
    }
  };
  const Json& config = tokenizer.engine().source().config;
  for (const Json* tokens :
       {&config, &config["extra_special_tokens"], &config["model_specific_special_tokens"]})
    add_tokens(*tokens);
  return jinja::dict(arena, members);
}

}  // namespace

Data template_variables(const Tokenizer& tokenizer, const ChatOptions& options, Arena& arena) {
  Data variables = tokenizer_variables(tokenizer, arena);
  for (const auto& [name, value] : options.template_variables) {
    if (name == "messages" || name == "tools" || name == "add_generation_prompt")
      throw std::invalid_argument(quote(name) + " cannot be set as a template variable");
    variables =
        jinja::with_member(arena, variables, arena.copy(std::string_view(name)), json_or_text(arena, value));
  }
  return variables;
}

}  // namespace tokenmill::chat
