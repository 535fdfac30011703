// The parts of a message's content.

#include <algorithm>
#include <string>

#include "base/printable.h"
#include "encoders/chat/layouts/messages.h"
#include "encoders/chat/layouts/training_flags.h"
#include "encoders/chat/layouts/values.h"
#include "encoders/chat/media/media_places.h"
#include "jinja/strings.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

/// Null for a medium, and for what is unknown.
const PartSpelling* spelling_of_part(const Data& part) {
  const Data& type = part["type"];
  const auto* found = std::ranges::find_if(kPartSpellings, [&](const PartSpelling& spelling) {
    return is_set(type) ? type.is_text(spelling.name) : is_set(part[spelling.name]);
  });
  return found == std::end(kPartSpellings) ? nullptr : found;
}

[[noreturn]] void reject_medium(std::string_view type) {
  throw BadRecord("media",
                  "the conversation has media (" + quote(type) + ") of a type that no model here takes",
                  "Take it out");
}

/// From Gemini's inlineData or fileData.
Data medium_by_mime_type(Arena& arena, const Data& file) {
  const std::string_view mime =
      need(Kind::string, "a file's MIME type", first_set(file, {"mimeType", "mime_type"})).text();
  const std::string_view type = mime.substr(0, mime.find('/'));
  if (std::ranges::count(kMediumNames, type) == 0) reject_medium(mime);
  const Data& location = first_set(file, {"fileUri", "file_uri"});
  return jinja::dict(arena, {{"type", jinja::string(type)}, {type, location.is_given() ? location : file}});
}

/// Parts that are all text and all trained are one text.
Data joined_if_plain(Arena& arena, std::span<const Data> parts) {
  const Data all = jinja::list(arena, parts);
  if (has_untrained_part(all) || !std::ranges::all_of(parts, is_text_part)) return all;
  Data text = jinja::string("");
  for (const Data& part : parts) text = jinja::concatenate(arena, text, part["text"]);
  return text;
}

}  // namespace

struct MessageReader::Parts {
  std::vector<Data> content;
  std::vector<Data> reasoning;
  /// Whether they are in OpenAI's form, which a template may want to get as it is.
  bool have_types = true;
};

bool MessageReader::read_parts(const Data& given, Message& message, std::vector<Message>& messages) {
  const std::size_t before = messages.size();
  Parts parts;
  if (const Data& own = message.fields[kReasoningKeys[0]]; !is_blank(own)) {
    for (const Data& part : one_or_many(own))
      parts.reasoning.push_back(part.is(Kind::dict) ? part : text_part(arena_, part));
  }
  for (const Data& part : one_or_many(given))
    read_part(part.is(Kind::string) ? text_part(arena_, part) : need(Kind::dict, "a message's part", part),
              message, parts, messages);
  if (!parts.reasoning.empty()) set(message, kReasoningKeys[0], joined_if_plain(arena_, parts.reasoning));
  const bool stay_parts = parts.have_types && !parts.content.empty();
  set(message, "content",
      stay_parts ? jinja::list(arena_, parts.content) : joined_if_plain(arena_, parts.content));
  return messages.size() == before || !parts.content.empty() || !parts.reasoning.empty() ||
         has_calls(message);
}

void MessageReader::read_part(const Data& part, Message& message, Parts& parts,
                              std::vector<Message>& messages) {
  const PartSpelling* spelling = spelling_of_part(part);
  const bool has_type = is_set(part["type"]);
  parts.have_types &= has_type;
  if (spelling == nullptr) {
    const std::optional<Data> medium = read_media_part(part, arena_);
    if (!medium) {
      const Data name = has_type ? part["type"] : part.size == 0 ? jinja::string("") : part.key(0);
      throw BadRecord("malformed_chat",
                      "a message has a part of the type " + quote(as_text(arena_, name).text()) +
                          ", which no template takes",
                      "Take it out");
    }
    has_media_parts_ = true;
    return parts.content.push_back(*medium);
  }
  const Data& own = part[spelling->name];
  const Data& value = is_set(own) ? own : first_set(part, kPartTextKeys);
  switch (spelling->kind) {
    case PartKind::text:
      // Gemini marks reasoning so.
      return (jinja::is_true(part["thought"]) ? parts.reasoning : parts.content)
          .push_back(flagged_text(part, value, message));
    case PartKind::reasoning:
      // Mistral's has parts of its own.
      for (const Data& one : one_or_many(value))
        parts.reasoning.push_back(flagged_text(part, one.is(Kind::dict) ? one["text"] : one, message));
      return;
    case PartKind::hidden_reasoning:
      return lose_hidden_reasoning();
    case PartKind::call:
      if (!is_replica_ && training_of(part, false).is_off() && !message.training.is_off())
        throw BadRecord("weighted", "a call that is not to be trained is part of an answer that is",
                        "Make it a message of its own");
      return add_calls(is_set(value) ? value : part, message);
    case PartKind::result:
      if (message.role == Role::assistant)
        throw BadRecord("malformed_chat", "an answer holds a tool's result",
                        "Make that a message of its own");
      return read_result(part, value, messages);
    case PartKind::document:
      if (!part["source"]["type"].is_text("text")) reject_medium(spelling->name);
      for (const Data& text : {part["title"], part["context"], part["source"]["data"]}) {
        if (!is_blank(text))
          parts.content.push_back(
              text_part(arena_, jinja::concatenate(arena_, need(Kind::string, "a document's text", text),
                                                   jinja::string("\n\n"))));
      }
      return;
    case PartKind::file:
      has_media_parts_ = true;
      return parts.content.push_back(medium_by_mime_type(arena_, value));
  }
}

void MessageReader::read_result(const Data& part, const Data& value, std::vector<Message>& messages) {
  if (part["type"].is_text("tool_result")) {
    if (jinja::is_true(part["is_error"])) in_.notes.add_unread("messages[].content[].is_error");
    return add_result(value, part["tool_use_id"], {}, messages);
  }
  // Gemini's and axolotl's are objects with the tool's name.
  const Data& result = value.is(Kind::dict) ? first_set(value, {"response", "content"}) : value;
  if (!is_set(result)) reject_type("a tool's result", result, "text or an object");
  add_result(as_text(arena_, result), value["id"], value["name"], messages);
}

void MessageReader::read_reasoning_parts(Message& message) {
  for (const std::string_view key : kThoughtKeys) {
    const Data given = message.fields[key];
    if (!given.is_given() || given.is(Kind::string)) continue;
    // Some sets use these names for a switch, or for a request's settings.
    if (!given.is(Kind::list)) {
      if (key == kReasoningKeys[0]) reject_type("a message's reasoning", given, "text");
      in_.notes.add_unread("messages[]." + std::string(key));
      set(message, key, {});
      continue;
    }
    std::vector<Data> parts;
    for (const Data& part : given.list())
      parts.push_back(
          flagged_text(part, part.is(Kind::dict) ? first_set(part, kPartTextKeys) : part, message));
    set(message, key, joined_if_plain(arena_, parts));
  }
}

Data MessageReader::flagged_text(const Data& part, const Data& text, const Message& message) {
  const Training training =
      is_replica_ || message.role != Role::assistant ? Training() : training_of(part, false);
  if (!training.is_off() && training.scale.value_or(1) != 1)
    throw BadRecord("weighted", "a part of a message has a weight other than 0 and 1",
                    "Give the weight to the whole message");
  return text_part(arena_, need_text(arena_, "a part's text", text), !training.is_off());
}

void MessageReader::lose_hidden_reasoning() {
  in_.losses.settle(Loss::reasoning, "an answer's reasoning is encrypted", "Take it out", in_.notes);
}

}  // namespace tokenmill::chat
