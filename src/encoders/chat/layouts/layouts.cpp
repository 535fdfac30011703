#include "encoders/chat/layouts/layouts.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/printable.h"
#include "base/text.h"
#include "encoders/chat/layouts/leftovers.h"
#include "encoders/chat/layouts/placeholders.h"
#include "encoders/chat/layouts/tools.h"
#include "encoders/chat/layouts/turns.h"
#include "encoders/chat/layouts/values.h"

namespace tokenmill::chat {
namespace {

Meaning media_meaning(Meaning first, Medium medium) {
  return static_cast<Meaning>(static_cast<std::size_t>(first) + index_of(medium));
}

class ExampleReader {
 public:
  ExampleReader(const FieldTable& table, std::span<const Value> values, const Reading& reading)
      : in_(reading),
        arena_(reading.arena),
        fields_(table, values, arena_, reading.notes),
        messages_(reading) {}

  Example read() {
    Example example;
    if (!fields_.has(Meaning::messages) && !fields_.has(Meaning::query) && fields_.has(Meaning::segments)) {
      example.segments = parsed(arena_, fields_.take(Meaning::segments), "the segments");
      Leftovers(example, in_).check_fields(fields_);
      return example;
    }
    Turns turns = read_turns(fields_, messages_, in_);
    Conversation& chosen = example.chosen;
    read_settings(chosen);
    read_media(Meaning::images, chosen);
    if (turns.rejected) {
      Conversation& rejected = example.rejected.emplace(chosen);
      rejected.messages = std::move(*turns.rejected);
      read_media(Meaning::rejected_images, rejected);
      if (const Data tools = fields_.take(Meaning::rejected_tools); !is_blank(tools))
        rejected.tools = read_tools(arena_, tools, in_.options.replica);
      add_system(rejected);
    } else {
      read_label(example);
    }
    chosen.messages = std::move(turns.chosen);
    add_system(chosen);

    Leftovers leftovers(example, in_);
    leftovers.check_prompt(turns.replaced);
    const bool is_chinese = !in_.options.model_name.empty() || !in_.options.model_author.empty()
                                ? fields_.take(Meaning::tag).is_text("zh")
                                : false;
    leftovers.check_fields(fields_);
    finish(chosen, is_chinese);
    if (example.rejected) finish(*example.rejected, is_chinese);
    return example;
  }

 private:
  void read_settings(Conversation& conversation) {
    Data variables = parsed(arena_, fields_.take(Meaning::variables), "\"chat_template_kwargs\"");
    if (is_set(variables)) need(Kind::dict, "\"chat_template_kwargs\"", variables);
    // TRL's trainers pass these two on among the variables.
    const auto own_or_variable = [&](Meaning meaning, std::string_view name) {
      const bool is_ignored = meaning == Meaning::documents && in_.options.replica;
      return is_blank(variables[name]) && !is_ignored ? fields_.take(meaning) : variables[name];
    };
    conversation.tools = read_tools(arena_, own_or_variable(Meaning::tools, "tools"), in_.options.replica);
    const Data documents = parsed(arena_, own_or_variable(Meaning::documents, "documents"), "the documents");
    if (!is_blank(documents)) conversation.documents = need(Kind::list, "\"documents\"", documents);
    if (is_set(variables)) conversation.variables = without(arena_, variables, {"tools", "documents"});
  }

  /// One value stands for a list of it.
  void read_media(Meaning first, Conversation& conversation) {
    for (const Medium medium : kAllMedia) {
      const Data given = fields_.take(media_meaning(first, medium));
      const bool is_cell =
          given.is(Kind::string) && given.text().starts_with('[') && given.text().ends_with(']');
      const Data sources = is_cell ? parsed(arena_, given, "a list of media") : given;
      if (!jinja::is_true(sources)) continue;
      std::vector<MediaItem>& items = conversation.media[index_of(medium)];
      items.clear();
      for (const Data& source : one_or_many(sources)) items.push_back({source});
    }
  }

  void read_label(Example& example) {
    RecordFields::Entry* entry = fields_.find(Meaning::label);
    if (entry == nullptr || in_.options.replica) return;
    const std::string word = ascii_lower(trim(as_text(arena_, entry->value).text()));
    const bool is_zero = word == "0" || word == "0.0";
    // A number may as well be a class or a score.
    const bool counts_numbers = entry->spelling.standing != Standing::doubtful || in_.options.unpaired;
    if (word == "true" || word == "false" || (counts_numbers && (is_zero || word == "1" || word == "1.0"))) {
      example.is_desirable = word != "false" && !is_zero;
      example.keeps_label = entry->is_kept;
      entry->is_taken = true;
    } else if (is_zero && !entry->is_kept) {
      const std::string name = printable(entry->name);
      throw BadRecord("ambiguous_fields",
                      quote(entry->name) + " is 0, which may mark an undesirable answer, or be a class",
                      "Say which with ‹--rename " + name + "=kto_tag›, or ‹--rename " + name + "=›");
    }
  }

  /// A conversation that has a system message of its own leaves the field over.
  void add_system(Conversation& conversation) {
    std::vector<Message>& messages = conversation.messages;
    RecordFields::Entry* entry = fields_.find(Meaning::system);
    if (entry == nullptr) return;
    conversation.has_empty_system = entry->value.is_text("");
    if (messages[0].role == Role::system || conversation.has_empty_system) return;
    const auto has_blocks = [](const Data& value) {
      return value["parts"].is(Kind::list) || (!is_blank(value) && is_text_part(one_or_many(value)[0]));
    };
    const Data system = parsed_if(arena_, messages_in_cell(arena_, RecordFields::take(entry)), has_blocks);
    if (!system.is(Kind::string) && is_blank(system)) return;
    std::vector<Message> opening;
    if (is_set(system["parts"])) {
      // Gemini ignores the role that this names.
      messages_.add_items(without(arena_, system, {"role"}), opening, Role::system);
    } else {
      add_field(Role::system, entry->name, system, messages_, in_, opening);
    }
    messages.insert(messages.begin(), opening.begin(), opening.end());
  }

  void finish(Conversation& conversation, bool is_chinese) {
    conversation.has_media_parts = messages_.has_media_parts();
    if (!in_.options.replica) order_results(conversation.messages);
    fill_placeholders(conversation.messages, in_.options, is_chinese, arena_, in_.notes);
  }

  const Reading& in_;
  Arena& arena_;
  RecordFields fields_;
  MessageReader messages_;
};

}  // namespace

Example read_example(const FieldTable& table, std::span<const Value> values, const Reading& reading) {
  return ExampleReader(table, values, reading).read();
}

}  // namespace tokenmill::chat
