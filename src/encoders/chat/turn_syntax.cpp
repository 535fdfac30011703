#include "encoders/chat/turn_syntax.h"

#include <algorithm>

#include "base/printable.h"
#include "base/utf8.h"
#include "jinja/literal.h"

namespace tokenmill::chat {
namespace {

using Text = std::optional<std::string>;
using jinja::strip_spaces;

// A marker is text in angle or square brackets, as special tokens are spelled.

std::string_view first_marker(std::string_view text) {
  text = strip_spaces(text);
  if (!text.starts_with('<') && !text.starts_with('[')) return {};
  return text.substr(0, text.find(text[0] == '<' ? '>' : ']') + 1);
}

/// The whole text if it does not end with one.
std::string_view last_marker(std::string_view text) {
  text = strip_spaces(text);
  const std::size_t open = text.ends_with('>') ? text.rfind('<') : text.ends_with(']') ? text.rfind('[') : 0;
  return text.substr(open == text.npos ? 0 : open);
}

/// Never ends inside a marker or a character.
std::string_view common_start(std::string_view one, std::string_view other) {
  auto size = static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
  if (size == one.size() || size == other.size()) return one.substr(0, size);
  while (utf8::is_continuation(one[size])) --size;
  const std::size_t bracket = one.substr(0, size).find_last_of("<>[]\n");
  return one.substr(0, bracket != one.npos && (one[bracket] == '<' || one[bracket] == '[') ? bracket : size);
}

class Learner {
 public:
  Learner(const Renderer& renderer, const Data& variables) : renderer_(renderer), variables_(variables) {}

  TurnSyntax run() {
    if (!find_forms()) {
      syntax_.forms = {};
      syntax_.problem = failure_.empty() ? "it does not write both a question and its answer"
                                         : "on a plain exchange, " + failure_;
      return syntax_;
    }
    // Some templates take a call's arguments only as text.
    arguments_as_text_ = !after("uct", 1);
    syntax_.after_user = opening("u", {"ua", "uaua", "ur", "uct"});
    syntax_.after_tool =
        after("uct", 2) ? opening("uct", {"ucta", "uctaua", "uctr", "uctct"}) : syntax_.after_user;
    learn_stops();
    return syntax_;
  }

 private:
  bool find_forms() {
    for (const bool with_system : {false, true}) {
      with_system_ = with_system;
      const auto takes = [this](bool parts) {
        syntax_.forms = {!parts, parts};
        const Text answer = after("ua", 1);
        const Text between = after("ua", 0);
        // A template that knows no parts may print the list itself.
        return answer && between && !(parts && (answer->starts_with("'}") || answer->starts_with("\"}")));
      };
      const ContentForms forms{takes(false), takes(true)};
      syntax_.forms = forms;
      if (forms.text || forms.parts) return true;
    }
    return false;
  }

  Message message(char letter) {
    constexpr std::string_view kCall =
        R"({"role": "assistant", "content": "", "tool_calls": [{"id": "call00001",
        "type": "function", "function": {"name": "look_up", "arguments": {"word": "mill"}}}]})";
    constexpr std::string_view kTextCall =
        R"({"role": "assistant", "content": "", "tool_calls": [{"id": "call00001",
        "type": "function", "function": {"name": "look_up", "arguments": "{\"word\": \"mill\"}"}}]})";
    const auto make = [this](Role role, std::string_view json) {
      return Message{role, jinja::parse_literal(arena_, json)};
    };
    if (letter == 's') return make(Role::system, R"({"role": "system", "content": "Rules"})");
    if (letter == 'u') return make(Role::user, R"({"role": "user", "content": "Question"})");
    if (letter == 'a') return make(Role::assistant, R"({"role": "assistant", "content": "Answer"})");
    if (letter == 'r')
      return make(Role::assistant,
                  R"({"role": "assistant", "content": "Answer", "reasoning_content": "Thought"})");
    if (letter == 'c') return make(Role::assistant, arguments_as_text_ ? kTextCall : kCall);
    return make(Role::tool,
                R"({"role": "tool", "tool_call_id": "call00001", "name": "look_up", "content": "Result"})");
  }

  /// The template's text after one message of a conversation that is spelled with a letter for each.
  Text after(std::string_view letters, std::size_t index, bool add_generation_prompt = false) {
    constexpr std::string_view kTools =
        R"([{"type": "function", "function": {"name": "look_up", "description": "Looks up",
        "parameters": {"type": "object", "properties": {"word": {"type": "string", "description": "A word"}},
        "required": ["word"]}}}])";
    std::vector<Message> messages;
    if (with_system_) messages.push_back(message('s'));
    index += messages.size();
    for (const char letter : letters) messages.push_back(message(letter));
    const Data tools =
        letters.find('c') == letters.npos ? jinja::none() : jinja::parse_literal(arena_, kTools);
    try {
      const TracedChat chat =
          trace_chat(renderer_, {messages, tools, variables_, syntax_.forms, add_generation_prompt});
      // Whatever was left out would add its own frame to the text.
      for (std::size_t i = index; i < std::min(index + 2, messages.size()); ++i) {
        if (chat.places[i].core.empty()) return std::nullopt;
      }
      return std::string(chat.text_after(index));
    } catch (const jinja::Failure& failure) {
      if (failure_.empty()) failure_ = "it fails: " + printable(failure.what());
    } catch (const jinja::Unsupported& lack) {
      if (failure_.empty()) failure_ = lack.what();
    }
    return std::nullopt;
  }

  TurnSyntax::Opening opening(std::string_view start, std::initializer_list<std::string_view> answered) {
    const std::size_t index = start.size() - 1;
    const std::string closing = after(start, index).value_or("");
    const std::string prompt = after(start, index, true).value_or("");
    const bool has_prompt = !closing.starts_with(prompt);
    Text whole = has_prompt ? Text(prompt) : std::nullopt;
    for (const std::string_view letters : answered) {
      if (const Text between = after(letters, index))
        whole = std::string(common_start(whole.value_or(*between), *between));
    }
    TurnSyntax::Opening result{whole.value_or(""), "", ""};
    if (has_prompt) result.header = result.whole.substr(common_start(result.whole, closing).size());
    if (prompt.starts_with(result.whole)) result.prefill = prompt.substr(result.whole.size());
    // The model writes the space before its first word itself.
    while (result.whole.size() > prompt.size() && result.whole.ends_with(' ')) result.whole.pop_back();
    return result;
  }

  /// Some templates end every text with the generation prompt.
  std::string without_prompt(const std::string& closing) const {
    const std::string& prompt = syntax_.after_user.whole;
    if (!syntax_.after_user.header.empty() || strip_spaces(prompt).empty() || !closing.ends_with(prompt))
      return closing;
    const std::string_view marker = first_marker(prompt);
    return closing.substr(0, closing.size() - prompt.size())
        .append(marker == strip_spaces(prompt) ? "" : marker);
  }

  void learn_stops() {
    const std::string at_end = without_prompt(after("ua", 1).value_or(""));
    const std::string inside = after("uaua", 1).value_or(at_end);
    TurnSyntax::Stop& text = syntax_.after_text;
    text.inside = text.at_end = last_marker(common_start(at_end, inside));
    if (text.inside.empty()) {
      // A marker that also ends the user's turn cannot be the next turn's header.
      const std::string_view marker = first_marker(inside);
      const std::string_view prompt = strip_spaces(syntax_.after_user.whole);
      if (variables_["eos_token"].is_text(marker) || (prompt.starts_with(marker) && prompt != marker))
        text.inside = marker;
      text.at_end = first_marker(at_end);
    }

    syntax_.after_call = text;
    const Text call_inside = after("uct", 1);
    if (!call_inside || (!text.inside.empty() && call_inside->find(text.inside) != std::string::npos)) return;
    const std::string call_at_end = without_prompt(after("uc", 1).value_or(""));
    const std::string_view stop = last_marker(common_start(call_at_end, *call_inside));
    if (!stop.empty()) syntax_.after_call = {std::string(stop), std::string(stop)};
  }

  const Renderer& renderer_;
  const Data& variables_;
  Arena arena_;
  TurnSyntax syntax_;
  bool with_system_ = false;
  bool arguments_as_text_ = false;
  std::string failure_;
};

}  // namespace

TurnSyntax learn_turn_syntax(const Renderer& renderer, const Data& variables) {
  return Learner(renderer, variables).run();
}

}  // namespace tokenmill::chat
