#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "encoders/chat/traced_chat.h"

namespace tokenmill::chat {

/// One text of a record. A mark's `source` is the position of one of these.
struct Source {
  enum class Part : std::uint8_t {
    content,
    reasoning,
    call_name,
    /// Of a call or of a result.
    id,
    arguments,
    /// One that an answer holds.
    result,
    /// Any other member of a message, such as a speaker's name. It may stand in a header.
    other,
    tool,
    document,
    /// Added to a message that has left no trace, to see where the template puts it.
    stand_in,
  };

  std::size_t message;
  Part part;
  std::string_view text;
  /// Whether the row lacks something if the template does not write it.
  bool is_needed = false;
  /// Jinja2 is given no marks for keys and labels.
  bool is_label = false;
  bool is_untrained = false;
};

using Part = Source::Part;

/// A template's variables in its dialect, with a mark on each text of the record.
struct MarkedInput {
  Data variables;
  std::vector<Source> sources;
};

/// The messages at the positions `stand_ins`, which ascend, get one.
MarkedInput mark_input(const RenderRequest& request, Arena& arena,
                       std::span<const std::size_t> stand_ins = {});

}  // namespace tokenmill::chat
