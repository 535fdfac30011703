#include "encoders/chat/marked_input.h"

#include <algorithm>

#include "base/ascii.h"
#include "encoders/chat/own_tags.h"
#include "jinja/literal.h"
#include "jinja/printing.h"

namespace tokenmill::chat {
namespace {

using jinja::string;

class InputMarker {
 public:
  InputMarker(const RenderRequest& request, Arena& arena)
      : request_(request), dialect_(request.dialect), arena_(arena) {}

  MarkedInput run(std::span<const std::size_t> stand_ins) && {
    sources_.reserve(request_.messages.size());
    Data* messages = arena_.allocate<Data>(request_.messages.size());
    for (message_ = 0; message_ < request_.messages.size(); ++message_)
      std::construct_at(messages + message_, mark_message(std::ranges::binary_search(stand_ins, message_)));
    message_ = LeftOut::kNoMessage;
    std::vector<Data> members(request_.variables.items,
                              request_.variables.items + 2 * std::size_t{request_.variables.size});
    for (std::size_t i = 0; i < request_.own_variables.size; ++i) {
      // A plain word is a setting that the template compares, and spells no token.
      const Data& value = request_.own_variables.value(i);
      if (!value.is(Kind::string) || !std::ranges::all_of(value.text(), is_ascii_letter))
        members.insert(members.end(), {request_.own_variables.key(i), mark_all(value, Part::other, false)});
    }
    members.insert(
        members.end(),
        {string("messages"), jinja::borrowed_list({messages, request_.messages.size()}), string("tools"),
         mark_tools(), string("add_generation_prompt"), jinja::boolean(request_.add_generation_prompt)});
    if (request_.documents.is_given()) members.insert(members.end(), {string("documents"), mark_documents()});
    return {jinja::dict(arena_, members), std::move(sources_)};
  }

 private:
  /// Without what the template would write a second time.
  Data without_repeats(const Message& message) {
    const Data& content = message.fields["content"];
    if (!content.is(Kind::string) || !dialect_.drops_repeats) return message.fields;
    if (message.role == Role::tool && dialect_.tags_results)
      return jinja::with_member(arena_, message.fields, "content",
                                string(without_result_tags(content.text())));
    const std::optional<ThinkBlock> block =
        message.fields.size > 2 ? find_think_block(content.text()) : std::nullopt;
    Data fields = message.fields;
    for (const std::string_view key : kReasoningKeys) {
      if (!block || !block->repeats(message.fields[key])) continue;
      if (dialect_.writes_reasoning)
        return jinja::with_member(arena_, message.fields, "content", string(block->rest));
      fields = jinja::with_member(arena_, fields, key, {});
    }
    return fields;
  }

  Data mark_message(bool needs_stand_in) {
    const Message& message = request_.messages[message_];
    const Data given = without_repeats(message);
    const std::span<Data> members = arena_.copy<Data>({given.items, 2 * std::size_t{given.size}});
    Data fields = given;
    fields.items = members.data();
    const Data* reasoning = nullptr;
    for (std::size_t i = 0; i < given.size; ++i) {
      const std::string_view key = given.key(i).text();
      Data& value = members[2 * i + 1];
      if (key == "role") {
        if (value.is_text("developer") && !dialect_.knows_developer) value = string("system");
        if (value.is_text("ipython") && !dialect_.knows_ipython) value = string("tool");
      } else if (key == "content") {
        value = mark_content(message, value, needs_stand_in);
      } else if (key == "tool_calls" && value.is(Kind::list)) {
        value = map_items(value, [this](const Data& call) { return mark_call(call); });
      } else if (key == "tool_responses") {
        value = map_items(as_list(value), [this](const Data& response) {
          if (!response.is(Kind::dict)) return mark_all(response, Part::result, true);
          return map_members(response, [this](std::string_view name, const Data& member) {
            return mark_all(member, Part::result, name == "response");
          });
        });
      } else if (std::ranges::count(kThoughtKeys, key) != 0) {
        const bool is_copy = reasoning != nullptr && jinja::are_equal(arena_, value, *reasoning);
        value = is_copy ? *reasoning : mark_joined(value, Part::reasoning, message.role == Role::assistant);
        if (reasoning == nullptr && std::ranges::count(kReasoningKeys, key) != 0) reasoning = &value;
      } else {
        value = mark_all(value, key == "tool_call_id" ? Part::id : Part::other, false);
      }
    }
    if (reasoning != nullptr && reasoning->size != 0) return with_reasoning(fields, *reasoning);
    if (message.role == Role::assistant && dialect_.inline_reasoning != Dialect::Inline::stays) {
      if (const std::optional<Data> changed = with_one_think_block(fields)) return *changed;
    }
    return reasoning == nullptr ? fields : with_reasoning(fields, *reasoning);
  }

  /// Nothing unless the answer's text starts with its reasoning.
  std::optional<Data> with_one_think_block(Data fields) {
    const Data content = fields["content"];
    const std::optional<ThinkBlock> block =
        content.is(Kind::string) ? find_think_block(content.text()) : std::nullopt;
    if (!block) return std::nullopt;
    const auto part = [&](std::string_view piece) { return jinja::substring(arena_, content, piece); };
    if (dialect_.inline_reasoning == Dialect::Inline::loses_first_tag)
      return jinja::with_member(arena_, fields, "content", part(block->after_first_tag));
    for (const std::string_view key : kReasoningKeys) fields = jinja::with_member(arena_, fields, key, {});
    fields = jinja::with_member(arena_, fields, "content", part(block->rest));
    return with_reasoning(fields, part(block->reasoning));
  }

  /// transformers gives the reasoning under both of its usual names.
  Data with_reasoning(Data fields, const Data& reasoning) {
    if (dialect_.has_thinking_parts && reasoning.size != 0) {
      const Data& content = fields["content"];
      std::vector<Data> parts{jinja::dict(arena_, {{"type", string("thinking")}, {"thinking", reasoning}})};
      if (content.is(Kind::list)) parts.insert(parts.end(), content.list().begin(), content.list().end());
      if (content.is(Kind::string) && content.size != 0) parts.push_back(as_part(content));
      return jinja::with_member(arena_, fields, "content", jinja::list(arena_, parts));
    }
    std::vector<Data> members{string("thinking"), reasoning};
    members.insert(members.end(), fields.items, fields.items + 2 * std::size_t{fields.size});
    for (const std::string_view key : {kReasoningKeys[0], dialect_.reasoning_key}) {
      if (!key.empty() && !fields[key].is_given()) members.insert(members.end(), {string(key), reasoning});
    }
    return jinja::dict(arena_, members);
  }

  Data as_list(const Data& value) { return value.is(Kind::list) ? value : jinja::list(arena_, {value}); }

  Data as_part(const Data& text) { return jinja::dict(arena_, {{"type", string("text")}, {"text", text}}); }

  Data mark_content(const Message& message, Data content, bool needs_stand_in) {
    const Dialect::Content& takes = dialect_.content[static_cast<std::size_t>(message.role)];
    const auto is_part = [](const Data& part) {
      return is_text_part(part) || part["placeholder"].is(Kind::string);
    };
    const bool has_parts =
        content.is(Kind::list) && content.size != 0 && std::ranges::all_of(content.list(), is_part);
    if (!has_parts && !content.is(Kind::string)) {
      if (content.is(Kind::list) ? dialect_.takes_lists : dialect_.takes_objects)
        return mark_all(content, Part::content, true);
      content = jinja::to_json(arena_, content);
    }
    // The calls that were joined to such a message, or a build that trains every token, leave its text out.
    is_untrained_ = message.training.is_off() && (message.later_calls || message.role != Role::assistant);
    // Parts that only say what is trained are one text.
    const bool are_one = has_parts && (has_untrained_part(content) || !takes.several_texts) &&
                         std::ranges::all_of(content.list(), is_text_part);
    if (has_parts && takes.parts && !are_one) {
      content = map_items(content, [this](const Data& part) {
        const Data marked = jinja::with_member(arena_, part, "text", mark_part(part, Part::content, true));
        return jinja::with_member(arena_, marked, kUntrainedPart, {});
      });
      if (needs_stand_in && is_text_part(content.list().back())) {
        Data& last = const_cast<Data&>(content.list().back());  // map_items() has made a copy.
        last = jinja::with_member(arena_, last, "text", with_stand_in(last["text"]));
      }
    } else {
      content = mark_joined(content, Part::content, true);
      if (needs_stand_in) content = with_stand_in(content);
      if (!takes.text) content = jinja::list(arena_, {as_part(content)});
    }
    is_untrained_ = false;
    return content;
  }

  Data with_stand_in(const Data& text) {
    return jinja::concatenate(arena_, text, mark_text(string("x"), Part::stand_in, false));
  }

  /// Absent for a medium.
  Data mark_part(const Data& part, Part kind, bool is_needed) {
    if (!is_text_part(part)) return {};
    const Data text = mark_text(part["text"], kind, is_needed);
    sources_.back().is_untrained |= part[kUntrainedPart].is_given();
    return text;
  }

  /// A medium's placeholder counts as the template's own text.
  Data mark_joined(const Data& value, Part kind, bool is_needed) {
    if (!value.is(Kind::list)) return mark_all(value, kind, is_needed);
    Data joined = string("");
    for (const Data& part : value.list())
      joined = jinja::concatenate(
          arena_, joined, is_text_part(part) ? mark_part(part, kind, is_needed) : part["placeholder"]);
    return joined;
  }

  Data mark_call(const Data& call) {
    return map_members(call, [this](std::string_view key, const Data& value) {
      if (key == "function" && value.is(Kind::dict)) return mark_call(value);
      if (key == "name") return mark_all(value, Part::call_name, true);
      if (key == "arguments") return mark_all(in_dialect(value), Part::arguments, true);
      return key == "type" ? value : mark_all(value, key == "id" ? Part::id : Part::other, false);
    });
  }

  Data in_dialect(const Data& arguments) {
    const bool is_text = arguments.is(Kind::string);
    if (dialect_.arguments == Dialect::Arguments::object && is_text)
      return jinja::parse_literal(arena_, arguments.text());
    return dialect_.arguments == Dialect::Arguments::text && !is_text ? jinja::to_json(arena_, arguments)
                                                                      : arguments;
  }

  /// Templates describe a tool in their own words, so only its name is sure to be written.
  Data mark_tools() {
    if (!request_.tools.is(Kind::list)) return request_.tools;
    return map_items(request_.tools, [this](const Data& tool) {
      const std::size_t first = sources_.size();
      const Data marked = mark_all(tool, Part::tool, false);
      const Data& name = function_of(marked)["name"];
      if (!name.marks.empty()) {
        sources_[name.marks[0].source].is_needed = true;
      } else {
        need_longest(first);
      }
      return marked;
    });
  }

  /// Likewise, they may write a document's text and not its title.
  Data mark_documents() {
    return map_items(request_.documents, [this](const Data& document) {
      const std::size_t first = sources_.size();
      const Data marked = mark_all(document, Part::document, false);
      const Data& text = marked["text"];
      text.marks.empty() ? need_longest(first) : void(sources_[text.marks[0].source].is_needed = true);
      return marked;
    });
  }

  void need_longest(std::size_t first) {
    const std::span<Source> own = std::span(sources_).subspan(first);
    const auto longest = std::ranges::max_element(
        own, {}, [](const Source& one) { return one.is_label ? 0 : one.text.size(); });
    if (longest != own.end()) longest->is_needed = true;
  }

  Data mark_text(const Data& text, Part part, bool is_needed) {
    sources_.push_back({message_, part, text.text(), is_needed, false, is_untrained_});
    return jinja::marked(arena_, text, static_cast<std::uint32_t>(sources_.size() - 1));
  }

  Data mark_all(Data value, Part part, bool is_needed) {
    if (value.is(Kind::string)) return mark_text(value, part, is_needed);
    if (value.is(Kind::list))
      return map_items(value, [&](const Data& item) { return mark_all(item, part, is_needed); });
    if (!value.is(Kind::dict)) return value;
    const std::span<Data> items = arena_.copy<Data>({value.items, 2 * std::size_t{value.size}});
    for (std::size_t i = 0; i < items.size(); ++i) {
      const bool is_key = i % 2 == 0;
      // A number carries no mark, so an argument's name must show that it was written.
      items[i] = mark_all(items[i], part, is_needed && (!is_key || part == Part::arguments));
      if (items[i].is(Kind::string)) sources_.back().is_label = is_key || is_label_key(items[i - 1]);
    }
    value.items = items.data();
    return value;
  }

  template <typename Change>
  Data map_items(const Data& list, Change change) {
    const std::span<Data> items = arena_.copy(list.list());
    for (Data& item : items) item = change(item);
    return jinja::borrowed_list(items);
  }

  template <typename Change>
  Data map_members(Data dict, Change change) {
    const std::span<Data> items = arena_.copy<Data>({dict.items, 2 * std::size_t{dict.size}});
    for (std::size_t i = 0; i < items.size(); i += 2)
      items[i + 1] = change(items[i].is(Kind::string) ? items[i].text() : "", items[i + 1]);
    dict.items = items.data();
    return dict;
  }

  const RenderRequest& request_;
  const Dialect& dialect_;
  Arena& arena_;
  std::vector<Source> sources_;
  /// Of what is being marked.
  std::size_t message_ = 0;
  bool is_untrained_ = false;
};

}  // namespace

MarkedInput mark_input(const RenderRequest& request, Arena& arena, std::span<const std::size_t> stand_ins) {
  return InputMarker(request, arena).run(stand_ins);
}

}  // namespace tokenmill::chat
