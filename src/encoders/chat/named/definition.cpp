#include "encoders/chat/named/definition.h"

#include <algorithm>

#include "base/near_names.h"
#include "base/printable.h"
#include "tokenmill/error.h"

namespace tokenmill::chat::named {
namespace {

constexpr std::pair<std::string_view, Slot> kSlots[] = {{"{{SYSTEM}}", Slot::system},
                                                        {"{{QUERY}}", Slot::query},
                                                        {"{{ROUND0}}", Slot::round0},
                                                        {"{{ROUND1}}", Slot::round1}};

/// Each slot copies a message, so their count bounds how much larger a row is than its conversation.
constexpr std::size_t kMaxSlots = 16;

void check_keys(const Json& object, const std::vector<std::string>& known) {
  for (const auto& [key, value] : object.as_object()) {
    if (std::ranges::count(known, key) == 0)
      throw JsonError("there is no field " + quote(key) + suggest(key, known));
  }
}

class DefinitionReader {
 public:
  DefinitionReader(const Json& fields, const Tokenizer& tokenizer, const Data& tokens)
      : fields_(fields), tokenizer_(tokenizer), tokens_(tokens) {}

  /// Sets `target` unless the field is absent or null.
  template <typename Target, typename Read>
  void read(const std::string& key, Target& target, Read value_of) {
    keys_.push_back(key);
    try {
      if (!fields_[key].is_null()) target = std::invoke(value_of, fields_[key]);
    } catch (const JsonError& error) {
      throw JsonError("in " + quote(key) + ", " + error.what());
    }
  }

  template <typename Target>
  void read_pieces(const std::string& key, Target& target, std::initializer_list<Slot> allowed) {
    read(key, target, [&](const Json& given) { return pieces_of(given, allowed); });
  }

  void check_for_others() const { check_keys(fields_, keys_); }

  TokenId id_of(const Json& given) const {
    if (!given.is_string()) {
      if (given.as_count() < tokenizer_.id_limit()) return static_cast<TokenId>(given.as_count());
      throw TokenizerError(printable(tokenizer_.name()) + " has no id " + given.dump() +
                           ", which the chat template writes");
    }
    std::string_view name = given.as_string();
    if (!name.ends_with("_token_id"))
      throw JsonError(quote(name) + " is no id, nor a name like eos_token_id");
    name.remove_suffix(3);
    if (const Data& token = tokens_[name]; token.is(Kind::string)) {
      if (const std::optional<TokenId> id = tokenizer_.token_to_id(token.text())) return *id;
    }
    throw TokenizerError(
        printable(tokenizer_.name()) + " has no " + printable(name) + ", which the chat template writes",
        "Name one of its tokens with ‹--template-variable " + printable(name) + "=TOKEN›.");
  }

 private:
  static Piece text_piece(std::string_view text, std::initializer_list<Slot> allowed) {
    Piece piece;
    std::size_t done = 0;
    for (std::size_t at = text.find("{{"); at != text.npos; at = text.find("{{", at + 1)) {
      for (const auto& [spelling, slot] : kSlots) {
        if (!text.substr(at).starts_with(spelling)) continue;
        if (std::ranges::count(allowed, slot) == 0)
          throw JsonError(std::string(spelling) + " has no meaning");
        piece.segments.push_back({std::string(text.substr(done, at - done)), slot});
        done = at + spelling.size();
      }
    }
    piece.segments.push_back({std::string(text.substr(done))});
    return piece;
  }

  Pieces pieces_of(const Json& given, std::initializer_list<Slot> allowed) const {
    if (given.is_string()) return pieces_of(Json::Array{given}, allowed);
    Pieces pieces;
    std::size_t slots = 0;
    for (const Json& one : given.as_array()) {
      if (one.is_array()) {
        if (one.as_array().empty()) throw JsonError("a list of ids is empty");
        Piece& piece = pieces.emplace_back();
        for (const Json& id : one.as_array()) piece.ids.push_back(id_of(id));
      } else {
        slots += pieces.emplace_back(text_piece(one.as_string(), allowed)).segments.size() - 1;
      }
    }
    if (slots > kMaxSlots) throw JsonError("there are more than " + std::to_string(kMaxSlots) + " slots");
    return pieces;
  }

  const Json& fields_;
  const Tokenizer& tokenizer_;
  const Data& tokens_;
  std::vector<std::string> keys_{"base", "swift_version", "swift_rules", "needs_replica"};
};

std::vector<std::string> texts_of(const Json& list) {
  std::vector<std::string> texts;
  for (const Json& text : list.as_array()) texts.push_back(text.as_string());
  return texts;
}

std::vector<std::string> exactly(std::size_t count, const Json& list) {
  std::vector<std::string> texts = texts_of(list);
  if (texts.size() != count || std::ranges::count(texts, "") != 0)
    throw JsonError("there must be " + std::to_string(count) + " texts");
  return texts;
}

Steps steps_of(const Json& given, const JinjaFallback& fallback) {
  constexpr std::pair<const char*, Step Steps::*> kSteps[] = {{"message", &Steps::message},
                                                              {"answer", &Steps::answer},
                                                              {"system", &Steps::system},
                                                              {"first_query", &Steps::first_query},
                                                              {"prefixed", &Steps::prefixed},
                                                              {"shortened", &Steps::shortened},
                                                              {"response_prefix", &Steps::response_prefix},
                                                              {"tools_system", &Steps::tools_system},
                                                              {"tools_query", &Steps::tools_query},
                                                              {"calls", &Steps::calls},
                                                              {"results", &Steps::results},
                                                              {"unasked_results", &Steps::unasked_results}};
  Steps steps;
  std::vector<std::string> names;
  for (const auto& [name, step] : kSteps) {
    names.emplace_back(name);
    if (!given[name].is_null()) steps.*step = Step(given[name].as_string(), fallback);
  }
  check_keys(given, names);
  return steps;
}

NewlineRule newline_rule_of(const Json& given) {
  check_keys(given, {"after", "before"});
  NewlineRule rule{texts_of(given.at("after")), given.at("before").as_string()};
  if (!std::ranges::all_of(rule.after, [](const std::string& end) { return end.ends_with('\n'); }))
    throw JsonError(R"(a text of "after" ends with no newline)");
  return rule;
}

/// Only names, since a definition may be someone else's and its steps can put a file into the rows.
std::vector<std::string> model_files_of(const Json& list) {
  std::vector<std::string> names = texts_of(list);
  for (const std::string& name : names) {
    if (name.starts_with('.') || name.find('/') != name.npos)
      throw JsonError(quote(name) + " is no plain name of a file");
  }
  return names;
}

}  // namespace

bool Piece::has(Slot slot) const { return std::ranges::count(segments, slot, &Segment::slot) != 0; }

bool has_slot(const Pieces& pieces, Slot slot) {
  return std::ranges::any_of(pieces, [slot](const Piece& piece) { return piece.has(slot); });
}

Definition read_definition(const Json& fields, const Tokenizer& tokenizer, const Data& tokens,
                           const JinjaFallback& fallback) {
  Definition it;
  DefinitionReader in(fields, tokenizer, tokens);
  std::string about;
  in.read("about", about, &Json::as_string);
  in.read_pieces("prefix", it.prefix, {Slot::system});
  in.read_pieces("system_prefix", it.system_prefix, {Slot::system});
  in.read_pieces("prompt", it.prompt, {Slot::system, Slot::query, Slot::round0, Slot::round1});
  in.read_pieces("chat_sep", it.chat_sep, {});
  in.read_pieces("suffix", it.suffix, {});
  in.read("default_system", it.default_system, &Json::as_string);
  in.read("auto_add_bos", it.auto_add_bos, &Json::as_bool);
  in.read("stop_words", it.stop_words, texts_of);
  in.read("agent_template", it.agent_template, &Json::as_string);
  in.read_pieces("tool_prompt", it.tool_prompt, {Slot::query, Slot::round0, Slot::round1});
  in.read("react_keywords", it.react_keywords,
          [](const Json& list) { return exactly(list.as_array().empty() ? 0 : 3, list); });
  in.read("thought_marks", it.thought_marks, [](const Json& list) { return exactly(2, list); });
  in.read("prefixes_after_results", it.prefixes_after_results, &Json::as_bool);
  in.read("puts_media_first", it.puts_media_first, &Json::as_bool);
  in.read("steps", it.steps, [&](const Json& given) { return steps_of(given, fallback); });
  in.read("max_media", it.max_media, &Json::as_count);
  in.read("max_media_types", it.max_media_types, &Json::as_count);
  in.read("model_files", it.model_files, model_files_of);
  in.read("drops_newline", it.drops_newline, newline_rule_of);
  in.read("always_answers", it.always_answers, &Json::as_bool);
  in.read_pieces("decoder_prefix", it.decoder_prefix, {});
  in.read("is_thinking", it.is_thinking, &Json::as_bool);
  in.read("thinking_prefix", it.thinking_prefix, &Json::as_string);
  in.read("non_thinking_prefix", it.non_thinking_prefix, &Json::as_string);
  in.read("history_thinking_prefix", it.history_thinking_prefix, &Json::as_string);
  in.read("preserve_thinking", it.preserve_thinking, &Json::as_bool);
  in.read("media", it.media, read_media_style);
  in.check_for_others();

  if (!has_slot(it.prompt, Slot::query)) throw JsonError(R"("prompt" has no {{QUERY}})");
  if (fields["suffix"].is_null()) it.suffix = {{.segments = {}, .ids = {in.id_of("eos_token_id")}}};
  if (has_slot(it.prefix, Slot::system)) {
    if (it.system_prefix) throw JsonError(R"("prefix" has {{SYSTEM}}, so there can be no "system_prefix")");
    it.system_prefix = it.prefix;
  }
  if (it.default_system && !it.takes_system() && !it.steps.system)
    throw JsonError(R"(there is a "default_system", but no {{SYSTEM}} to put it in)");
  return it;
}

}  // namespace tokenmill::chat::named
