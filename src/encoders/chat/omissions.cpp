#include "encoders/chat/omissions.h"

#include <algorithm>

#include "encoders/chat/markup.h"
#include "encoders/chat/own_tags.h"

namespace tokenmill::chat {
namespace {

class OmissionFinder {
 public:
  explicit OmissionFinder(const RenderRequest& request) : request_(request) {}

  /// `marks` are the source's own, sorted by their place in it.
  void check(const Source& source, std::span<const jinja::Mark> marks) {
    std::size_t done = 0;
    for (const jinja::Mark& mark : marks) {
      if (mark.source_begin > done) add(source, source.text.substr(done, mark.source_begin - done));
      done = std::max<std::size_t>(done, std::min<std::size_t>(mark.source_end, source.text.size()));
    }
    add(source, source.text.substr(done));
  }

  std::vector<LeftOut> found;

 private:
  bool is_tag(std::string_view text) const {
    return text == kThinkStart || text == kThinkEnd || request_.renderer.mentions(text);
  }

  bool is_syntax(std::string_view missing) const {
    Lexeme next = next_lexeme(missing);
    if (next.is_marker() ? is_tag(missing) : !next.is_word() && request_.renderer.quotes(missing))
      return true;
    while (next.is_marker() && is_tag(next.text)) next = next_lexeme(missing, next.end);
    return next.text.empty();
  }

  /// Templates drop an answer's text up to the tag that ends its reasoning.
  bool ends_reasoning(std::string_view missing) const {
    const std::size_t open = missing.ends_with('>')   ? missing.rfind('<')
                             : missing.ends_with(']') ? missing.rfind('[')
                                                      : missing.npos;
    return open != missing.npos && missing.size() - open > 3 && is_tag(missing.substr(open));
  }

  void add(const Source& source, std::string_view missing) {
    constexpr std::size_t kSampleBytes = 100;
    missing = jinja::strip_spaces(missing);
    if (missing.empty()) return;
    const bool is_answer =
        source.part == Source::Part::content && request_.messages[source.message].role == Role::assistant;
    const auto begin = static_cast<std::size_t>(missing.data() - source.text.data());
    const bool is_spoken = is_answer && missing.find("think>") != missing.npos &&
                           has_spoken_text(source.text, begin, begin + missing.size());
    if (!is_spoken && is_syntax(missing)) return;
    LeftOut lost{Loss::messages, source.message, "the text"};
    switch (source.part) {
      case Source::Part::content:
        if (!is_answer || is_spoken || !ends_reasoning(missing)) break;
        [[fallthrough]];
      case Source::Part::reasoning:
        lost = {Loss::reasoning, source.message, "the reasoning"};
        break;
      case Source::Part::call_name:
        lost.what = kWholeCall;
        break;
      case Source::Part::arguments:
        lost.what = "an argument of a tool call";
        break;
      case Source::Part::tool:
        lost = {Loss::tools, source.message, "the tools"};
        break;
      case Source::Part::document:
        lost = {Loss::fields, source.message, "the documents"};
        break;
      default:
        lost.what = "a tool's result";
    }
    // A message's sources stand together.
    for (auto earlier = found.rbegin(); earlier != found.rend() && earlier->message == lost.message;
         ++earlier) {
      if (earlier->loss != lost.loss) continue;
      if (lost.what != kWholeCall || earlier->what == kWholeCall) return;
      found.erase(std::next(earlier).base());
      break;
    }
    lost.sample = missing.substr(0, kSampleBytes);
    found.push_back(std::move(lost));
  }

  const RenderRequest& request_;
};

}  // namespace

std::vector<LeftOut> find_omissions(const RenderRequest& request, std::span<const Source> sources,
                                    std::span<const jinja::Mark> marks, bool used_fallback) {
  std::vector<bool> is_whole(sources.size());
  std::vector<jinja::Mark> pieces;
  for (const jinja::Mark& mark : marks) {
    const Source& source = sources[mark.source];
    if (mark.source_begin == 0 && mark.source_end == source.text.size()) {
      is_whole[mark.source] = true;
    } else if (source.is_needed) {
      pieces.push_back(mark);
    }
  }
  std::ranges::sort(pieces, {},
                    [](const jinja::Mark& mark) { return std::pair(mark.source, mark.source_begin); });
  OmissionFinder finder(request);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (is_whole[i] || !sources[i].is_needed || (used_fallback && sources[i].is_label)) continue;
    finder.check(sources[i], std::ranges::equal_range(pieces, i, {}, &jinja::Mark::source));
  }
  return std::move(finder.found);
}

}  // namespace tokenmill::chat
