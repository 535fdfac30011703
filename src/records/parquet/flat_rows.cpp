#include "records/parquet/flat_rows.h"

#include <deque>
#include <future>

#include "records/parquet/page_finder.h"
#include "records/parquet/page_parser.h"

namespace tokenmill::parquet {
namespace {

class FlatRows final : public RowStream {
 public:
  FlatRows(std::shared_ptr<const File> file, const Footer& footer, const Selection& selection,
           const ReadOptions& options, ReadControl& control)
      : file_(std::move(file)),
        selection_(std::make_shared<Selection>(selection)),
        options_(options),
        control_(control),
        finder_(*file_, footer, selection.columns, options, control),
        pages_(selection.columns.size()) {}

  /// A footer does not tell the encoding of the levels, and some writers leave more out of it.
  bool can_read_first_pages() {
    finder_.next();
    return !finder_.has_met_other_encoding();
  }

  std::uint64_t total_rows() const override { return finder_.total_rows(); }

  std::uint64_t limit_to(std::uint64_t first, std::uint64_t end) override {
    end_row_ = std::min(end, total_rows());
    return decoded_rows_ = finder_.limit_to(first, end);
  }

  bool read(RowWriter& rows) override {
    if (rows.rows() == decoded_rows_ && decoded_rows_ < end_row_) {
      if (fault_) throw BadRecord(*fault_);
      if (!start_batch(rows.chunk())) take_batch();
    }
    lend_rows(rows);
    rows.chunk().has_work_for_all = found_ || finder_.has_more();
    return rows.rows() < end_row_;
  }

 private:
  struct Decoding {
    std::uint64_t memory;
    /// The first thread to wait for it does the work.
    std::shared_future<PageBatch> batch;
  };

  /// A worker that would have to wait for the next batch decodes a later one, so that as many are under way
  /// as there are threads. Returns whether the chunk has got that errand.
  bool start_batch(Chunk& chunk) {
    if (!decodings_.empty() &&
        decodings_.front().batch.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
      return false;
    if (!found_ && finder_.has_more()) found_ = finder_.next();
    if (!found_ || (!decodings_.empty() && memory_ + found_->memory > options_.ahead_bytes)) return false;
    const std::uint64_t memory = found_->memory;
    if (memory > options_.max_window_bytes) control_.wait_for_turn();
    auto decode = [file = file_, batch = std::move(*found_)]() mutable {
      batch.decode(*file);
      return std::move(batch);
    };
    found_.reset();
    memory_ += memory;
    decodings_.push_back({memory, std::async(std::launch::deferred, std::move(decode))});
    // With nothing else to do here, the other workers had better find the reader busy and open later inputs.
    if (decodings_.size() == 1 && !finder_.has_more()) return false;
    chunk.errand = [batch = decodings_.back().batch] { batch.wait(); };
    return true;
  }

  void take_batch() {
    const PageBatch& batch = decodings_.front().batch.get();
    for (const auto& [column, page] : batch.pages) {
      if (page->end_row() != page->first_row()) pages_[column].push_back(page);
    }
    decoded_rows_ = batch.end_row;
    fault_ = batch.fault;
    memory_ -= decodings_.front().memory;
    decodings_.pop_front();
  }

  /// Gives a chunk's worth of the decoded rows to a parser.
  void lend_rows(RowWriter& rows) {
    const std::uint64_t limit = std::min(decoded_rows_, end_row_);
    const std::uint64_t first = std::min(rows.next_wanted(), limit);
    PageParser::Columns lent(pages_.size());
    std::uint64_t bytes = 0;
    std::uint64_t row = first;
    drop_pages_before(row);
    for (; row < limit && bytes < options_.chunk_bytes; drop_pages_before(row)) {
      std::uint64_t end = limit;
      for (std::size_t column = 0; column < pages_.size(); ++column) {
        const std::shared_ptr<const Page>& page = pages_[column].front();
        if (lent[column].empty() || lent[column].back() != page) lent[column].push_back(page);
        end = std::min(end, page->end_row());
      }
      for (; row < end && bytes < options_.chunk_bytes; ++row) {
        for (const auto& pages : lent)
          bytes += sizeof(Chunk::Span) + pages.back()->bytes_at(row).value_or("").size();
      }
    }
    if (bytes > options_.large_chunk_bytes) control_.wait_for_turn();
    rows.leave_to(std::make_shared<PageParser>(selection_, std::move(lent), first, row, options_), row);
  }

  void drop_pages_before(std::uint64_t row) {
    for (auto& pages : pages_) {
      while (!pages.empty() && pages.front()->end_row() <= row) pages.pop_front();
    }
  }

  std::shared_ptr<const File> file_;
  std::shared_ptr<const Selection> selection_;
  const ReadOptions& options_;
  ReadControl& control_;
  std::uint64_t end_row_ = 0;

  /// A batch is found, then decoded, and then its pages wait by column until their rows are lent.
  PageFinder finder_;
  std::optional<PageBatch> found_;
  std::deque<Decoding> decodings_;
  /// Of all decodings.
  std::uint64_t memory_ = 0;
  std::vector<std::deque<std::shared_ptr<const Page>>> pages_;
  /// As in the last batch that was taken.
  std::uint64_t decoded_rows_ = 0;
  std::optional<BadRecord> fault_;
};

}  // namespace

std::unique_ptr<RowStream> open_flat_rows(const Input& input, const ReadOptions& options,
                                          ReadControl& control) try {
  auto file = std::make_shared<const File>(File::open(input.path()));
  const Footer footer(*file, options.max_page_bytes);
  const std::optional<Selection> selection = select_columns(footer, options.fields);
  if (!selection) return nullptr;
  auto rows = std::make_unique<FlatRows>(std::move(file), footer, *selection, options, control);
  return rows->can_read_first_pages() ? std::move(rows) : nullptr;
} catch (const BadRecord&) {
  return nullptr;
}

}  // namespace tokenmill::parquet
