#include "encoders/chat/template_source.h"

#include <filesystem>
#include <map>
#include <stdexcept>
#include <variant>
#include <vector>

#include "base/file.h"
#include "base/near_names.h"
#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"
#include "encoders/chat/jinja_format.h"
#include "encoders/chat/media/families.h"
#include "encoders/chat/named/built_in.h"
#include "encoders/chat/named/named_format.h"
#include "tokenizer/engine.h"
#include "tokenmill/error.h"

namespace tokenmill::chat {
namespace {

using SourcesByName = std::map<std::string, std::string>;

/// Jinja text, or the fields of a named template.
using Chosen = std::variant<TemplateSources, Json>;

constexpr std::uint64_t kMaxTemplateBytes = 16 << 20;

/// A config holds one template, a list of names and templates, or an object of them.
SourcesByName templates_in(const Json& config) {
  const Json& given = config["chat_template"];
  SourcesByName all;
  if (given.is_string()) {
    all["default"] = given.as_string();
  } else if (given.is_array()) {
    for (const Json& one : given.as_array()) all[one.at("name").as_string()] = one.at("template").as_string();
  } else if (!given.is_null()) {
    for (const auto& [name, source] : given.as_object()) all[name] = source.as_string();
  }
  return all;
}

/// The template that transformers uses if none is named, or null.
const std::string* default_template(const SourcesByName& all, bool has_tools) {
  const auto found = all.find(has_tools && all.contains("tool_use") ? "tool_use" : "default");
  return found != all.end() ? &found->second : nullptr;
}

TemplateSources defaults_of(const SourcesByName& all, const std::string& owner) {
  const std::string* usual = default_template(all, false);
  if (usual == nullptr) {
    throw TokenizerError(
        printable(owner) + (all.empty() ? " has no chat template" : " has no default chat template"),
        "Use the model's instruct version, or name a template with ‹--chat-template›.");
  }
  const std::string* with_tools = default_template(all, true);
  return {*usual, with_tools != usual ? std::optional(*with_tools) : std::nullopt};
}

Chosen read_template_file(const std::string& file) {
  if (std::filesystem::file_size(file) > kMaxTemplateBytes)
    throw TokenizerError(printable(file) + " is larger than a chat template may be, " +
                         format_bytes(kMaxTemplateBytes));
  std::string text = read_file(file);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (!utf8::is_valid(text)) throw TokenizerError(printable(file) + " is not UTF-8 text");
  // A named template's {{QUERY}} is valid Jinja too, so the content is checked as well as the extension.
  const bool looks_like_definition =
      trim(text).starts_with('{') && trim(trim(text).substr(1)).starts_with('"') &&
      (text.find("{{QUERY}}") != text.npos || text.find(R"("base")") != text.npos);
  if (!ascii_lower(file).ends_with(".json") && !looks_like_definition) return TemplateSources{text};
  Json fields = Json::parse(text);
  if (fields.contains("prompt") || fields.contains("base")) return fields;
  return defaults_of(templates_in(fields), file);
}

[[noreturn]] void reject_choice(const std::string& choice, const SourcesByName& own) {
  std::vector<std::string> names = named::built_in_names();
  for (const auto& [name, source] : own) names.push_back(name);
  const std::string near = suggest(choice, names);
  throw TokenizerError("the chat template " + quote(choice, 300) + " is no file and no known name" + near,
                       "The names are " + quote_list(names) +
                           ". For another of ms-swift's, make a file with: python -m tokenmill.swift NAME");
}

Chosen choose_template(const Tokenizer& tokenizer, const std::string& choice) {
  if (choice.find("{{") != choice.npos || choice.find("{%") != choice.npos) {
    if (!utf8::is_valid(choice)) throw std::invalid_argument("the chat template is not UTF-8 text");
    return TemplateSources{choice};
  }
  try {
    const SourcesByName own = templates_in(tokenizer.engine().source().config);
    if (const auto source = choice.empty() ? processor_template(tokenizer) : std::nullopt)
      return TemplateSources{*source, {}, own.size() == 1 && own.begin()->second == *source};
    if (choice.empty()) {
      TemplateSources sources = defaults_of(own, tokenizer.name());
      sources.are_default = true;
      return sources;
    }
    if (own.contains(choice)) return TemplateSources{own.at(choice)};
    if (std::optional<Json> fields = named::find_built_in(choice)) return std::move(*fields);
    if (std::error_code unreadable; std::filesystem::is_regular_file(choice, unreadable))
      return read_template_file(choice);
    reject_choice(choice, own);
  } catch (const JsonError& error) {
    throw TokenizerError("cannot read the chat template of " +
                         printable(choice.empty() ? tokenizer.name() : choice) + ": " + error.what());
  }
}

}  // namespace

std::string template_to_apply(const Tokenizer& tokenizer, const std::optional<std::string>& choice,
                              bool has_tools) {
  const Json& config = tokenizer.engine().source().config;
  // In transformers, a model's only template has no name.
  if (choice && config["chat_template"].is_string()) return *choice;
  const SourcesByName own = templates_in(config);
  if (choice) return own.contains(*choice) ? own.at(*choice) : *choice;
  if (const std::string* source = default_template(own, has_tools)) return *source;
  std::vector<std::string> names;
  for (const auto& [name, source] : own) names.push_back(name);
  throw std::invalid_argument("the tokenizer has no default chat template, so pass chat_template" +
                              (names.empty() ? "" : "; its templates are named " + quote_list(names)));
}

std::unique_ptr<const ChatFormat> make_format(const Tokenizer& tokenizer, const ChatOptions& options,
                                              const JinjaFallback& fallback,
                                              std::optional<bool> split_special_tokens) {
  const Chosen chosen = choose_template(tokenizer, options.chat_template);
  if (const auto* sources = std::get_if<TemplateSources>(&chosen))
    return std::make_unique<JinjaFormat>(*sources, tokenizer, options, fallback, split_special_tokens);
  return make_named_format(options.chat_template, std::get<Json>(chosen), tokenizer, options,
                           split_special_tokens);
}

}  // namespace tokenmill::chat
