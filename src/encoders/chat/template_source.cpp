#include "encoders/chat/template_source.h"

#include <filesystem>

#include "base/file.h"
#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"
#include "tokenizer/engine.h"
#include "tokenmill/error.h"

namespace tokenmill::chat {
namespace {

using NamedTemplates = std::map<std::string, std::string>;

constexpr std::uint64_t kMostTemplateBytes = 16 << 20;

/// A config holds one template, a list of names and templates, or an object of them.
NamedTemplates templates_in(const Json& config) {
  const Json& given = config["chat_template"];
  NamedTemplates all;
  if (given.is_string()) {
    all["default"] = given.as_string();
  } else if (given.is_array()) {
    for (const Json& one : given.as_array()) all[one.at("name").as_string()] = one.at("template").as_string();
  } else if (!given.is_null()) {
    for (const auto& [name, source] : given.as_object()) all[name] = source.as_string();
  }
  return all;
}

NamedTemplates templates_in_file(const std::filesystem::path& file) {
  if (std::filesystem::file_size(file) > kMostTemplateBytes)
    throw TokenizerError(printable(file.string()) + " is larger than a chat template may be, " +
                         format_bytes(kMostTemplateBytes));
  std::string text = read_file(file);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (!utf8::is_valid(text)) throw TokenizerError(printable(file.string()) + " is not UTF-8 text");
  return file.extension() == ".json" ? templates_in(Json::parse(text)) : NamedTemplates{{"default", text}};
}

TemplateSources defaults_of(const NamedTemplates& all, const std::string& owner) {
  if (!all.contains("default")) {
    throw TokenizerError(
        printable(owner) + (all.empty() ? " has no chat template" : " has no default chat template"),
        "Use the model's instruct version, or name a template with --chat-template.");
  }
  TemplateSources sources{all.at("default")};
  if (all.contains("tool_use")) sources.tool_use = all.at("tool_use");
  return sources;
}

}  // namespace

TemplateSources find_templates(const Tokenizer& tokenizer, const std::string& choice) {
  if (choice.find("{{") != choice.npos || choice.find("{%") != choice.npos) {
    if (!utf8::is_valid(choice)) throw std::invalid_argument("the chat template is not UTF-8 text");
    return {choice};
  }
  try {
    const NamedTemplates own = templates_in(tokenizer.engine().source().config);
    if (choice.empty()) return defaults_of(own, tokenizer.name());
    if (own.contains(choice)) return {own.at(choice)};
    if (std::error_code unreadable; std::filesystem::is_regular_file(choice, unreadable))
      return defaults_of(templates_in_file(choice), choice);
    std::vector<std::string> names;
    for (const auto& [name, source] : own) names.push_back(name);
    throw TokenizerError("the chat template " + quote(choice) + " is no file" +
                         (names.empty() ? "" : ", and the tokenizer's own are named " + quote_list(names)));
  } catch (const JsonError& error) {
    throw TokenizerError("cannot read the chat template of " +
                         printable(choice.empty() ? tokenizer.name() : choice) + ": " + error.what());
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

}  // namespace tokenmill::chat
