#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "encoders/chat/chat_format.h"
#include "encoders/chat/layouts.h"
#include "encoders/chat/media/media_expander.h"
#include "tokenmill/build.h"

namespace tokenmill::chat {

/// From a record to its rows: the layout, what is trained, and the length limit. Threads may share one.
class RowMaker {
 public:
  /// Throws TokenizerError and std::invalid_argument.
  RowMaker(const Tokenizer& tokenizer, const BuildOptions& options);

  const std::vector<Field>& fields() const { return layouts_.fields(); }
  const MediaExpander& media() const { return media_; }
  /// Every option that changes the rows.
  Json identity() const;

  /// Takes one row, or with pairs the chosen and the rejected one.
  using Take = FunctionRef<void(std::span<const Row>)>;

  /// Returns why the record is not wanted, or nothing if it gave a row. With a generation prompt, a row needs
  /// nothing to train. `file_log` is for log_file(). Throws BadRecord.
  std::string_view make(std::span<const Value> values, bool add_generation_prompt, Notes& notes, Take take,
                        std::string* file_log = nullptr) const;

 private:
  std::vector<float> weights_of(const Conversation& conversation) const;
  Row encode(const RowRequest& request) const;
  std::string_view make_row(RowRequest request, Row& row) const;
  bool keep_whole_turns(RowRequest request, Row& row) const;
  std::string_view make_pair(const Example& example, Notes& notes, Take take) const;
  std::string_view make_answer_rows(const Conversation& conversation, Notes& notes, Take take) const;
  float frame_weight() const { return train_ == ChatOptions::Train::everything ? 1 : 0; }

  ChatOptions options_;
  ChatOptions::Train train_;
  std::optional<std::uint64_t> max_length_;
  bool split_special_tokens_;
  std::unique_ptr<const ChatFormat> format_;
  Layouts layouts_;
  MediaExpander media_;
};

/// The ids, with kUntrained where they are not trained.
std::vector<std::int32_t> labels_of(const Row& row);

}  // namespace tokenmill::chat
