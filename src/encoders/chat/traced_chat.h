#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "encoders/chat/renderer.h"

namespace tokenmill::chat {

/// How a template takes a message's text.
struct ContentForms {
  bool text = true;
  bool parts = false;
};

struct RenderRequest {
  std::span<const Message> messages;
  Data tools;
  /// A dict of all other variables.
  Data variables;
  ContentForms forms{};
  bool add_generation_prompt = false;
};

struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  bool empty() const { return begin == end; }
};

/// A rendered conversation, and where each message's own texts went. All else is the template's.
struct TracedChat {
  struct Place {
    /// From its first byte that came from the message to the last. Empty if there is none.
    Range core;
    bool lost_content = false;
    bool lost_reasoning = false;
    bool lost_call = false;
  };

  std::string text;
  /// All text that came from messages or tools, in order.
  std::vector<Range> data;
  /// For each message.
  std::vector<Place> places;
  bool lost_tools = false;
  bool used_fallback = false;

  std::string_view slice(std::size_t begin, std::size_t end) const {
    return std::string_view(text).substr(begin, end - begin);
  }
  /// The template's text from the end of a message's core up to the next data.
  std::string_view text_after(std::size_t message) const;
  /// Where the first data from `at` on begins, or the text's end.
  std::size_t next_data(std::size_t at) const;
  /// Where the last data up to `at` ends, or 0.
  std::size_t previous_data(std::size_t at) const;
};

/// Passes the messages as transformers' apply_chat_template does. Throws as Renderer::render() does.
TracedChat trace_chat(const Renderer& renderer, const RenderRequest& request);

}  // namespace tokenmill::chat
