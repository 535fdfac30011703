#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "encoders/chat/dialect.h"
#include "encoders/chat/losses.h"

namespace tokenmill::chat {

struct RenderRequest {
  const Renderer& renderer;
  const Dialect& dialect;
  std::span<const Message> messages;
  Data tools;
  Data documents;
  /// A dict of all other variables.
  Data variables;
  bool add_generation_prompt = false;
  /// Those among the variables that the record sets: a dict, or absent.
  Data own_variables{};
};

struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  bool empty() const { return begin == end; }
};

/// A rendered conversation, and where each message's own texts went. All else is the template's.
struct TracedChat {
  /// From one of a message's texts to another, with nothing of any other message between them. Most messages
  /// have one, but a template may write results in the middle of an answer.
  struct Run {
    /// LeftOut::kNoMessage for tools and documents.
    std::size_t message;
    /// Whose words they are: an answer may hold the results of its calls.
    Role speaker;
    Range range;
    bool has_call = false;
    bool has_content = false;
  };

  std::string text;
  /// All text that came from the record, in order.
  std::vector<Range> data;
  /// The part of that which is flagged as not to be trained.
  std::vector<Range> untrained;
  /// In order.
  std::vector<Run> runs;
  std::vector<LeftOut> left_out;
  bool used_fallback = false;

  std::string_view slice(std::size_t begin, std::size_t end) const {
    return std::string_view(text).substr(begin, end - begin);
  }
  /// The template's text up to a run, or up to the end for runs.size().
  std::string_view gap_before(std::size_t run) const {
    return slice(run == 0 ? 0 : runs[run - 1].range.end,
                 run == runs.size() ? text.size() : runs[run].range.begin);
  }
  std::string_view tail() const { return gap_before(runs.size()); }
};

/// What LeftOut::what is for a tool call that is missing altogether.
inline constexpr std::string_view kWholeCall = "a tool call";

/// Passes the messages as transformers' apply_chat_template does, in the template's dialect. Throws as
/// Renderer::render() does.
TracedChat trace_chat(const RenderRequest& request);

/// Nothing if the template fails.
std::optional<TracedChat> try_trace_chat(const RenderRequest& request);

}  // namespace tokenmill::chat
