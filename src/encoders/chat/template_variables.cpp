#include "encoders/chat/template_variables.h"

#include <fmt/format.h>

#include "base/ascii.h"
#include "base/printable.h"
#include "base/utf8.h"
#include "jinja/literal.h"
#include "jinja/printing.h"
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

std::string jinja_literal(const Data& value) {
  if (value.is(Kind::none)) return "none";
  if (Arena arena; !value.is(Kind::list) && !value.is(Kind::dict))
    return std::string(jinja::to_json(arena, value).text());
  std::string items;
  for (std::size_t i = 0; i < value.size; ++i) {
    if (i != 0) items += ", ";
    items += value.is(Kind::list) ? jinja_literal(value.items[i])
                                  : jinja_literal(value.key(i)) + ": " + jinja_literal(value.value(i));
  }
  return value.is(Kind::list) ? "[" + items + "]" : "{" + items + "}";
}

std::string variables_as_jinja(const Data& variables, const ChatOptions& options) {
  const auto is_in_name = [](char c) { return is_ascii_letter(c) || is_ascii_digit(c) || c == '_'; };
  std::string source;
  for (const auto& [name, text] : options.template_variables) {
    if (!std::ranges::all_of(name, is_in_name) || is_ascii_digit(name[0])) continue;
    const std::string set = fmt::format("{{%- set {} = {} %}}", name, jinja_literal(variables[name]));
    // transformers always passes its own tokens, and None for the documents.
    source += name.ends_with("_token")
                  ? set
                  : fmt::format("{{%- if {0} is not defined or {0} is none %}}{1}{{%- endif %}}", name, set);
    source += '\n';
  }
  return source;
}

}  // namespace tokenmill::chat
