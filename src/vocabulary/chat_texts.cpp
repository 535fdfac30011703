#include "vocabulary/chat_texts.h"

#include <algorithm>

#include "encoders/chat/layouts/values.h"
#include "jinja/errors.h"
#include "jinja/printing.h"

namespace tokenmill::vocabulary {
namespace {

using chat::Data;
using chat::Kind;

/// The layouts ask a format what it reads, but nothing is rendered here.
class NoTemplate final : public chat::ChatFormat {
 public:
  chat::Row encode(const chat::RowRequest& /*request*/) const override { return {}; }
  Json identity() const override { return {}; }
  Json as_chat_template() const override { return {}; }
};

ChatOptions with_field(const BuildOptions& options) {
  ChatOptions own = options.chat;
  if (!options.field.empty()) own.rename[options.field] = "messages";
  // Answers of any label are learned from, so nobody need say what a label means.
  own.unpaired = true;
  return own;
}

std::vector<std::string_view> texts_of(const chat::Conversation& conversation, chat::Arena& arena) {
  std::vector<std::string_view> texts;
  const auto add = [&](const Data& value) {
    if (chat::is_set(value))
      texts.push_back((value.is(Kind::string) ? value : jinja::to_json(arena, value)).text());
  };
  const auto items_of = [](const Data& value) {
    return value.is(Kind::list) ? std::span<const Data>(value.list()) : std::span(&value, 1);
  };
  const auto add_parts = [&](const Data& parts) {
    for (const Data& part : items_of(parts)) {
      const auto is_medium = [&](std::string_view name) { return part["type"].is_text(name); };
      if (std::ranges::none_of(chat::kMediumNames, is_medium))
        add(chat::is_text_part(part) ? part["text"] : part);
    }
  };
  for (const Data& tool : items_of(conversation.tools)) add(tool);
  for (const Data& document : items_of(conversation.documents)) add(document);
  for (const chat::Message& message : conversation.messages) {
    for (const std::string_view key : chat::kThoughtKeys) add_parts(message.fields[key]);
    add_parts(message.fields["content"]);
    for (const Data& call : items_of(message.fields["tool_calls"])) {
      add(chat::function_of(call)["name"]);
      add(chat::function_of(call)["arguments"]);
    }
  }
  return texts;
}

}  // namespace

ChatTexts::ChatTexts(const BuildOptions& options)
    : options_(with_field(options)), table_(options_, {}), losses_(options_) {}

void ChatTexts::for_each(std::span<const Value> values, RecordCounts& counts,
                         FunctionRef<void(std::string_view)> take) const try {
  chat::Arena arena;
  chat::Notes notes;
  const chat::Example example =
      chat::read_example(table_, values, {options_, NoTemplate(), losses_, arena, notes});
  std::vector<std::string_view> texts = texts_of(example.chosen, arena);
  if (example.rejected) {
    const std::vector<std::string_view> other = texts_of(*example.rejected, arena);
    texts.insert(texts.end(), std::ranges::mismatch(texts, other).in2, other.end());
  }
  if (example.segments.is_given()) {
    for (const Data& segment : chat::need(Kind::list, "\"segments\"", example.segments).list())
      texts.push_back(chat::need(Kind::string, "a segment's text", segment["text"]).text());
  }
  for (const auto& [name, count] : notes.counts()) {
    // A placeholder harms a model that is trained on it, but not a tokenizer.
    if (name != "placeholders_left") counts.count(name, count);
  }
  for (const std::string& field : notes.unread()) counts.count_unread(field);
  for (const std::string_view text : texts) take(text);
} catch (const jinja::Unsupported& lack) {
  throw BadRecord("malformed_chat", std::string("the record calls for ") + lack.what());
}

}  // namespace tokenmill::vocabulary
