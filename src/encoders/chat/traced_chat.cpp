#include "encoders/chat/traced_chat.h"

#include <algorithm>

namespace tokenmill::chat {
namespace {

using jinja::string;

enum class Part : std::uint8_t { content, reasoning, call_name, arguments, tools };

struct Source {
  std::size_t message;
  Part part;
  /// Whether it has more than blanks, and whether the template wrote any of it.
  bool matters = false;
  bool is_seen = false;
};

/// The reasoning that stands inside an answer's text.
std::string_view inline_reasoning(std::string_view content) {
  constexpr std::string_view kThink = "<think>";
  const std::size_t end = content.find("</think>");
  if (end == content.npos) return {};
  const std::size_t open = content.rfind(kThink, end);
  return jinja::strip_spaces(content.substr(0, end).substr(open == content.npos ? 0 : open + kThink.size()));
}

class Tracer {
 public:
  explicit Tracer(const RenderRequest& request) : request_(request) {}

  TracedChat run(const Renderer& renderer) {
    std::vector<Data> messages;
    for (; message_ < request_.messages.size(); ++message_) messages.push_back(mark_message());
    std::vector<Data> members(request_.variables.items,
                              request_.variables.items + 2 * std::size_t{request_.variables.size});
    members.insert(members.end(), {string("messages"), jinja::borrowed_list(messages), string("tools"),
                                   mark(request_.tools, Part::tools), string("add_generation_prompt"),
                                   jinja::boolean(request_.add_generation_prompt)});
    return read_marks(renderer.render(jinja::dict(arena_, members)));
  }

 private:
  Data mark_message() {
    Data fields = request_.messages[message_].fields;
    if (fields["content"].is_given()) set(fields, "content", mark_content(fields["content"]));
    if (fields["tool_calls"].is(Kind::list)) {
      const std::span<Data> calls = arena_.copy(fields["tool_calls"].list());
      for (Data& call : calls) {
        call["function"].is(Kind::dict) ? set(call, "function", mark_call(call["function"]))
                                        : void(call = mark_call(call));
      }
      set(fields, "tool_calls", jinja::borrowed_list(calls));
    }
    for (const std::string_view key : kReasoningKeys) {
      if (!fields[key].is_given()) continue;
      const Data plain = fields[key];
      const Data reasoning = mark(plain, Part::reasoning);
      std::vector<Data> members{string("thinking"), reasoning};
      members.insert(members.end(), fields.items, fields.items + 2 * std::size_t{fields.size});
      for (const std::string_view alias : kReasoningKeys) {
        if (alias == kReasoningKeys[0] ||
            (fields[alias].is_given() && jinja::are_equal(arena_, fields[alias], plain)))
          members.insert(members.end(), {string(alias), reasoning});
      }
      return jinja::dict(arena_, members);
    }
    return fields;
  }

  Data mark_content(Data content) {
    const auto is_text = [](const Data& part) {
      return part["type"].is_text("text") && part["text"].is(Kind::string);
    };
    const auto is_part = [&](const Data& part) {
      return is_text(part) || part["placeholder"].is(Kind::string);
    };
    const bool has_parts =
        content.is(Kind::list) && content.size != 0 && std::ranges::all_of(content.list(), is_part);
    if (content.is(Kind::string) && !request_.forms.text) {
      content = jinja::list(arena_, {jinja::dict(arena_, {{"type", string("text")}, {"text", content}})});
    } else if (!has_parts) {
      return mark(content, Part::content);
    }
    sources_.push_back({message_, Part::content});
    const std::span<Data> parts = arena_.copy(content.list());
    // A medium's placeholder counts as the template's own text.
    for (Data& part : parts) set(part, "text", mark_strings(part["text"]));
    if (request_.forms.parts) return jinja::borrowed_list(parts);
    Data joined = string("");
    for (const Data& part : parts)
      joined = jinja::concatenate(arena_, joined, part[is_text(part) ? "text" : "placeholder"]);
    return joined;
  }

  Data mark_call(Data call) {
    set(call, "name", mark(call["name"], Part::call_name));
    set(call, "arguments", mark(call["arguments"], Part::arguments));
    return call;
  }

  Data mark(const Data& value, Part part) {
    sources_.push_back({message_, part});
    return mark_strings(value);
  }

  Data mark_strings(Data value) {
    if (value.is(Kind::string)) {
      sources_.back().matters |= !jinja::strip_spaces(value.text()).empty();
      return jinja::marked(arena_, value, static_cast<std::uint32_t>(sources_.size() - 1));
    }
    if (!value.is(Kind::list) && !value.is(Kind::dict)) return value;
    const std::span<Data> items =
        arena_.copy<Data>({value.items, std::size_t{value.size} * (value.is(Kind::dict) ? 2 : 1)});
    for (Data& item : items) item = mark_strings(item);
    value.items = items.data();
    return value;
  }

  void set(Data& dict, std::string_view key, const Data& value) {
    dict = jinja::with_member(arena_, dict, key, value);
  }

  TracedChat read_marks(Renderer::Result rendering) {
    TracedChat chat{std::move(rendering.text), {}, std::vector<TracedChat::Place>(message_ + 1)};
    chat.used_fallback = !rendering.lacked.empty();
    for (const jinja::Mark& mark : rendering.marks) {
      Source& source = sources_.at(mark.source);
      // Templates repeat a call's name in the header of its result, which is no part of the answer.
      if (std::exchange(source.is_seen, true) && source.part == Part::call_name) continue;
      chat.data.push_back({mark.begin, mark.end});
      Range& core = chat.places[source.message].core;
      core = {core.empty() ? mark.begin : core.begin, mark.end};
    }
    chat.places.pop_back();
    for (const Source& source : sources_) note_loss(source, chat);
    return chat;
  }

  void note_loss(const Source& source, TracedChat& chat) const {
    const bool is_lost = source.matters && !source.is_seen;
    if (source.part == Part::tools) {
      chat.lost_tools = is_lost;
      return;
    }
    TracedChat::Place& place = chat.places[source.message];
    if (source.part == Part::call_name) place.lost_call |= is_lost;
    if (source.part == Part::reasoning) place.lost_reasoning |= is_lost;
    if (source.part != Part::content) return;
    const Message& message = request_.messages[source.message];
    const Data& content = message.fields["content"];
    const bool is_answer = message.role == Role::assistant && content.is(Kind::string);
    const std::string_view reasoning = is_answer ? inline_reasoning(content.text()) : "";
    place.lost_reasoning |=
        jinja::find_text(chat.slice(place.core.begin, place.core.end), reasoning) == reasoning.npos;
    place.lost_content = is_lost && !(is_answer && jinja::strip_spaces(content.text()).ends_with("</think>"));
  }

  const RenderRequest& request_;
  Arena arena_;
  std::vector<Source> sources_;
  std::size_t message_ = 0;
};

}  // namespace

std::string_view TracedChat::text_after(std::size_t message) const {
  const std::size_t end = places[message].core.end;
  return slice(end, next_data(end));
}

std::size_t TracedChat::next_data(std::size_t at) const {
  const auto next = std::ranges::lower_bound(data, at, {}, &Range::begin);
  return next == data.end() ? text.size() : next->begin;
}

std::size_t TracedChat::previous_data(std::size_t at) const {
  const auto next = std::ranges::upper_bound(data, at, {}, &Range::end);
  return next == data.begin() ? 0 : std::prev(next)->end;
}

TracedChat trace_chat(const Renderer& renderer, const RenderRequest& request) {
  return Tracer(request).run(renderer);
}

}  // namespace tokenmill::chat
