#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "encoders/chat/layouts/layouts.h"
#include "store/record_counts.h"

namespace tokenmill::vocabulary {

/// Finds what a conversation says, in any layout that a chat build reads. Threads may share it.
class ChatTexts {
 public:
  /// Throws std::invalid_argument.
  explicit ChatTexts(const BuildOptions& options);

  const std::vector<Field>& fields() const { return table_.fields(); }

  /// Reports each text and each reasoning by itself, and tools and calls as JSON. What the two sides of a
  /// preference pair share comes once. Throws BadRecord before it reports anything.
  void for_each(std::span<const Value> values, RecordCounts& counts,
                FunctionRef<void(std::string_view)> take) const;

 private:
  ChatOptions options_;
  chat::FieldTable table_;
  chat::LossPolicy losses_;
};

}  // namespace tokenmill::vocabulary
