#include "encoders/chat/named/as_jinja.h"

#include <fmt/format.h>

#include <algorithm>

#include "encoders/chat/template_variables.h"
#include "jinja/template.h"
#include "records/record.h"

namespace tokenmill::chat::named {
namespace {

// It follows rounds.cpp, thinking.cpp and drafting.cpp. JinjaWriter sets the names that it does not.
constexpr std::string_view kJinjaBody = R"jinja(
{%- set state = namespace(round=0, question=0, last=0, results='', audios=0) %}
{%- macro text(content) %}
  {%- if content is string %}{{- content }}
  {%- elif content is mapping or content is number or (content and content[0].type is not defined) %}{{- content | tojson }}
  {%- elif content %}{%- for part in content %}
    {%- if part.type == 'text' %}{{- part.text }}
    {%- elif media[part.type] %}
      {%- set state.audios = state.audios + (1 if part.type == 'audio' else 0) %}
      {{- media[part.type] | replace('{{NUMBER}}', state.audios | string) }}
    {%- else %}{{- raise_exception('only the code of the model can write a part of the type ' ~ part.type) }}
    {%- endif %}
  {%- endfor %}{%- endif %}
{%- endmacro %}
{%- macro calls(message) %}
  {%- for call in message.tool_calls or [] %}
    {%- set function = call.function or call %}
    {%- set arguments = function.arguments if function.arguments is string else (function.arguments or {}) | tojson %}
    {%- set start = ('' if loop.first else '\n') ~ ('<tool_call>\n' if style == 'hermes' else '') %}
    {{- start ~ '{"name": ' ~ function.name | tojson ~ (', "arguments": ' if style == 'hermes' else ', "parameters": ') }}
    {{- arguments ~ '}' ~ ('\n</tool_call>' if style == 'hermes' else '') }}
  {%- endfor %}
{%- endmacro %}
{%- set has_system = messages[0].role in ('system', 'developer') %}
{%- set given_system = rewritten('system', text(messages[0].content), []) if has_system else usual_system %}
{%- set turns = messages[1:] if has_system else messages %}
{%- set texts = turns | map(attribute='content') | list %}
{%- for message in turns %}
  {%- if message.role == 'user' %}{%- set state.question = loop.index0 %}{%- endif %}
  {%- if message.role != 'assistant' %}{%- set state.last = loop.index0 %}{%- endif %}
  {%- if (tools or message.tool_calls or message.role == 'tool') and style not in ('hermes', 'llama3') %}
    {{- raise_exception('this template has no style for tools') }}
  {%- endif %}
{%- endfor %}
{%- if tools and style == 'hermes' %}
  {%- set system = (given_system or '') ~ tools_start ~ tools | map('tojson') | join('\n') ~ tools_end %}
{%- else %}{%- set system = given_system %}{%- endif %}
{%- set plain_system = system %}
{%- set is_default = not has_system and system is not none %}
{%- set system = (own_system(system, is_default) or none) if own_system is defined else system %}
{%- set thinks = enable_thinking if enable_thinking is defined else thinks_by_default %}
{%- set about_last = add_generation_prompt or trains_last %}
{%- set kept = preserve_thinking if preserve_thinking is defined else keeps_by_default %}
{%- set keeps_history = kept if kept is not none else (not about_last or not (is_thinking or thinks)) %}
{%- set usual_words = own_response_prefix() if own_response_prefix is defined else thinking_prefix if thinks else plain_prefix %}
{%- set opening_words = response_prefix_given if response_prefix_given is not none else usual_words %}
{{- opening ~ (with_system(system) if system and not system_in_prompt else without_system(system or '')) }}
{%- for message in turns %}
  {%- set before = turns[loop.index0 - 1].role if not loop.first else 'system' %}
  {%- set after = turns[loop.index].role if not loop.last else 'none' %}
  {%- if message.role == 'user' and before in ('system', 'assistant') and (loop.first or separator is not none) %}
    {%- set query %}
      {%- if loop.first and tools and style == 'llama3' %}
        {{- tools_start }}{%- for tool in tools %}{{- tool | tojson(indent=4) ~ '\n\n' }}{%- endfor %}
      {%- endif %}
      {{- rewritten('user', text(message.content), texts if loop.last else []) }}
    {%- endset %}
    {%- set query = first_query(plain_system, is_default, query) if loop.first and first_query is defined else query %}
    {%- set asked = prompt(query, state.round, system if loop.index0 == state.last else none) %}
    {%- set is_bare = loop.last and not opening_words and asked.endswith(newline_ends) %}
    {{- ('' if loop.first else separator) ~ (asked[:-1] if is_bare else asked) }}
    {%- set state.round = state.round + 1 %}
  {%- elif message.role == 'assistant' and before in ('user', 'tool') %}
    {%- set thought = message.reasoning_content if writes_reasoning else none %}
    {%- set said = ('<think>\n' ~ thought.strip('\n') ~ '\n</think>\n\n' if thought else '') ~ text(message.content) %}
    {%- set said = rewritten('assistant', said, texts if loop.last else []) if said or not message.tool_calls else '' %}
    {%- set first = answer(said or calls(message)) %}
    {%- set is_history = loop.index0 < state.question %}
    {%- if is_history and not keeps_history %}
      {%- set first = history_prefix ~ first.split(thought_end)[-1].strip() %}
    {%- elif adds_prefix and (prefixes_after_results or before == 'user') and (prefixes_history or not about_last or not is_history)
             and not first.startswith(plain_prefix) and not first.startswith(thought_start) %}
      {%- set first = plain_prefix ~ first %}
    {%- endif %}
    {{- (space if first else '') ~ first ~ (calls(message) if said else '') }}
    {{- suffix if loop.last and not add_generation_prompt else '' }}
  {%- elif message.role == 'tool' and before in ('assistant', 'tool') and style == 'hermes' %}
    {%- set earlier = state.results ~ '\n' if before == 'tool' else '' %}
    {%- set state.results = earlier ~ '<tool_response>\n' ~ text(message.content) ~ '\n</tool_response>' %}
    {%- if after != 'tool' %}
      {{- separator ~ prompt(state.results, state.round, none) }}
      {%- set state.round = state.round + 1 %}
    {%- endif %}
  {%- elif message.role == 'tool' and before in ('assistant', 'tool') %}
    {{- '<|eot_id|>' if before != 'tool' else '' }}
    {{- '<|start_header_id|>tool<|end_header_id|>\n\n' ~ text(message.content) ~ '<|eot_id|>' }}
    {{- '<|start_header_id|>assistant<|end_header_id|>\n\n' if after != 'tool' else '' }}
    {%- set state.round = state.round + (1 if after != 'tool' else 0) %}
  {%- else %}{{- raise_exception('this template cannot write a message from the ' ~ message.role ~ ' after one from the ' ~ before) }}
  {%- endif %}
{%- endfor %}
{%- if turns[-1].role != 'assistant' %}
  {{- opening_words[:-1] if opening_words.endswith(newline_ends) else opening_words }}
{%- endif %})jinja";

std::string literal(std::string_view text) { return jinja_literal(jinja::string(text)); }

class JinjaWriter {
 public:
  JinjaWriter(const Settings& settings, const Tokenizer& tokenizer, const Surroundings& surroundings)
      : settings_(settings), it_(settings.definition), tokenizer_(tokenizer), surroundings_(surroundings) {}

  /// `space` goes before each answer: SentencePiece adds one to a text that is encoded on its own.
  std::string write(std::string_view space) {
    source_.clear();
    const bool is_hermes = it_.agent_template == "hermes";
    macro("without_system(system)", it_.prefix);
    macro("with_system(system)", it_.system_prefix.value_or(Pieces()));
    macro("prompt(query, round, system)", it_.prompt);
    set("opening", literal(spelled(surroundings_.opening)));
    set("separator", it_.chat_sep ? expression(*it_.chat_sep) : "none");
    set("suffix", surroundings_.closing.empty()
                      ? expression(it_.suffix) + " ~ " + literal(spelled(surroundings_.added_stop))
                      : literal(spelled(surroundings_.closing)));
    set("space", literal(space));
    set("usual_system", it_.default_system ? literal(*it_.default_system) : "none");
    set("system_in_prompt", has_slot(it_.prompt, Slot::system));
    set("style", literal(settings_.swift.has_tools && !it_.steps.tools_system ? it_.agent_template : ""));
    set("tools_start", literal(is_hermes                        ? kHermesToolsStart
                               : it_.agent_template == "llama3" ? kLlama3ToolsStart
                                                                : ""));
    set("tools_end", literal(is_hermes ? kHermesToolsEnd : ""));
    write_thinking();
    write_steps();
    std::string media;
    for (std::size_t i = 0; i < it_.media.tags.size(); ++i) {
      const std::string& tag = it_.media.tags[i];
      if (tag.find("{{MEDIA}}") == tag.npos)
        media += fmt::format("{}'{}': {}", media.empty() ? "" : ", ", kMediumNames[i], literal(tag));
    }
    set("media", "{" + media + "}");
    return source_.append(kJinjaBody.substr(1));
  }

 private:
  void write_thinking() {
    const Thinking& thinking = settings_.thinking;
    const std::optional<bool> keeps = thinking.is_preserved ? thinking.is_preserved : it_.preserve_thinking;
    set("is_thinking", it_.is_thinking);
    set("writes_reasoning", settings_.writes_reasoning());
    set("thinks_by_default",
        thinking.is_enabled.value_or(it_.is_thinking && it_.non_thinking_prefix.empty()));
    keeps ? set("keeps_by_default", *keeps) : set("keeps_by_default", std::string("none"));
    set("trains_last", settings_.train == Train::last);
    set("adds_prefix", settings_.adds_non_thinking_prefix);
    set("prefixes_history", it_.preserve_thinking.value_or(false));
    set("thinking_prefix", literal(it_.thinking_prefix));
    set("plain_prefix", literal(it_.non_thinking_prefix));
    set("history_prefix", literal(it_.history_thinking_prefix));
    set("response_prefix_given", thinking.response_prefix ? literal(*thinking.response_prefix) : "none");
  }

  void write_steps() {
    Arena arena;
    const Data shared = settings_.scope_for({}, arena).variables;
    const Steps& steps = it_.steps;
    if (steps.system || steps.first_query || steps.response_prefix) {
      for (const std::string_view name : {"options", "files", "model_name"})
        set(name, jinja_literal(shared[name]));
      set("record", std::string("{'enable_thinking': enable_thinking | default(none), "
                                "'reasoning_effort': reasoning_effort | default(none)}"));
    }
    const auto step = [&](std::string_view signature, const Step& one, std::string_view otherwise = {}) {
      if (one || !otherwise.empty())
        source_ +=
            fmt::format("{{%- macro {} %}}{}{{% endmacro %}}\n", signature, one ? one.source() : otherwise);
    };
    step("rewritten(role, text, texts_if_last)", steps.message, "{{ text }}");
    step("answer(text)", steps.answer, "{{ text }}");
    step("own_system(system, is_default)", steps.system);
    step("first_query(system, is_default, query)", steps.first_query);
    step("own_response_prefix()", steps.response_prefix);
    std::string ends;
    for (const std::string& end : it_.drops_newline.after) ends += literal(end) + ",";
    set("newline_ends", "(" + ends + ")");
    set("thought_start", literal(it_.thought_marks[0]));
    set("thought_end", literal(it_.thought_marks[1]));
    set("prefixes_after_results", it_.prefixes_after_results);
  }

  void set(std::string_view name, const std::string& value) {
    source_ += fmt::format("{{%- set {} = {} %}}\n", name, value);
  }
  void set(std::string_view name, bool value) { set(name, std::string(value ? "true" : "false")); }

  void macro(std::string_view signature, const Pieces& pieces) {
    source_ +=
        fmt::format("{{%- macro {} %}}{{{{- {} }}}}{{%- endmacro %}}\n", signature, expression(pieces));
  }

  std::string spelled(std::span<const TokenId> ids) const {
    std::string text;
    for (const TokenId& id : ids) {
      const AddedTokens::Entry* added = tokenizer_.engine().added_tokens().find(id);
      text += added != nullptr ? added->token.content : tokenizer_.decode({&id, 1});
    }
    return text;
  }

  std::string expression(const Pieces& pieces) const {
    constexpr std::string_view kSlotValues[] = {"", " ~ (system or '')", " ~ query", " ~ round",
                                                " ~ (round + 1)"};
    std::string all = "''";
    for (const Piece& piece : pieces) {
      std::string one = literal(spelled(piece.ids));
      for (const auto& [text, slot] : piece.segments)
        one += " ~ " + literal(text) + std::string(kSlotValues[static_cast<int>(slot)]);
      const bool is_optional = &pieces == &it_.prompt && piece.has(Slot::system) && !piece.has(Slot::query);
      all += is_optional ? " ~ ('' if system is none else " + one + ")"
                         : " ~ " + one.substr(one.starts_with("\"\" ~ ") ? 5 : 0);
    }
    return all.starts_with("'' ~ ") ? all.substr(5) : all;
  }

  const Settings& settings_;
  const Definition& it_;
  const Tokenizer& tokenizer_;
  const Surroundings& surroundings_;
  std::string source_;
};

/// Joins the tokens' spellings. That serves to compare two rows, without the slow setup of a decoder.
std::string joined_tokens(const Tokenizer& tokenizer, std::span<const TokenId> ids) {
  std::string all;
  for (const TokenId id : ids) all += tokenizer.id_to_token(id).value_or("");
  return all;
}

bool renders_alike(const std::string& source, const Definition& it, const Tokenizer& tokenizer,
                   RowOf row_of) try {
  Arena arena;
  const jinja::Template compiled(source);
  const auto say = [&](Role role, std::string_view name, std::string_view text) {
    return Message{role,
                   jinja::dict(arena, {{"role", jinja::string(name)}, {"content", jinja::string(text)}})};
  };
  Conversation sample;
  for (int round = it.chat_sep ? 2 : 1; round != 0; --round)
    sample.messages.insert(sample.messages.end(), {say(Role::user, "user", "Who is it?"),
                                                   say(Role::assistant, "assistant", "The miller.")});
  for (const bool has_system : {false, true}) {
    if (has_system && !it.takes_system()) break;
    if (has_system) sample.messages.insert(sample.messages.begin(), say(Role::system, "system", "Be brief."));
    std::vector<Data> messages;
    messages.reserve(sample.messages.size());
    for (const Message& message : sample.messages) messages.push_back(message.fields);
    const Data variables = jinja::dict(arena, {{"messages", jinja::list(arena, messages)}});
    const std::string text = compiled.render(variables, jinja::Limits::for_input(source.size())).text;
    if (joined_tokens(tokenizer, tokenizer.encode(text, false)) !=
        joined_tokens(tokenizer, row_of(sample).ids))
      return false;
  }
  return true;
} catch (const std::runtime_error&) {
  return false;
}

bool is_beyond_jinja(const Definition& it) {
  return it.steps.prefixed || it.steps.shortened || it.decoder_prefix || it.always_answers;
}

}  // namespace

std::string write_as_jinja(const Settings& settings, const Tokenizer& tokenizer,
                           const Surroundings& surroundings, RowOf row_of) {
  std::string_view cause = "that ms-swift version writes earlier reasoning in its own way";
  if (is_beyond_jinja(settings.definition)) {
    cause = "it has rules of its own";
  } else if (!settings.swift.has_fixed_thinking_prefixes || !settings.definition.is_thinking) {
    JinjaWriter writer(settings, tokenizer, surroundings);
    for (const std::string_view space : {"", " "}) {
      std::string source = writer.write(space);
      if (renders_alike(source, settings.definition, tokenizer, row_of)) return source;
    }
    cause = "it encodes its pieces apart, and this tokenizer gives other tokens for their joined text";
  }
  return fmt::format(
      "{{{{- raise_exception({}) }}}}",
      literal(fmt::format("no Jinja template renders the rows of this dataset's named template: {}", cause)));
}

}  // namespace tokenmill::chat::named
