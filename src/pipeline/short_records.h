#pragma once

#include <span>

#include "base/function_ref.h"
#include "encoders/encoder.h"

namespace tokenmill {

/// Holds copies of short records, so that their texts can be tokenized together. The more new words
/// are merged at once, the better their waits for memory overlap.
class ShortRecords {
 public:
  /// Whether the record is short, has a text in its first field, and so was taken.
  bool take(const Record& record);
  bool full() const { return bytes_.size() + values_.span().size_bytes() >= kEnoughBytes; }
  void clear() { lines_.clear(); }

  /// Calls `use` for each record in order, and forgets them.
  void release(const PlainText& text, FunctionRef<void(const Record&, const ReadyIds*)> use);

 private:
  static constexpr std::size_t kMaxRecordBytes = std::size_t{32} << 10;
  static constexpr std::size_t kEnoughBytes = std::size_t{96} << 10;

  /// It never grows while it holds a record, so the values may point into it.
  Buffer<char> bytes_;
  Buffer<Value> values_;
  Buffer<std::uint64_t> lines_;
  Buffer<std::string_view> texts_;
  Buffer<EncodedText> results_;
  Buffer<TokenId> ids_;
};

}  // namespace tokenmill
