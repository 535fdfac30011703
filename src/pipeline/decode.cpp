#include "pipeline/decode.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/threads.h"
#include "simd/json_strings.h"
#include "store/row_text.h"
#include "store/stored_dataset.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// Turns rows into lines on one thread.
class LineMaker {
 public:
  LineMaker(const RowDecoder& decoder, const DecodeOptions& options) : decoder_(decoder), options_(options) {}

  /// Valid until the next call.
  std::string_view lines(std::uint64_t first, std::uint64_t end) {
    lines_.clear();
    for (std::uint64_t row = first; row < end; ++row) {
      switch (options_.format) {
        case DecodeOptions::Format::jsonl:
          append_object(row);
          break;
        case DecodeOptions::Format::text:
          decoder_.append_text(row, ids_, lines_);
          break;
        case DecodeOptions::Format::fasta:
          append_fasta(row);
      }
      lines_.push_back('\n');
    }
    release_rows(decoder_.dataset(), first, end);
    if (options_.compression == Compression::none) return lines_.view();
    compress(lines_.view(), options_.compression, text_);
    return text_.view();
  }

 private:
  void append_object(std::uint64_t row) {
    constexpr std::size_t kStep = std::size_t{64} << 10;
    text_.clear();
    decoder_.append_text(row, ids_, text_);
    lines_.append(std::string_view(R"({"text": ")"));
    for (std::size_t at = 0; at < text_.size(); at += kStep) {
      const std::string_view part = text_.view().substr(at, kStep);
      lines_.commit(
          strings_.escape(part, lines_.prepare(part.size() * simd::kMostEscapedBytes + simd::kJsonPadding)));
    }
    tail_ = '"';
    const Dataset& dataset = decoder_.dataset();
    for (std::size_t i = 1; i < dataset.columns().size(); ++i) {
      const Column& column = dataset.columns()[i];
      if (column.layout == ColumnLayout::ragged) continue;
      if (column.name == kHeaderColumn && dataset.cell(row, i).size == 0) continue;
      // "text" is the decoded row, which may differ from a column of that name.
      append_json_string(tail_ += ", ", column.name == "text" ? "text_column" : column.name);
      append_cell_json(column, dataset.cell(row, i), tail_ += ": ");
    }
    lines_.append(tail_ += '}');
  }

  void append_fasta(std::uint64_t row) {
    constexpr std::size_t kWidth = 60;
    const Dataset& dataset = decoder_.dataset();
    tail_.clear();
    for (std::size_t i = 1; i < dataset.columns().size(); ++i) {
      const Column& column = dataset.columns()[i];
      if (column.name == kHeaderColumn && column.layout == ColumnLayout::text)
        tail_ = dataset.cell(row, i).bytes();
    }
    std::ranges::replace_if(tail_, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    lines_.push_back('>');
    lines_.append(tail_.empty() ? numbered_header(row) : tail_);

    text_.clear();
    decoder_.append_text(row, ids_, text_);
    if (text_.view().find('>') != std::string_view::npos ||
        text_.view().find(';') != std::string_view::npos) {
      throw DatasetError("row " + std::to_string(row) + R"( holds ">" or ";", which a FASTA sequence cannot)",
                         "Choose another --format.");
    }
    for (std::size_t at = 0; at < text_.size(); at += kWidth) {
      lines_.push_back('\n');
      lines_.append(text_.view().substr(at, kWidth));
    }
  }

  const simd::JsonStrings& strings_ = simd::json_strings();
  const RowDecoder& decoder_;
  const DecodeOptions& options_;
  Buffer<TokenId> ids_;
  Buffer<char> text_;
  Buffer<char> lines_;
  std::string tail_;
};

class Decoding {
 public:
  Decoding(const Dataset& dataset, const File& out, const DecodeOptions& options)
      : decoder_(dataset, options.tokenizer, options.format == DecodeOptions::Format::fasta),
        out_(out),
        options_(options),
        end_(std::min(options.end_row, dataset.size())),
        first_(std::min(options.first_row, end_)),
        taken_(first_),
        written_(first_) {
    if (first_ == 0 && end_ == dataset.size())
      progress_.total_bytes = dataset.tokens() * size_of(dataset.columns()[0].dtype);
  }

  std::uint64_t run() {
    const unsigned threads = options_.threads != 0 ? options_.threads : default_threads();
    parallel_for(threads, threads, [this](std::size_t) {
      try {
        work();
      } catch (...) {
        const std::lock_guard lock(mutex_);
        failed_ = true;
        turn_.notify_all();
        throw;
      }
    });
    return end_ - first_;
  }

 private:
  void work() {
    constexpr std::uint64_t kBlockIds = std::uint64_t{64} << 10;
    LineMaker maker(decoder_, options_);
    for (std::unique_lock lock(mutex_); taken_ < end_ && !failed_;) {
      const std::uint64_t first = taken_;
      std::uint64_t ids = 0;
      while (taken_ < end_ && ids + 4 * (taken_ - first) < kBlockIds)
        ids += decoder_.dataset().stored().cell_size(taken_++);
      const std::uint64_t end = taken_;
      const Progress progress = progress_;
      lock.unlock();
      if (options_.progress && std::this_thread::get_id() == caller_) options_.progress(progress);
      const std::string_view lines = maker.lines(first, end);

      lock.lock();
      turn_.wait(lock, [&] { return written_ == first || failed_; });
      if (failed_) return;
      lock.unlock();
      out_.write(lines);
      lock.lock();
      written_ = end;
      progress_.records = end - first_;
      progress_.tokens += ids;
      progress_.bytes += ids * size_of(decoder_.dataset().columns()[0].dtype);
      turn_.notify_all();
    }
  }

  RowDecoder decoder_;
  const File& out_;
  const DecodeOptions& options_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::mutex mutex_;
  std::condition_variable turn_;
  std::uint64_t end_;
  std::uint64_t first_;
  /// The first rows that no thread has taken, and that are not written.
  std::uint64_t taken_;
  std::uint64_t written_;
  bool failed_ = false;
  Progress progress_;
};

}  // namespace

std::uint64_t decode_rows(const Dataset& dataset, const File& out, const DecodeOptions& options) {
  return Decoding(dataset, out, options).run();
}

}  // namespace tokenmill
