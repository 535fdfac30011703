#include "encoders/chat/sample_chats.h"

#include <algorithm>
#include <string>

#include "jinja/literal.h"

namespace tokenmill::chat {
namespace {

struct SampleMessage {
  char letter;
  Role role;
  std::string_view json;
};

// Mistral's templates take only ids of nine characters. Some templates insist on a member for reasoning.
constexpr SampleMessage kSampleMessages[] = {
    {'s', Role::system, R"({"role": "system", "content": "Rules"})"},
    {'u', Role::user, R"({"role": "user", "content": "Question"})"},
    {'a', Role::assistant, R"({"role": "assistant", "content": "Answer", "reasoning_content": ""})"},
    {'r', Role::assistant, R"({"role": "assistant", "content": "Answer", "reasoning_content": "Thought"})"},
    {'i', Role::assistant, R"({"role": "assistant", "content": "<think>Thought</think>Answer"})"},
    {'c', Role::assistant, R"({"role": "assistant", "content": "", "reasoning_content": "", "tool_calls": [
        {"id": "call00001", "type": "function", "function": {"name": "look_up", "arguments": {"word": "mill"}}}]})"},
    {'t', Role::tool,
     R"({"role": "tool", "tool_call_id": "call00001", "name": "look_up", "content": "Result"})"},
    {'d', Role::tool,
     R"({"role": "tool", "tool_call_id": "call00001", "name": "look_up",
        "content": {"found": "Result", "count": 90817}})"},
    {'l', Role::tool, R"({"role": "tool", "tool_call_id": "call00001", "name": "look_up",
        "content": [{"found": "Result"}, 90817]})"},
    {'q', Role::user, R"({"role": "user",
        "content": [{"type": "text", "text": "One"}, {"type": "text", "text": "Two"}]})"},
    {'p', Role::assistant, R"({"role": "assistant", "reasoning_content": "",
        "content": [{"type": "text", "text": "One"}, {"type": "text", "text": "Two"}]})"}};

constexpr std::string_view kSampleTools = R"([{"type": "function", "function": {"name": "look_up",
    "description": "Looks up", "parameters": {"type": "object",
    "properties": {"word": {"type": "string", "description": "A word"}}, "required": ["word"]}}}])";

}  // namespace

std::optional<SampleChats::Sample> SampleChats::render(std::string_view letters, char needed,
                                                       const Dialect& dialect) {
  for (const bool adds_system : {false, true}) {
    for (const bool has_tools : {false, true}) {
      if ((adds_system && letters[0] == 's') || (!has_tools && letters.find('c') != letters.npos)) continue;
      const std::string all = (adds_system ? "s" : "") + std::string(letters);
      std::vector<Message> messages;
      for (const char letter : all) {
        const SampleMessage& sample = *std::ranges::find(kSampleMessages, letter, &SampleMessage::letter);
        messages.push_back({sample.role, jinja::parse_literal(arena_, sample.json)});
      }
      const Data tools = has_tools ? jinja::parse_literal(arena_, kSampleTools) : jinja::none();
      const RenderRequest request{renderer_, dialect, messages, tools, {}, variables_};
      std::optional<TracedChat> chat = try_trace_chat(request);
      if (chat && std::ranges::count(chat->left_out, all.find(needed), &LeftOut::message) == 0)
        return Sample{std::move(messages), request, std::move(*chat)};
    }
  }
  return std::nullopt;
}

}  // namespace tokenmill::chat
