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
  std::vector<std::string> keys_{"base"};
};

std::vector<std::string> texts_of(const Json& list) {
  std::vector<std::string> texts;
  for (const Json& text : list.as_array()) texts.push_back(text.as_string());
  return texts;
}

}  // namespace

bool Piece::has(Slot slot) const { return std::ranges::count(segments, slot, &Segment::slot) != 0; }

bool has_slot(const Pieces& pieces, Slot slot) {
  return std::ranges::any_of(pieces, [slot](const Piece& piece) { return piece.has(slot); });
}

Definition read_definition(const Json& fields, const Tokenizer& tokenizer, const Data& tokens) {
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
  if (it.default_system && !it.takes_system())
    throw JsonError(R"(there is a "default_system", but no {{SYSTEM}} to put it in)");
  return it;
}

}  // namespace tokenmill::chat::named
