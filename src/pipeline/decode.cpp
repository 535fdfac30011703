#include "pipeline/decode.h"

#include <algorithm>
#include <memory>

#include "base/threads.h"
#include "exec/ordered_chunks.h"
#include "simd/json_strings.h"
#include "store/read_plan.h"
#include "store/residue_text.h"
#include "store/row_text.h"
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
    const RowsInUse rows(decoder_.reader(), first, end);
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
    decoder_.reader().release(first, end);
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
          strings_.escape(part, lines_.prepare(part.size() * simd::kMaxEscapedBytes + simd::kJsonPadding)));
    }
    tail_ = '"';
    if (!options_.split.empty()) append_json_string(tail_ += R"(, "split": )", options_.split);
    const Dataset& dataset = decoder_.dataset();
    for (std::size_t i = 1; i < dataset.columns().size(); ++i) {
      const Column& column = dataset.columns()[i];
      if (column.layout == ColumnLayout::ragged) continue;
      if (column.name == kHeaderColumn && dataset.cell(row, i).size == 0) continue;
      // "text" is the decoded row, which may differ from a column of that name.
      const bool is_taken = column.name == "text" || (column.name == "split" && !options_.split.empty());
      append_json_string(tail_ += ", ", is_taken ? column.name + "_column" : column.name);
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
                         "Choose another ‹--format›.");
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

/// What the workers share.
struct DecodeJob {
  RowDecoder decoder;
  const File& out;
  const DecodeOptions& options;
  /// The rows that no worker has claimed.
  std::uint64_t next_row;
  std::uint64_t end_row;
  Progress progress{};
};

class DecodeWorker final : public ChunkWorker {
 public:
  explicit DecodeWorker(DecodeJob& job) : job_(job), maker_(job.decoder, job.options) {}

  bool claim() override {
    constexpr std::uint64_t kChunkIds = std::uint64_t{64} << 10;
    first_ = end_ = job_.next_row;
    for (ids_ = 0; end_ < job_.end_row && ids_ + 4 * (end_ - first_) < kChunkIds; ++end_)
      ids_ += job_.decoder.reader().size(end_);
    job_.next_row = end_;
    return first_ != end_;
  }

  void process() override { lines_ = maker_.lines(first_, end_); }

  void commit() override {
    job_.out.write(lines_);
    job_.progress.records += end_ - first_;
    job_.progress.tokens += ids_;
    job_.progress.bytes += ids_ * size_of(job_.decoder.dataset().columns()[0].dtype);
  }

 private:
  DecodeJob& job_;
  LineMaker maker_;
  std::uint64_t first_ = 0;
  std::uint64_t end_ = 0;
  std::uint64_t ids_ = 0;
  std::string_view lines_;
};

}  // namespace

std::uint64_t decode_rows(const Dataset& dataset, const File& out, const DecodeOptions& options) {
  const std::uint64_t end = std::min(options.end_row, dataset.size());
  const std::uint64_t first = std::min(options.first_row, end);
  DecodeJob job{
      {dataset, options.tokenizer, options.format == DecodeOptions::Format::fasta}, out, options, first, end};
  if (first == 0 && end == dataset.size())
    job.progress.total_bytes = dataset.tokens() * size_of(dataset.columns()[0].dtype);
  run_in_order(
      options.threads != 0 ? options.threads : default_threads(),
      [&] { return std::make_unique<DecodeWorker>(job); },
      [&] {
        if (options.progress) options.progress(job.progress);
      });
  return end - first;
}

}  // namespace tokenmill
