#include "encoders/chat/template_source.h"

#include <filesystem>
#include <map>
#include <stdexcept>
#include <variant>
#include <vector>

#include "base/cache_root.h"
#include "base/file.h"
#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"
#include "encoders/chat/jinja_format.h"
#include "encoders/chat/media/families.h"
#include "encoders/chat/named/built_in.h"
#include "encoders/chat/named/named_format.h"
#include "encoders/chat/named/swift_behaviour.h"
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

/// A reply of the converter, as tokenmill/_swift/cache.py describes it. Null without a converter.
Json ask_converter(const std::string& name, const ChatOptions& options, const TemplateConverter& convert) {
  if (!convert) return {};
  Json request = Json::object({{"name", name}});
  if (options.swift_version) request.set("version", named::SwiftBehaviour(options.swift_version).name);
  if (const auto style = options.template_variables.find("agent_template");
      style != options.template_variables.end())
    request.set("agent_template", style->second);
  try {
    request.set("cache", cache_root().string());
  } catch (const Error&) {
    request.set("cache", Json());  // Then each use converts anew.
  }
  return Json::parse(convert(request.dump()));
}

/// Whether ms-swift's own definition, if it is at hand, can do more than the built-in one.
bool is_better_converted(const ChatOptions& options) {
  const auto style = options.template_variables.find("agent_template");
  return !named::SwiftBehaviour(options.swift_version).is_current ||
         (style != options.template_variables.end() && style->second.find("hermes") > 1 &&
          style->second.find("llama3") > 1);
}

[[noreturn]] void reject_choice(const std::string& choice, const SourcesByName& own, const Json& reply) {
  if (!reply["refusal"].is_null()) {
    throw TokenizerError(
        "cannot use the chat template " + quote(choice) + ": " + printable(reply["refusal"].as_string()),
        printable(reply["remedy"].string_or("")));
  }
  std::vector<std::string> names = named::built_in_names();
  for (const auto& [name, source] : own) names.push_back(name);
  const std::string listed = quote_list(names);
  if (!reply["names"].is_null()) {
    for (const Json& name : reply["names"].as_array()) names.push_back(name.as_string());
  }
  const std::string near = named::suggest_template(choice, names);
  throw TokenizerError(
      "the chat template " + quote(choice, 300) + " is no file and no known name" + near,
      "The names are " + listed + ", and those of ms-swift. " + printable(reply["remedy"].string_or("")));
}

Chosen choose_template(const Tokenizer& tokenizer, const ChatOptions& options,
                       const TemplateConverter& convert) {
  const std::string& choice = options.chat_template;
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
    const std::optional<Json> built_in = named::find_built_in(choice);
    if (built_in && !is_better_converted(options)) return *built_in;
    if (std::error_code unreadable; !built_in && std::filesystem::is_regular_file(choice, unreadable))
      return read_template_file(choice);
    const Json reply = utf8::is_valid(choice) ? ask_converter(choice, options, convert) : Json();
    const bool fits =
        built_in && named::is_built_in_for(choice, named::SwiftBehaviour(options.swift_version));
    if (Json converted = reply["definition"]; !converted.is_null()) {
      if (fits && built_in->contains("media") && !converted.contains("media"))
        converted.set("media", (*built_in)["media"]);
      return converted;
    }
    // A style that could not be converted is refused in the first record with tools.
    if (fits) return *built_in;
    reject_choice(choice, own, reply);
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
                                              const ChatServices& services,
                                              std::optional<bool> split_special_tokens) {
  const Chosen chosen = choose_template(tokenizer, options, services.template_converter);
  if (const auto* sources = std::get_if<TemplateSources>(&chosen))
    return std::make_unique<JinjaFormat>(*sources, tokenizer, options, services.jinja_fallback,
                                         split_special_tokens);
  return make_named_format(options.chat_template, std::get<Json>(chosen), tokenizer, options,
                           services.jinja_fallback, split_special_tokens);
}

}  // namespace tokenmill::chat
