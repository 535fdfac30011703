#include "encoders/chat/dialect.h"

#include <string>

#include "encoders/chat/markup.h"
#include "encoders/chat/own_tags.h"
#include "encoders/chat/sample_chats.h"

namespace tokenmill::chat {
namespace {

class DialectLearner {
 public:
  DialectLearner(const Renderer& renderer, const Data& variables)
      : renderer_(renderer), samples_(renderer, variables) {}

  Dialect learn(bool is_replica) {
    learn_content();
    if (is_replica) return dialect_;
    learn_content_of(Role::system, "sua", 's');
    learn_arguments();
    learn_content_of(Role::tool, "ucta", 't');
    learn_several_texts();
    dialect_.takes_objects = writes_data('d');
    dialect_.takes_lists = writes_data('l');
    dialect_.tags_results = tags_results();
    learn_reasoning();
    learn_inline_reasoning();
    dialect_.writes_reasoning = text_of("ur", 'r', dialect_).has_value();
    dialect_.drops_repeats = true;
    dialect_.knows_developer = spells("developer");
    dialect_.knows_ipython = spells("ipython");
    return dialect_;
  }

 private:
  std::optional<std::string> text_of(std::string_view letters, char needed, const Dialect& dialect) {
    std::optional<SampleChats::Sample> sample = samples_.render(letters, needed, dialect);
    return sample ? std::optional(std::move(sample->chat.text)) : std::nullopt;
  }

  static bool has(const std::optional<std::string>& text, std::string_view part) {
    return text && text->find(part) != std::string::npos;
  }

  bool writes_content(std::string_view letters, char needed, const Dialect& dialect) {
    const std::optional<std::string> text = text_of(letters, needed, dialect);
    // A template that knows no parts may print the list itself.
    return text && !has(text, "'text': '") && !has(text, R"("type": "text")");
  }

  void learn_content() {
    const auto takes = [this](bool parts) {
      Dialect tried = dialect_;
      tried.content.fill({!parts, parts});
      return writes_content("ua", 'u', tried) && writes_content("ua", 'a', tried);
    };
    const Dialect::Content content{takes(false), takes(true)};
    if (content.text || content.parts) dialect_.content.fill(content);
  }

  void learn_content_of(Role role, std::string_view letters, char needed) {
    const auto takes = [&](bool parts) {
      Dialect tried = dialect_;
      tried.content[static_cast<std::size_t>(role)] = {!parts, parts};
      return writes_content(letters, needed, tried);
    };
    const Dialect::Content content{takes(false), takes(true)};
    if (content.text || content.parts) dialect_.content[static_cast<std::size_t>(role)] = content;
  }

  void learn_several_texts() {
    const bool takes_them = text_of("qa", 'q', dialect_) && text_of("up", 'p', dialect_);
    for (Dialect::Content& content : dialect_.content) content.several_texts = takes_them;
  }

  /// Its keys and numbers too, and not as Python prints them.
  bool writes_data(char letter) {
    const std::optional<std::string> text = text_of(std::string("uc") + letter + 'a', letter, dialect_);
    if (!has(text, "found") || !has(text, "90817") || has(text, "'found'")) return false;
    // Some take a list for parts, and join its items.
    return letter != 'l' || next_lexeme(*text, text->find("90817") + 5).text == "]";
  }

  bool tags_results() {
    const std::string text = text_of("ucta", 't', dialect_).value_or("");
    const std::string_view before = std::string_view(text).substr(0, text.rfind("Result"));
    return jinja::strip_spaces(before).ends_with(kResultStart);
  }

  void learn_arguments() {
    const auto text_for = [this](Dialect::Arguments form) {
      Dialect tried = dialect_;
      tried.arguments = form;
      return text_of("uc", 'c', tried);
    };
    const std::optional<std::string> from_object = text_for(Dialect::Arguments::object);
    const std::optional<std::string> from_text = text_for(Dialect::Arguments::text);
    if (from_object == from_text) return;
    const bool takes_text = has(from_text, R"({"word": "mill"})") && !has(from_text, R"('{"word")");
    const bool needs_text = !from_object || has(from_object, "{'word': 'mill'}");
    dialect_.arguments = takes_text && needs_text ? Dialect::Arguments::text : Dialect::Arguments::object;
  }

  void learn_reasoning() {
    if (text_of("ur", 'r', dialect_)) return;
    for (const std::string_view key : std::span(kThoughtKeys).subspan(2, 2)) {
      Dialect tried = dialect_;
      tried.reasoning_key = key;
      // Some write it only before a call, or under a variable.
      if (!text_of("ur", 'r', tried) &&
          !(spells(key) && !spells(kReasoningKeys[0]) && key == kReasoningKeys[2]))
        continue;
      dialect_ = tried;
      return;
    }
    Dialect tried = dialect_;
    tried.has_thinking_parts = true;
    if (dialect_.content[static_cast<std::size_t>(Role::assistant)].parts && spells("thinking") &&
        writes_content("ur", 'r', tried))
      dialect_ = tried;
  }

  void learn_inline_reasoning() {
    const std::string text = text_of("ui", 'i', dialect_).value_or("");
    const std::size_t block = text.find("<think>Thought</think>");
    if (block == text.npos) return;
    const std::string_view before = jinja::strip_spaces(std::string_view(text).substr(0, block));
    if (before.ends_with("</think>") && text_of("ur", 'r', dialect_))
      dialect_.inline_reasoning = Dialect::Inline::becomes_reasoning;
    if (before.ends_with("<think>")) dialect_.inline_reasoning = Dialect::Inline::loses_first_tag;
  }

  bool spells(std::string_view name) const { return renderer_.quotes(name); }

  const Renderer& renderer_;
  SampleChats samples_;
  Dialect dialect_;
};

}  // namespace

Dialect learn_dialect(const Renderer& renderer, const Data& variables, bool is_replica) {
  return DialectLearner(renderer, variables).learn(is_replica);
}

}  // namespace tokenmill::chat
