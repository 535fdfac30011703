#include "encoders/chat/layouts.h"

#include <algorithm>

#include "base/printable.h"
#include "base/text.h"
#include "encoders/chat/messages.h"
#include "encoders/chat/placeholders.h"
#include "jinja/literal.h"
#include "jinja/strings.h"

namespace tokenmill::chat {
namespace {

using Names = std::span<const std::string_view>;

// In each group, the first name wins over its aliases.
constexpr std::string_view kMessages[] = {"messages", "conversations", "conversation"};
constexpr std::string_view kSystem[] = {"system", "system_prompt"};
constexpr std::string_view kQuery[] = {"query", "prompt", "input", "instruction", "question", "problem"};
constexpr std::string_view kResponse[] = {"response", "answer",     "output",  "targets",
                                          "target",   "answer_key", "answers", "solution",
                                          "text",     "completion", "content"};
constexpr std::string_view kChosen[] = {"chosen", "chosen_messages", "chosen_response"};
constexpr std::string_view kRejected[] = {"rejected", "rejected_messages", "rejected_response"};
/// For each medium: its list, an alias, and the rejected side's own list.
constexpr std::string_view kMedia[] = {"images", "image", "rejected_images",
                                       "videos", "video", "rejected_videos",
                                       "audios", "audio", "rejected_audios"};
constexpr std::string_view kOthers[] = {"history", "tools", "tag", "chat_template_kwargs"};
constexpr Names kGroups[] = {kMessages, kSystem, kQuery, kResponse, kChosen, kRejected, kMedia, kOthers};

bool holds_messages(const Data& value) {
  return value.is(Kind::dict) || (value.is(Kind::list) && value.size != 0 && value.items[0].is(Kind::dict));
}

/// Whether one side of a pair is a conversation of its own, and not what follows `start`.
bool is_whole(std::span<const Message> side, std::span<const Message> start) {
  if (std::ranges::count(side, Role::user, &Message::role) == 0) return false;
  const auto question = std::ranges::find(start, Role::user, &Message::role);
  if (question == start.end() || start.back().role == Role::assistant || side[0].role != Role::assistant)
    return true;
  // It opens with an answer: to the prompt, or else as a greeting before it repeats the prompt.
  Arena arena;
  return std::ranges::any_of(side, [&](const Message& message) {
    return message.role == Role::user &&
           jinja::are_equal(arena, message.fields["content"], question->fields["content"]);
  });
}

/// The side replaces an answer that `start` ends with.
std::vector<Message> with_side(std::vector<Message> start, const std::vector<Message>& side) {
  if (is_whole(side, start)) return side;
  if (start.empty()) return start;
  if (start.back().role == Role::assistant) {
    while (!start.empty() && start.back().role != Role::user) start.pop_back();
  }
  start.insert(start.end(), side.begin(), side.end());
  return start;
}

/// A prompt of system messages alone also opens a side that is whole, unless that has its own.
void open_with(std::span<const Message> prompt, std::vector<Message>& side) {
  const auto is_system = [](const Message& message) { return message.role == Role::system; };
  if (!side.empty() && !is_system(side[0]) && std::ranges::all_of(prompt, is_system))
    side.insert(side.begin(), prompt.begin(), prompt.end());
}

}  // namespace

class Layouts::Reader {
 public:
  Reader(const Layouts& layouts, std::span<const Value> values, Arena& arena, Notes& notes)
      : layouts_(layouts),
        values_(values),
        arena_(arena),
        notes_(notes),
        in_(arena, notes, layouts.options_.parse_arguments) {
    for (std::size_t i = 0; i < layouts.fields_.size(); ++i) {
      if (values[i].kind != ValueKind::missing && values[i].kind != ValueKind::null) present_.push_back(i);
    }
  }

  Example read() {
    Example example;
    Conversation& chosen = example.chosen;
    chosen.tools = in_.tools(get("tools"));
    if (const Data variables = in_.parsed(get("chat_template_kwargs"), "\"chat_template_kwargs\"");
        is_set(variables)) {
      if (!variables.is(Kind::dict))
        throw BadRecord("wrong_type", "\"chat_template_kwargs\" is not an object");
      chosen.variables = variables;
    }
    read_turns(chosen.messages);
    std::vector<Message> prompt;
    bool follows_prompt = false;
    if (const Data better = get(kChosen); is_set(better)) {
      prompt = std::move(chosen.messages);
      const std::vector<Message> side = read_side(better, prompt);
      follows_prompt = !is_whole(side, prompt);
      chosen.messages = with_side(prompt, side);
      open_with(prompt, chosen.messages);
    }
    if (chosen.messages.empty()) {
      throw BadRecord("no_conversation",
                      has(kMessages)
                          ? "the conversation is empty"
                          : R"(found no conversation: no field such as "messages", "instruction" or "query")",
                      "Say which fields hold it with --rename OLD=messages, or OLD=query and OLD=response");
    }
    for (const Medium medium : kAllMedia) read_media(get(media_names(medium).first(2)), medium, chosen);
    if (const Data worse = get(kRejected); is_set(worse)) {
      example.rejected = chosen;
      const std::vector<Message>& start = follows_prompt ? prompt : chosen.messages;
      example.rejected->messages = with_side(start, read_side(worse, start));
      open_with(prompt, example.rejected->messages);
      for (const Medium medium : kAllMedia)
        read_media(get(media_names(medium).back()), medium, *example.rejected);
      finish(*example.rejected);
    }
    finish(chosen);
    return example;
  }

 private:
  const std::size_t* find(std::string_view name) const {
    const auto found =
        std::ranges::find_if(present_, [&](std::size_t i) { return layouts_.meanings_[i] == name; });
    return found == present_.end() ? nullptr : &*found;
  }

  bool has(Names names) const {
    return std::ranges::any_of(names, [this](std::string_view name) { return find(name) != nullptr; });
  }

  Data get(std::string_view name) {
    const std::size_t* field = find(name);
    if (field == nullptr) return {};
    const Value& value = values_[*field];
    try {
      return value.kind == ValueKind::text ? jinja::string(value.text)
                                           : jinja::parse_literal(arena_, value.text);
    } catch (const jinja::Failure& failure) {
      throw BadRecord("malformed_chat", "in " + quote(layouts_.fields_[*field].name) + ", " + failure.what(),
                      "Mend it");
    }
  }

  Data get(Names names) {
    if (find(names[0]) != nullptr) return get(names[0]);
    std::vector<std::string> found;
    for (const std::string_view name : names) {
      if (find(name) != nullptr) found.emplace_back(name);
    }
    // Alpaca's own files also have the whole formatted example, as "text".
    if (find("instruction") != nullptr && found == std::vector<std::string>{"output", "text"})
      found.pop_back();
    if (found.size() > 1) {
      throw BadRecord("ambiguous_fields",
                      "any of " + quote_list(found) + " could be the " + std::string(names[0]),
                      "Choose one with --rename " + found[0] + "=" + std::string(names[0]));
    }
    return found.empty() ? Data() : get(found[0]);
  }

  static Names media_names(Medium medium) { return Names(kMedia).subspan(3 * index_of(medium), 3); }

  /// One value stands for a list of it.
  void read_media(const Data& given, Medium medium, Conversation& conversation) {
    const bool is_cell =
        given.is(Kind::string) && given.text().starts_with('[') && given.text().ends_with(']');
    const Data sources = is_cell ? in_.parsed(given, "a list of media") : given;
    if (!jinja::is_true(sources)) return;
    std::vector<MediaItem>& items = conversation.media[index_of(medium)];
    items.clear();
    for (const Data& source : sources.is(Kind::list) ? sources.list() : std::span(&sources, 1))
      items.push_back({source});
  }

  void read_turns(std::vector<Message>& messages) {
    if (has(kMessages)) {
      if (const Data items = in_.parsed(get(kMessages), "the messages"); is_set(items))
        in_.add_items(items, messages);
      // Its aliases, such as "solution", often stand beside messages for other ends.
      const bool awaits_answer =
          !messages.empty() && messages.back().role != Role::assistant && !has(kChosen);
      if (awaits_answer && jinja::is_true(get("response"))) add(Role::assistant, get("response"), messages);
      return;
    }
    read_history(messages);
    Data query;
    if (find("query") == nullptr && get("instruction").is(Kind::string) && get("input").is(Kind::string)) {
      const bool both = get("instruction").size != 0 && get("input").size != 0;
      query = jinja::concatenate(arena_, get("instruction"), jinja::string(both ? "\n" : ""));
      query = jinja::concatenate(arena_, query, get("input"));
    } else {
      query = get(kQuery);
    }
    if (is_set(query) &&
        !(has(kChosen) && query.is(Kind::string) && in_.add_transcript(query.text(), messages)))
      add(Role::user, query, messages);
    if (messages.empty() || has(kChosen)) return;
    if (const Data response = get(kResponse); is_set(response)) add(Role::assistant, response, messages);
  }

  void read_history(std::vector<Message>& messages) {
    const Data history = in_.parsed(get("history"), "the history");
    if (!is_set(history)) return;
    if (holds_messages(history)) return in_.add_items(history, messages);
    const auto is_pair = [](const Data& pair) { return pair.is(Kind::list) && pair.size == 2; };
    if (!history.is(Kind::list) || !std::ranges::all_of(history.list(), is_pair))
      throw BadRecord("wrong_type", "the history is not a list of [query, response] pairs");
    for (const Data& pair : history.list()) {
      if (is_set(pair.items[0])) in_.add_text(Role::user, pair.items[0], messages);
      if (is_set(pair.items[1])) in_.add_text(Role::assistant, pair.items[1], messages);
    }
  }

  void add(Role role, const Data& value, std::vector<Message>& messages) {
    if (holds_messages(value)) return in_.add_items(value, messages);
    const bool has_choices = role == Role::assistant && value.is(Kind::list) && value.size != 0;
    in_.add_text(role, has_choices ? value.items[0] : value, messages);
  }

  std::vector<Message> read_side(const Data& given, std::span<const Message> start) {
    std::vector<Message> side;
    if (!given.is(Kind::string) || !in_.add_transcript(given.text(), side)) {
      const bool is_cell = given.is(Kind::string) && start.empty() && given.text().starts_with('[');
      add(Role::assistant, is_cell ? in_.parsed(given, "a side of a pair") : given, side);
    }
    return side;
  }

  void finish(Conversation& conversation) {
    std::vector<Message>& messages = conversation.messages;
    const Data system = get(kSystem);
    conversation.has_empty_system = system.is_text("");
    if (jinja::is_true(system) && messages[0].role != Role::system) {
      in_.add_text(Role::system, system, messages);
      std::rotate(messages.begin(), messages.end() - 1, messages.end());
    }
    conversation.has_media_parts = in_.has_media_parts();
    fill_placeholders(messages, layouts_.options_, get("tag").is_text("zh"), arena_, notes_);
  }

  const Layouts& layouts_;
  std::span<const Value> values_;
  Arena& arena_;
  Notes& notes_;
  MessageReader in_;
  std::vector<std::size_t> present_;
};

Layouts::Layouts(const ChatOptions& options) : options_(options) {
  std::vector<std::string> known;
  for (const Names group : kGroups) known.insert(known.end(), group.begin(), group.end());
  std::vector<std::string> renamed;
  const auto add = [this](const std::string& name, const std::string& meaning) {
    fields_.push_back({.name = name, .required = false, .is_loose = true});
    meanings_.push_back(meaning);
  };
  for (const auto& [name, meaning] : options.rename) {
    renamed.insert(renamed.end(), {ascii_lower(name), meaning});
    if (meaning.empty()) continue;
    if (std::ranges::count(known, meaning) == 0) {
      throw std::invalid_argument(
          "cannot rename a field to " + quote(meaning) +
          "; use a name such as messages, system, query, response, tools, chosen or rejected");
    }
    if (std::ranges::count(meanings_, meaning) != 0)
      throw std::invalid_argument("two fields are renamed to " + quote(meaning));
    add(name, meaning);
    // The user's choice must not lose against another name in its group.
    for (const Names group : std::span(kGroups).first(6)) {
      if (std::ranges::count(group, meaning) != 0) renamed.emplace_back(group[0]);
    }
  }
  for (const std::string& name : known) {
    if (std::ranges::count(renamed, name) == 0) add(name, name);
  }
  for (const auto* texts : {&options.model_name, &options.model_author}) {
    if (texts->size() > 2)
      throw std::invalid_argument("give a model's name or author once, or in Chinese and then in English");
  }
}

Example Layouts::read(std::span<const Value> values, Arena& arena, Notes& notes) const {
  return Reader(*this, values, arena, notes).read();
}

}  // namespace tokenmill::chat
