#include "encoders/chat/layouts/turns.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "base/text.h"
#include "encoders/chat/layouts/leftovers.h"
#include "encoders/chat/layouts/question.h"
#include "encoders/chat/layouts/transcript.h"
#include "encoders/chat/layouts/values.h"
#include "jinja/strings.h"

namespace tokenmill::chat {
namespace {

using Entry = RecordFields::Entry;
using Messages = std::vector<Message>;

bool is_scalar(const Data& value) { return !value.is(Kind::list) && !value.is(Kind::dict); }

/// Whether what follows a prompt is a conversation of its own, and not the prompt's continuation.
bool is_whole(std::span<const Message> side, std::span<const Message> start) {
  if (std::ranges::count(side, Role::user, &Message::role) == 0) return false;
  const auto question = std::ranges::find(start, Role::user, &Message::role);
  if (question == start.end()) return true;
  // It may open with an answer: to the prompt, or else as a greeting before it repeats the prompt.
  Arena arena;
  return (side[0].role != Role::assistant && start.back().role != Role::assistant) ||
         std::ranges::any_of(side, [&](const Message& message) {
           return message.role == Role::user &&
                  jinja::are_equal(arena, message.fields["content"], question->fields["content"]);
         });
}

/// Drops the answer that a conversation ends with.
void drop_answer(Messages& messages) {
  if (messages.empty() || messages.back().role != Role::assistant) return;
  while (!messages.empty() && messages.back().role != Role::user) messages.pop_back();
}

Messages joined(Messages start, const Messages& side) {
  const auto is_system = [](const Message& message) { return message.role == Role::system; };
  if (is_whole(side, start)) {
    // The prompt's system messages open it too, unless it has its own.
    start.erase(is_system(side[0]) ? start.begin() : std::ranges::find_if_not(start, is_system), start.end());
  } else if (start.empty()) {
    return start;
  }
  start.insert(start.end(), side.begin(), side.end());
  return start;
}

class TurnReader {
 public:
  TurnReader(RecordFields& fields, MessageReader& reader, const Reading& reading)
      : fields_(fields), reader_(reader), in_(reading), arena_(reading.arena) {}

  Turns read() {
    Entry* listed = fields_.has(Meaning::messages) ? fields_.find(Meaning::messages) : nullptr;
    // axolotl's pairs may have just the question there.
    if (listed != nullptr && fields_.has(Meaning::chosen) && listed->value.is(Kind::string) &&
        trim(listed->value.text()).find_first_of("[{") != 0) {
      reader_.add_content(Role::user, RecordFields::take(listed), prompt_);
    } else if (listed != nullptr) {
      const Data items = parsed(arena_, RecordFields::take(listed), "the messages");
      if (is_set(items)) reader_.add_items(items, prompt_);
    } else {
      read_history();
      read_query();
    }
    auto [better, worse] = find_sides();
    Turns turns;
    if (better.is_given()) {
      read_chosen(better, listed != nullptr, turns);
    } else {
      read_response(listed != nullptr, turns);
    }
    if (turns.chosen.empty()) {
      if (fields_.find(Meaning::messages) != nullptr)
        throw BadRecord("no_conversation", "the conversation is empty");
      throw BadRecord("no_conversation",
                      R"(found no conversation: no field such as "messages", "instruction" or "query")",
                      "Say which fields hold it with ‹--rename OLD=messages›, or ‹--rename OLD=query› and "
                      "‹--rename OLD=response›");
    }
    if (worse.is_given()) {
      Messages start = follows_prompt_ ? prompt_ : turns.chosen;
      if (!follows_prompt_) drop_answer(start);
      turns.rejected = joined(start, read_side("rejected", worse));
      leave_prompt_untrained(*turns.rejected);
    }
    leave_prompt_untrained(turns.chosen);
    return turns;
  }

 private:
  void add(Role role, std::string_view name, const Data& value, Messages& messages) {
    add_field(role, name, value, reader_, in_, messages);
  }

  void read_history() {
    const Data history = parsed(arena_, fields_.take(Meaning::history), "the history");
    if (is_blank(history)) return;
    if (one_or_many(history)[0].is(Kind::dict)) return reader_.add_items(history, prompt_);
    const auto is_pair = [](const Data& pair) { return pair.is(Kind::list) && pair.size == 2; };
    if (!history.is(Kind::list) || !std::ranges::all_of(history.list(), is_pair))
      throw BadRecord("wrong_type", "the history is not a list of [query, response] pairs");
    for (const Data& pair : history.list()) {
      if (is_set(pair.items[0])) reader_.add_content(Role::user, pair.items[0], prompt_);
      if (is_set(pair.items[1])) reader_.add_content(Role::assistant, pair.items[1], prompt_);
    }
  }

  void read_query() {
    Entry* instruction = fields_.find("instruction");
    Entry* input = fields_.find("input");
    const bool is_alpaca = fields_.find("query") == nullptr && instruction != nullptr && input != nullptr &&
                           is_scalar(instruction->value) && is_scalar(input->value) &&
                           std::ranges::none_of(fields_.all(), [&](const Entry& other) {
                             return &other != instruction && &other != input &&
                                    other.spelling.meaning == Meaning::query &&
                                    other.spelling.standing == Standing::chosen;
                           });
    Entry* query = is_alpaca ? instruction : fields_.find(Meaning::query);
    const Data value = messages_in_cell(arena_, RecordFields::take(query));
    const bool is_conversation = value.is(Kind::string) && is_transcript(value.text()) &&
                                 (fields_.has(Meaning::chosen) || awaits_answer(value.text()));
    if (is_conversation) {
      transcript_ = value.text();
      const std::size_t before = prompt_.size();
      add_transcript(transcript_, reader_, prompt_);
      drop_answer(prompt_);
      history_size_ = before;
    } else if (!is_scalar(value)) {
      add(Role::user, query->name, value, prompt_);
    } else {
      Question question(fields_, in_);
      if (query != nullptr) question.add_field(*query);
      if (is_alpaca) question.add_field(*input);
      const bool is_task = query != nullptr || fields_.has(Meaning::response) || fields_.has(Meaning::chosen);
      if (is_task && !in_.options.replica) {
        question.add_context(reader_, prompt_);
        question.add_choices();
      }
      if (question.text().is_given()) reader_.add_content(Role::user, question.text(), prompt_);
      return;
    }
    prompt_answers_ = static_cast<std::size_t>(std::ranges::count(prompt_, Role::assistant, &Message::role));
  }

  /// The chosen and the rejected side, or absent values.
  std::pair<Data, Data> find_sides() {
    const auto unless_empty_cell = [&](Meaning meaning) {
      const bool is_pair = fields_.has(Meaning::chosen) || fields_.has(Meaning::rejected);
      return is_pair ? fields_.take(meaning) : Data();
    };
    std::pair sides(unless_empty_cell(Meaning::chosen), unless_empty_cell(Meaning::rejected));
    const bool is_answered =
        fields_.has(Meaning::response) || (!prompt_.empty() && prompt_.back().role == Role::assistant);
    if (sides.first.is_given() || is_answered || !fields_.has(Meaning::completions)) return sides;
    // Gemini's preference data.
    const Data scored = parsed(arena_, fields_.take(Meaning::completions), "the completions");
    const auto has_score = [](const Data& one) {
      return one["score"].is_number() && is_set(one["completion"]);
    };
    if (!scored.is(Kind::list) || scored.size != 2 || !std::ranges::all_of(scored.list(), has_score) ||
        scored.items[0]["score"].number() == scored.items[1]["score"].number()) {
      throw BadRecord(
          "wrong_type",
          R"("completions" is not two answers with different scores; steps with labels train a classifier, not a chat model)",
          "Give one answer, or a chosen and a rejected one");
    }
    const std::size_t best = scored.items[1]["score"].number() > scored.items[0]["score"].number() ? 1 : 0;
    return {scored.items[best]["completion"], scored.items[1 - best]["completion"]};
  }

  Messages read_side(std::string_view name, const Data& given) {
    Messages side;
    if (given.is(Kind::string) && is_transcript(given.text())) {
      add_transcript(given.text(), reader_, side);
    } else if (given.is(Kind::string) && !transcript_.empty()) {
      add_transcript(continue_transcript(arena_, transcript_, given.text()), reader_, side);
      side.erase(side.begin(), side.begin() + static_cast<std::ptrdiff_t>(
                                                  std::min(side.size(), prompt_.size() - history_size_)));
    } else {
      add(Role::assistant, name, answer_in_cell(given), side);
    }
    return side;
  }

  /// An answer may be JSON that happens to show a chat. So messages must be the assistant's, or repeat the
  /// prompt.
  Data answer_in_cell(const Data& given) {
    const Data read = messages_in_cell(arena_, given);
    if (!given.is(Kind::string) || read.is(Kind::string) || prompt_.empty()) return read;
    Messages side;
    reader_.add_items(read, side);
    const auto is_in_prompt = [&](const Message& message) {
      return message.role == Role::user && std::ranges::any_of(prompt_, [&](const Message& asked) {
               return jinja::are_equal(arena_, asked.fields["content"], message.fields["content"]);
             });
    };
    const auto question = std::ranges::find(side, Role::user, &Message::role);
    return side.empty() || side[0].role == Role::assistant ||
                   (question != side.end() && is_in_prompt(*question))
               ? read
               : given;
  }

  /// A question may as well ask for an example of an API's reply.
  Data reply_in_cell(const Data& given) {
    const bool is_logged = fields_.has(Meaning::messages) || fields_.had_envelope();
    const auto is_reply = [](const Data& value) { return answers_in(value)[0].items != value.items; };
    return is_logged ? parsed_if(arena_, given, is_reply) : given;
  }

  void read_chosen(const Data& given, bool is_beside_messages, Turns& turns) {
    const Messages side = read_side("chosen", given);
    // Beside "messages", a side may be a second copy of their answer.
    const Messages all = prompt_;
    if (is_beside_messages || side.empty() || side[0].role != Role::user) drop_answer(prompt_);
    follows_prompt_ = !is_whole(side, prompt_);
    turns.chosen = joined(prompt_, side);
    turns.replaced.assign(all.begin() + static_cast<std::ptrdiff_t>(follows_prompt_ ? prompt_.size() : 0),
                          all.end());
  }

  bool answers(const Entry& entry, bool is_beside_messages) const {
    // A table's empty cell is a missing value as well.
    if (!is_set(entry.value) || (is_blank(entry.value) && (is_beside_messages || !in_.options.replica)))
      return false;
    if (!is_beside_messages) return true;
    // These two are about the whole conversation.
    const std::string_view name = entry.spelling.name;
    if ((name == "text" || name == "summary") && entry.spelling.standing != Standing::chosen) return false;
    return !in_.options.replica || name == "response";
  }

  void read_response(bool is_beside_messages, Turns& turns) {
    const bool is_answered =
        is_beside_messages && (prompt_.empty() || prompt_.back().role == Role::assistant);
    Entry* entry = is_answered ? nullptr : fields_.find(Meaning::response);
    if (entry != nullptr && !answers(*entry, is_beside_messages)) entry = nullptr;
    if (entry == nullptr) {
      turns.chosen = std::move(prompt_);
      return;
    }
    Messages side;
    Data value = RecordFields::take(entry);
    if (entry->spelling.name == "answers" && !in_.options.replica) value = texts_in_cell(arena_, value);
    value = reply_in_cell(value);
    // Only a side of a pair may be a transcript of its own.
    value.is(Kind::string) && !transcript_.empty()
        ? void(side = read_side(entry->name, value))
        : add(Role::assistant, entry->name, answer_in_cell(value), side);
    follows_prompt_ = !is_whole(side, prompt_);
    if (!follows_prompt_) turns.replaced = prompt_;
    turns.chosen = joined(prompt_, side);
    if (!turns.chosen.empty() && !in_.options.replica && !fields_.has(Meaning::rejected))
      read_reasoning(turns.chosen.back());
  }

  void read_reasoning(Message& answer) {
    Entry* entry = fields_.find(Meaning::reasoning);
    if (entry == nullptr || !entry->value.is(Kind::string) || is_blank(entry->value) ||
        is_setting(entry->value))
      return;
    const Data& content = answer.fields["content"];
    const bool has_its_own = is_set(first_set(answer.fields, kReasoningKeys)) ||
                             (content.is(Kind::string) &&
                              jinja::find_text(content.text(), jinja::strip_spaces(entry->value.text())) !=
                                  std::string_view::npos);
    if (answer.role == Role::assistant && !has_its_own)
      answer.fields = jinja::with_member(arena_, answer.fields, kReasoningKeys[0], RecordFields::take(entry));
  }

  /// As in TRL, unless the user has asked for all answers.
  void leave_prompt_untrained(Messages& messages) const {
    const std::optional<ChatOptions::Train>& train = in_.options.train;
    if (in_.options.replica || (train && *train != ChatOptions::Train::last)) return;
    // Without a completion, the prompt is the whole conversation.
    if (std::cmp_less_equal(std::ranges::count(messages, Role::assistant, &Message::role), prompt_answers_))
      return;
    std::size_t left = prompt_answers_;
    for (auto message = messages.begin(); left != 0; ++message) {
      if (message->role != Role::assistant) continue;
      message->train_unless_flagged(false);
      --left;
    }
  }

  RecordFields& fields_;
  MessageReader& reader_;
  const Reading& in_;
  Arena& arena_;
  /// All that comes before the answer.
  Messages prompt_;
  /// The answers that a field for the prompt holds.
  std::size_t prompt_answers_ = 0;
  /// That field, if it is a transcript, and the count of messages before its own.
  std::string_view transcript_;
  std::size_t history_size_ = 0;
  bool follows_prompt_ = false;
};

}  // namespace

void add_field(Role role, std::string_view name, const Data& value, MessageReader& reader, const Reading& in,
               Messages& messages) {
  const std::string field = "the field " + quote(name);
  const bool lists_texts =
      value.is(Kind::list) && value.size != 0 && std::ranges::all_of(value.list(), is_scalar);
  if (role == Role::assistant) {
    const std::vector<Data> answers =
        lists_texts ? std::vector(value.list().begin(), value.list().end()) : answers_in(value);
    const auto differs = [&](const Data& other) {
      return as_text(in.arena, other).text() != as_text(in.arena, answers[0]).text();
    };
    if (answers.size() > 1 && std::ranges::any_of(answers, differs)) {
      in.losses.settle(Loss::fields,
                       fmt::format("{} lists {} answers, and a row takes the first", field, answers.size()),
                       "Join them or keep one", in.notes);
    }
    if (is_cut_off(value))
      in.losses.settle(Loss::fields, field + " lacks the answer's end, as it stopped at a limit of tokens",
                       "Take the record out", in.notes);
    if (value.is(Kind::boolean)) return reader.add_content(role, as_text(in.arena, value), messages);
    if (lists_texts)
      return reader.add_content(role, need_text(in.arena, "an item of " + field, answers[0]), messages);
    if (holds_messages(answers[0])) return reader.add_items(answers[0], messages, role);
  }
  if (holds_messages(value)) return reader.add_items(value, messages, role);
  if (is_scalar(value)) return reader.add_content(role, need_text(in.arena, field, value), messages);
  const auto is_part = [](const Data& part) {
    return part["type"].is(Kind::string) || (part.size == 1 && is_set(part["text"]));
  };
  if (value.is(Kind::list) && value.size != 0 && std::ranges::all_of(value.list(), is_part))
    return reader.add_content(role, value, messages);
  throw BadRecord(
      "wrong_type",
      fmt::format("{} is neither text nor messages: {}", field, quote(as_text(in.arena, value).text(), 60)),
      fmt::format("Store it as text, name a part of it as in ‹--rename {}.{}={}›", printable(name),
                  value.is(Kind::list) ? "0" : "NAME",
                  role == Role::assistant ? "response"
                  : role == Role::user    ? "query"
                                          : "system"));
}

Turns read_turns(RecordFields& fields, MessageReader& reader, const Reading& reading) {
  return TurnReader(fields, reader, reading).read();
}

}  // namespace tokenmill::chat
