#include "encoders/chat/renderer.h"

#include <fmt/format.h>

#include <charconv>

#include "base/json.h"
#include "jinja/printing.h"

namespace tokenmill::chat {
namespace {

// Jinja2 cannot carry marks. So it renders a second time, with noncharacters around each marked text, and
// they count only if the rest of that render equals the first.
constexpr std::string_view kOpen = "\uFDD0";
constexpr std::string_view kStart = "\uFDD1";
constexpr std::string_view kClose = "\uFDD2";

struct Survey {
  std::uint64_t bytes = 0;
  bool has_marks = false;

  void add(const Data& value) {
    bytes += 4 + (value.is(Kind::string) ? value.size : 0);
    has_marks |= !value.marks.empty();
    const std::size_t count = value.is(Kind::dict)  ? 2 * std::size_t{value.size}
                              : value.is_sequence() ? value.size
                                                    : 0;
    for (std::size_t i = 0; i < count; ++i) add(value.items[i]);
  }
};

/// The first of either tag, or the text's size. A search for each would scan the whole rest for every tag.
std::size_t find_think_tag(std::string_view text) {
  for (std::size_t at = text.find('<'); at != text.npos; at = text.find('<', at + 1)) {
    if (text.substr(at).starts_with("<think>") || text.substr(at).starts_with("</think>")) return at;
  }
  return text.size();
}

/// Templates trim texts and cut them at the reasoning's tags, so the brackets go inside of those.
void append_bracketed(std::string_view text, const jinja::Mark& mark, std::string& out) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t tag = find_think_tag(rest);
    const std::size_t end = tag == rest.size() ? tag : rest.find('>', tag) + 1;
    const std::string_view core = jinja::strip_spaces(rest.substr(0, tag));
    out.append(rest.begin(), core.begin());
    const auto begin = mark.source_begin + static_cast<std::uint64_t>(core.data() - text.data());
    if (!core.empty())
      out += fmt::format("{}{}-{}-{}{}{}{}", kOpen, mark.source, begin, begin + core.size(), kStart, core,
                         kClose);
    out.append(core.end(), rest.begin() + end);
    rest.remove_prefix(end);
  }
}

bool is_label(const Data& key, const Data& value) {
  return is_label_key(key) && value.is(Kind::string) &&
         value.text().find_first_of("<[") == std::string_view::npos;
}

Data bracketed(Arena& arena, const Data& value) {
  if (!value.marks.empty()) {
    std::string text;
    // It may be put together from several texts of the record, and placeholders.
    std::size_t done = 0;
    for (const jinja::Mark& mark : value.marks) {
      text += value.text().substr(done, mark.begin - done);
      append_bracketed(value.text().substr(mark.begin, mark.end - mark.begin), mark, text);
      done = mark.end;
    }
    text += value.text().substr(done);
    return jinja::string(arena.copy(std::string_view(text)));
  }
  if (!value.is_sequence() && !value.is(Kind::dict)) return value;
  const bool is_dict = value.is(Kind::dict);
  const std::span<Data> items = arena.copy<Data>({value.items, std::size_t{value.size} * (is_dict ? 2 : 1)});
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (!is_dict || (i % 2 == 1 && !is_label(items[i - 1], items[i]))) items[i] = bracketed(arena, items[i]);
  }
  Data copy = value;
  copy.items = items.data();
  return copy;
}

/// Nothing if the brackets do not pair up.
std::optional<jinja::MarkedText> without_brackets(std::string_view text) {
  jinja::MarkedText plain;
  for (std::size_t open = 0; (open = text.find(kOpen)) != text.npos;) {
    const std::size_t start = text.find(kStart, open);
    const std::size_t close = text.find(kClose, start);
    jinja::Mark mark{};
    if (close == text.npos) return std::nullopt;
    const char* next = &text[open + kOpen.size() - 1];
    for (std::uint32_t* number : {&mark.source, &mark.source_begin, &mark.source_end}) {
      if (next >= &text[start]) return std::nullopt;
      next = std::from_chars(next + 1, &text[start], *number).ptr;
    }
    if (next != &text[start]) return std::nullopt;
    mark.begin = jinja::checked_size((plain.text += text.substr(0, open)).size());
    mark.end = jinja::checked_size(
        plain.text.append(text, start + kStart.size(), close - start - kStart.size()).size());
    plain.marks.push_back(mark);
    text.remove_prefix(close + kClose.size());
  }
  plain.text += text;
  return plain;
}

}  // namespace

Renderer::Renderer(std::string source, JinjaFallback fallback, std::shared_ptr<const jinja::Clock> clock)
    : source_(std::move(source)), fallback_(std::move(fallback)), clock_(std::move(clock)) {
  try {
    template_.emplace(source_);
  } catch (const jinja::Unsupported& error) {
    lacked_ = error.what();
  }
}

bool Renderer::quotes(std::string_view text) const {
  return text.size() < source_.size() &&
         (mentions(fmt::format("'{}'", text)) || mentions(fmt::format("\"{}\"", text)));
}

Renderer::Result Renderer::render(const Data& variables) const {
  Survey input;
  input.add(variables);
  const jinja::Limits limits = jinja::Limits::for_input(input.bytes);
  std::string lacked = lacked_;
  try {
    if (template_) return {template_->render(variables, limits, clock_.get())};
  } catch (const jinja::Unsupported& error) {
    lacked = error.what();
  }
  if (!fallback_)
    throw jinja::Unsupported(lacked + " needs Jinja2, which comes with `pip install tokenmill`");

  Result result{ask_fallback(variables, limits), lacked};
  if (!input.has_marks) return result;
  Arena arena;
  std::optional<jinja::MarkedText> traced =
      without_brackets(ask_fallback(bracketed(arena, variables), limits).text);
  if (!traced || traced->text != result.text || result.text.find(kOpen) != std::string::npos)
    throw jinja::Unsupported(lacked +
                             " needs Jinja2, and what it does to these messages cannot be followed there");
  result.marks = std::move(traced->marks);
  return result;
}

jinja::Rendering Renderer::ask_fallback(const Data& variables, const jinja::Limits& limits) const {
  constexpr double kStepsPerSecond = 4e6;
  Arena arena;
  const std::string now = clock_ ? clock_->text() : jinja::Clock().text();
  const Data request =
      jinja::dict(arena, {{"template", jinja::string(source_)},
                          {"variables", variables},
                          {"now", jinja::string(now)},
                          {"seconds", jinja::real(static_cast<double>(limits.steps) / kStepsPerSecond)},
                          {"memory_bytes", jinja::integer(static_cast<std::int64_t>(limits.memory_bytes))},
                          {"output_bytes", jinja::integer(static_cast<std::int64_t>(limits.output_bytes))}});
  const Json reply = Json::parse(fallback_(std::string(jinja::to_json(arena, request).text())));
  if (reply.contains("limit")) throw jinja::LimitExceeded(reply["limit"].as_string());
  if (reply.contains("error")) throw jinja::Failure(reply["error"].as_string());
  if (clock_ && reply["told_time"].bool_or(false)) clock_->read();
  jinja::Rendering rendering;
  rendering.text = reply.at("text").as_string();
  for (const Json& range : reply.at("generated").as_array())
    rendering.generated.emplace_back(range.as_array().at(0).as_count(), range.as_array().at(1).as_count());
  return rendering;
}

}  // namespace tokenmill::chat
