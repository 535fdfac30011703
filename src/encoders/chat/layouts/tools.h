#pragma once
// Tools, calls and results in OpenAI's form. These throw BadRecord.

#include <vector>

#include "encoders/chat/conversation.h"

namespace tokenmill::chat {

/// A list, or None. A replica only wraps bare definitions, as ms-swift does.
Data read_tools(Arena& arena, const Data& given, bool is_replica);

/// Text that is one JSON object stays text unless `parses_text` is set; any other text is read.
Data read_arguments(Arena& arena, const Data& given, bool parses_text);

/// From an item of "tool_calls", which keeps its other members.
Data checked_call(Arena& arena, const Data& call, bool parses_text);

/// From an object that has a name and arguments in any spelling.
Data call_from(Arena& arena, const Data& given, bool parses_text);

/// Most templates pair results with calls by their position. So this puts each series of results in the order
/// of the calls, as far as ids or names tell it.
void order_results(std::vector<Message>& messages);

}  // namespace tokenmill::chat
