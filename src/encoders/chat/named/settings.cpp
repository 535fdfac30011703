#include "encoders/chat/named/settings.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/file.h"
#include "base/hash.h"
#include "base/near_names.h"
#include "base/printable.h"
#include "base/require.h"
#include "base/utf8.h"
#include "encoders/chat/named/built_in.h"
#include "encoders/chat/template_variables.h"
#include "jinja/printing.h"
#include "jinja/strings.h"

namespace tokenmill::chat::named {
namespace {

std::optional<bool> flag_in(const Data& variables, std::string_view name) {
  const Data& value = variables[name];
  if (!is_set(value)) return std::nullopt;
  require(value.is_whole(), "the template variable " + std::string(name) + " is not true or false");
  return jinja::is_true(value);
}

std::optional<std::string_view> text_in(const Data& variables, std::string_view name) {
  const Data& value = variables[name];
  if (!is_set(value)) return std::nullopt;
  require(value.is(Kind::string), "the template variable " + std::string(name) + " is not text");
  return value.text();
}

void check_variable_names(const ChatOptions& options, const Json& steps) {
  const std::vector<std::string> known = {
      "default_system",  "agent_template",          "enable_thinking",           "preserve_thinking",
      "response_prefix", "add_non_thinking_prefix", "disable_ignore_empty_think"};
  for (const auto& [name, value] : options.template_variables) {
    const bool is_read_by_steps = steps.dump().find("options." + name + " ") != std::string::npos;
    require(name.ends_with("_token") || std::ranges::count(known, name) != 0 || is_read_by_steps,
            "a named template has no variable " + quote(name) + suggest(name, known));
  }
}

/// A converted definition names the version that it was taken from.
SwiftBehaviour behaviour_for(const Json& fields, const ChatOptions& options) {
  if (fields["swift_version"].is_null()) return SwiftBehaviour(options.swift_version);
  const std::string& own = fields["swift_version"].as_string();
  const auto* const found = std::ranges::find(SwiftBehaviour::kNames, own);
  if (found == SwiftBehaviour::kNames.end())
    throw JsonError("its swift_version " + quote(own) + " is none that tokenmill follows");
  const auto version = static_cast<ChatOptions::SwiftVersion>(found - SwiftBehaviour::kNames.begin());
  require(options.swift_version.value_or(version) == version,
          "the chat template is that of ms-swift " + own + ", so ‹--swift-version› cannot name another");
  return SwiftBehaviour(version);
}

/// The releases of ms-swift 3 changed these rules one by one, so a definition may set each.
SwiftBehaviour with_own_rules(SwiftBehaviour swift, const Json& rules) {
  static const std::map<std::string_view, bool SwiftBehaviour::*> known{
      {"opens_with_tokenizer_suffix", &SwiftBehaviour::opens_with_tokenizer_suffix},
      {"closes_with_tokenizer_suffix", &SwiftBehaviour::closes_with_tokenizer_suffix},
      {"has_stop_words", &SwiftBehaviour::has_stop_words},
      {"reads_message_loss", &SwiftBehaviour::reads_message_loss},
      {"masks_first_token", &SwiftBehaviour::masks_first_token},
      {"splits_at_empty_answer", &SwiftBehaviour::splits_at_empty_answer},
      {"forces_suffix_labels", &SwiftBehaviour::forces_suffix_labels},
      {"masks_first_token_after_truncation", &SwiftBehaviour::masks_first_token_after_truncation},
      {"trains_last_separator", &SwiftBehaviour::trains_last_separator},
      {"last_turn_spans_tool_calls", &SwiftBehaviour::last_turn_spans_tool_calls},
      {"has_fixed_thinking_prefixes", &SwiftBehaviour::has_fixed_thinking_prefixes}};
  if (rules.is_null()) return swift;
  for (const auto& [name, value] : rules.as_object()) {
    const auto found = known.find(name);
    if (found == known.end()) throw JsonError("its swift_rules have no rule " + quote(name));
    swift.*found->second = value.as_bool();
  }
  return swift;
}

/// A dict of the texts of those files that the model's folder has.
Data read_model_texts(const std::filesystem::path& folder, const std::vector<std::string>& names,
                      Arena& arena) {
  constexpr std::uint64_t kMaxBytes = 1 << 20;
  std::vector<Data> members;
  for (const std::string& name : names) {
    std::error_code unreadable;
    if (std::filesystem::file_size(folder / name, unreadable) > kMaxBytes) continue;
    const std::string text = read_file(folder / name);
    require(utf8::is_valid(text), printable((folder / name).string()) + " is not UTF-8 text");
    for (const std::string_view one : {std::string_view(name), std::string_view(text)})
      members.push_back(jinja::string(arena.copy(one)));
  }
  return jinja::dict(arena, members);
}

/// The definition's steps for tools are those of its own style.
void choose_style(std::string_view style, Json& fields) {
  if (fields["agent_template"] == Json(style)) return;
  fields.set("agent_template", style);
  if (Json steps = fields["steps"]; steps.is_object()) {
    steps.erase("tools_system");
    fields.set("steps", std::move(steps));
  }
  for (const char* key : {"react_keywords", "tool_prompt"}) fields.erase(key);
}

void drop_chatml_newline(Pieces& suffix) {
  if (suffix.size() != 1 || suffix[0].segments.empty()) return;
  if (std::string& text = suffix[0].segments[0].text; text == "<|im_end|>\n") text.pop_back();
}

/// Adds the suffix's own text and the EOS token, so that an answer which ends with one gets no second.
void add_usual_stop_words(Definition& definition, const Data& variables) {
  if (!definition.suffix.empty() && !definition.suffix.back().segments.empty()) {
    const std::string_view end = jinja::strip_spaces(definition.suffix.back().segments[0].text);
    if (!end.empty()) definition.stop_words.emplace_back(end);
  }
  if (const auto eos = text_in(variables, "eos_token")) definition.stop_words.emplace_back(*eos);
}

}  // namespace

Thinking Thinking::with(const Data& variables) const {
  const auto either = [](const auto& own, const auto& usual) { return own ? own : usual; };
  return {either(flag_in(variables, "enable_thinking"), is_enabled),
          either(flag_in(variables, "preserve_thinking"), is_preserved),
          either(text_in(variables, "response_prefix"), response_prefix)};
}

Settings::Settings(std::string template_name, const Json& fields, const Tokenizer& tokenizer,
                   const ChatOptions& options, const JinjaFallback& fallback)
    : name(std::move(template_name)),
      swift(with_own_rules(behaviour_for(fields, options), fields["swift_rules"])),
      train(options.row_per_answer ? Train::last : train_of(options)),
      stores_weights(options.loss_scale),
      is_replica(options.replica),
      always_trains_suffix(options.replica || options.swift_version) {
  Json all = with_base(fields);
  check_variable_names(options, all["steps"]);
  if (const Json& harm = all["needs_replica"]; !harm.is_null())
    require(is_replica, printable(harm.as_string()) + "; pass ‹--replica› to get those rows all the same");
  const Data& variables = variables_ = template_variables(tokenizer, options, arena_);
  if (const auto text = text_in(variables, "default_system")) all.set("default_system", *text);
  if (const auto style = text_in(variables, "agent_template")) choose_style(*style, all);
  definition = read_definition(all, tokenizer, variables, fallback);
  const std::filesystem::path folder = (std::filesystem::path(tokenizer.name()) / "").parent_path();
  files_ = read_model_texts(folder, definition.model_files, arena_);
  model_name_ = jinja::string(arena_.copy(std::string_view(folder.filename().native())));
  thinking = thinking.with(variables);
  adds_non_thinking_prefix = flag_in(variables, "add_non_thinking_prefix").value_or(true);

  std::vector<std::string> rules = options.weigh;
  if (swift.has_loss_scale_rules) {
    const bool is_hybrid = definition.is_thinking && !definition.non_thinking_prefix.empty();
    if (is_hybrid && !flag_in(variables, "disable_ignore_empty_think").value_or(false) &&
        std::ranges::count(rules, "ignore_empty_think") == 0)
      rules.emplace_back("ignore_empty_think");
  } else {
    require(rules.empty(), "‹--weigh› is for ms-swift 4.5.2, and no earlier version");
  }
  require(swift.has_thinking || !definition.is_thinking,
          "ms-swift had no thinking templates such as " + quote(name) + " in that version");
  if (!swift.has_chatml_newline && fields["swift_version"].is_null()) drop_chatml_newline(definition.suffix);
  weighing = Weighing(rules);
  require(weighing.is_binary() || stores_weights,
          "labels cannot hold the weights of ‹--weigh›; pass ‹--loss-scale› to store them");
  add_usual_stop_words(definition, variables);
  if (!swift.has_stop_words) definition.stop_words.clear();

  all.erase("about");
  identity = Json::object({{"xxh128", hash128(all.dump())},
                           {"variables", jinja::to_json(arena_, variables).text()},
                           {"weigh", Json::Array(rules.begin(), rules.end())},
                           {"swift_version", swift.name},
                           {"always_trains_suffix", always_trains_suffix}});
  if (files_.size != 0)
    identity.set("model_files",
                 hash128(jinja::to_json(arena_, jinja::list(arena_, {files_, model_name_})).text()));
  // A file's name is left out, so that moving the file asks for no new build.
  if (find_built_in(name)) identity.set("name", name);
}

StepScope Settings::scope_for(const Conversation& conversation, Arena& arena) const {
  const bool has_own = swift.reads_record_template_kwargs && conversation.variables.is_given();
  return {arena, jinja::dict(arena, {{"options", variables_},
                                     {"record", has_own ? conversation.variables : jinja::dict(arena, {})},
                                     {"files", files_},
                                     {"model_name", model_name_}})};
}

}  // namespace tokenmill::chat::named
