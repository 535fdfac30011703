#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "encoders/chat/chat_format.h"
#include "encoders/chat/layouts/layouts.h"
#include "encoders/chat/length_limit.h"
#include "encoders/chat/media/media_expander.h"
#include "encoders/row_options.h"

namespace tokenmill::chat {

/// From a record to its rows: the layout, what is trained, and the length limit. Threads may share one.
class RowMaker {
 public:
  /// Throws TokenizerError and std::invalid_argument.
  RowMaker(const Tokenizer& tokenizer, const RowOptions& options, const ChatOptions& own,
           const ChatServices& services);

  const std::vector<Field>& fields() const { return table_.fields(); }
  const MediaExpander& media() const { return media_; }
  const ChatFormat& format() const { return *format_; }
  /// What the rows depend on beyond the options' own values.
  Json identity() const;

  /// Returns why the record is not wanted, or nothing if it gave a row. With a generation prompt, a row needs
  /// nothing to train. `file_log` is for log_file(). Throws BadRecord.
  std::string_view make(std::span<const Value> values, bool add_generation_prompt, Notes& notes,
                        TakeRows take, std::string* file_log = nullptr) const;

 private:
  /// The state of one call to make().
  class Job;

  Tokenizer tokenizer_;
  ChatOptions options_;
  std::optional<bool> split_special_tokens_;
  std::unique_ptr<const ChatFormat> format_;
  FieldTable table_;
  LossPolicy losses_;
  LengthLimit limit_;
  MediaExpander media_;
};

/// The ids, with kIgnoreIndex where they are not trained.
std::vector<std::int32_t> labels_of(const Row& row);

}  // namespace tokenmill::chat
