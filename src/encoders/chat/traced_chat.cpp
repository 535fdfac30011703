#include "encoders/chat/traced_chat.h"

#include <algorithm>

#include "base/text.h"
#include "encoders/chat/markup.h"
#include "encoders/chat/omissions.h"

namespace tokenmill::chat {
namespace {

struct Trace {
  std::vector<Source> sources;
  Renderer::Result rendering;
};

Trace render_marked(const RenderRequest& request, Arena& arena, std::span<const std::size_t> stand_ins = {}) {
  MarkedInput input = mark_input(request, arena, stand_ins);
  Trace trace{std::move(input.sources), request.renderer.render(input.variables)};
  // A record could forge Jinja2's brackets.
  std::erase_if(trace.rendering.marks, [&](const jinja::Mark& mark) {
    return mark.source >= trace.sources.size() || mark.source_end > trace.sources[mark.source].text.size();
  });
  return trace;
}

/// The turns whose text is empty, or is taken out whole. Calls show where an answer is without any text.
std::vector<std::size_t> traceless_messages(const RenderRequest& request, const Trace& trace) {
  std::vector<bool> has_trace(request.messages.size());
  for (const jinja::Mark& mark : trace.rendering.marks) {
    const Source& source = trace.sources[mark.source];
    if (source.part == Source::Part::content) has_trace[source.message] = true;
  }
  std::vector<std::size_t> traceless;
  for (std::size_t i = 0; i < has_trace.size(); ++i) {
    const Message& message = request.messages[i];
    if (!has_trace[i] && message.role != Role::system && !has_calls(message) &&
        !is_set(message.fields["tool_responses"]))
      traceless.push_back(i);
  }
  return traceless;
}

/// Moves `at` past `before`, whatever its whitespace. The template may have written the end of that only for
/// a text that is not empty, and then what comes `after` the text follows at once. Returns false if neither
/// is so.
bool skip_to_place(std::string_view before, std::string_view after, std::string_view text, std::size_t& at) {
  auto [done, matched] = shared_start(before, text.substr(at));
  at += matched;
  if (!is_all_spaces(before.substr(done)) &&
      !(next_lexeme(after).is_marker() && next_lexeme(after).is_like(next_lexeme(text, at))))
    return false;
  for (; done < before.size() && at < text.size() && before[done] == text[at] &&
         kBlanks.find(text[at]) != kBlanks.npos;
       ++done)
    ++at;
  return true;
}

/// Renders once more, with a character in each such turn. As far as the two texts are otherwise the same,
/// each turn gets an empty mark at that character's place.
void place_traceless(const RenderRequest& request, std::span<const std::size_t> traceless, Arena& arena,
                     Trace& trace) try {
  const Trace second = render_marked(request, arena, traceless);
  std::vector<jinja::Mark>& marks = trace.rendering.marks;
  std::size_t done = 0;
  std::size_t at = 0;
  for (const jinja::Mark& mark : second.rendering.marks) {
    if (second.sources[mark.source].part != Source::Part::stand_in) continue;
    const std::string_view text = second.rendering.text;
    if (!skip_to_place(text.substr(done, mark.begin - done), text.substr(mark.end), trace.rendering.text, at))
      break;
    done = mark.end;
    marks.push_back(
        {jinja::checked_size(at), jinja::checked_size(at), jinja::checked_size(trace.sources.size())});
    trace.sources.push_back(second.sources[mark.source]);
  }
  std::ranges::stable_sort(marks, {},
                           [](const jinja::Mark& mark) { return std::pair(mark.begin, mark.end); });
} catch (const jinja::Failure&) {
  return;
} catch (const jinja::Unsupported&) {
  return;
}

void add_runs(const RenderRequest& request, const Trace& trace, TracedChat& chat) {
  std::vector<bool> is_seen(trace.sources.size());
  chat.data.reserve(trace.rendering.marks.size());
  chat.runs.reserve(request.messages.size() + 1);
  for (const jinja::Mark& mark : trace.rendering.marks) {
    const Source& source = trace.sources[mark.source];
    if (source.part != Part::stand_in) chat.data.push_back({mark.begin, mark.end});
    if (source.is_untrained) chat.untrained.push_back({mark.begin, mark.end});
    // Templates repeat a call's name and id in the header of its result, which is no part of the answer.
    const bool is_echo = is_seen[mark.source] && (source.part == Part::call_name || source.part == Part::id);
    is_seen[mark.source] = true;
    if (is_echo || source.part == Part::other) continue;
    const Role speaker = source.message == LeftOut::kNoMessage ? Role::system
                         : source.part == Part::result         ? Role::tool
                                                               : request.messages[source.message].role;
    if (chat.runs.empty() || chat.runs.back().message != source.message ||
        chat.runs.back().speaker != speaker) {
      const std::size_t begin =
          std::max<std::size_t>(mark.begin, chat.runs.empty() ? 0 : chat.runs.back().range.end);
      chat.runs.push_back({source.message, speaker, {begin, begin}});
    }
    TracedChat::Run& run = chat.runs.back();
    run.range.end = std::max<std::size_t>(run.range.end, mark.end);
    run.has_call |= source.part == Part::call_name || source.part == Part::arguments;
    run.has_content |= source.part == Part::content;
  }
}

}  // namespace

TracedChat trace_chat(const RenderRequest& request) {
  Arena arena;
  Trace trace = render_marked(request, arena);
  TracedChat chat;
  chat.used_fallback = !trace.rendering.lacked.empty();
  chat.left_out = find_omissions(request, trace.sources, trace.rendering.marks, chat.used_fallback);
  if (const std::vector<std::size_t> traceless = traceless_messages(request, trace); !traceless.empty())
    place_traceless(request, traceless, arena, trace);
  add_runs(request, trace, chat);
  chat.text = std::move(trace.rendering.text);
  return chat;
}

std::optional<TracedChat> try_trace_chat(const RenderRequest& request) try {
  return trace_chat(request);
} catch (const jinja::Failure&) {
  return std::nullopt;
} catch (const jinja::Unsupported&) {
  return std::nullopt;
}

}  // namespace tokenmill::chat
