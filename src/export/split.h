#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sampling/loader/batcher.h"
#include "store/dataset_reader.h"
#include "tokenmill/loader.h"

namespace tokenmill::exporting {

/// What one sample of an export is. The default is a whole row.
struct Sampling {
  BatchLayout layout = BatchLayout::padded;
  std::optional<std::uint64_t> length{};
  /// Leaves out an incomplete last window.
  bool drop_last = false;
};

/// Samples [first, end).
struct SampleRange {
  std::uint64_t first;
  std::uint64_t end;
};

/// A dataset as the samples that are written: those of a Loader that does not shuffle, without their padding.
/// Threads may share one.
class Split {
 public:
  /// `others` are the further columns that are written. Throws Error for rows that are too long, and cannot
  /// be split.
  Split(std::string name, Dataset dataset, const Sampling& sampling, std::span<const std::size_t> others,
        const std::function<void()>& poll);

  const std::string& name() const noexcept { return name_; }
  const Dataset& dataset() const noexcept { return dataset_; }
  const DatasetReader& reader() const noexcept { return reader_; }
  /// The count of samples, and of the tokens in them.
  std::uint64_t size() const noexcept { return size_; }
  std::uint64_t tokens() const noexcept { return tokens_; }
  /// The bytes of those `others` whose size does not follow from the count of tokens, such as a kept text.
  std::uint64_t other_bytes() const noexcept { return other_bytes_; }

  /// Divides the samples evenly, into as few shards as have about `max_tokens` at most.
  std::vector<SampleRange> shards(std::uint64_t max_tokens) const;
  /// The first samples of the range: at least one, and up to about `max_tokens`. `used` lends its memory.
  Samples take(SampleRange range, std::uint64_t max_tokens, Samples used = {}) const;

  /// A row span's numbers in a column that has one for each id.
  Cell read(const RowSpan& span, std::size_t column = 0) const {
    return reader_.read(span.row, column, span.begin, span.size);
  }
  /// The ids of all the spans, if that is quicker than reading each: short rows cost more to find than to
  /// copy.
  std::optional<Cell> read_at_once(std::span<const RowSpan> spans) const;
  /// Whether no token of the row's document comes before it, as may in a pair that was split into sentences.
  bool opens_document(std::uint64_t row) const;
  /// The row and its origin, for a message.
  std::string describe(std::uint64_t row) const;

 private:
  void refuse_rows_above(std::uint64_t length, const std::function<void()>& poll) const;
  std::uint64_t other_bytes_in(std::uint64_t row) const;

  std::string name_;
  Dataset dataset_;
  DatasetReader reader_;
  bool has_sentences_;
  /// Null if each sample is a whole row.
  std::unique_ptr<const Batcher> batcher_;
  std::uint64_t size_;
  std::uint64_t tokens_;
  std::vector<std::size_t> per_row_columns_;
  std::uint64_t other_bytes_ = 0;
};

/// Whether each of the dataset's samples is one whole row.
bool keeps_rows_whole(const Sampling& sampling, const Dataset& dataset);

}  // namespace tokenmill::exporting
