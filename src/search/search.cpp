#include "search/search.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>

#include "base/require.h"
#include "base/threads.h"
#include "base/utf8.h"
#include "exec/ordered_chunks.h"
#include "search/row_filter.h"
#include "search/spellings.h"
#include "store/dtype.h"
#include "store/read_plan.h"
#include "store/row_text.h"
#include "store/view.h"

namespace tokenmill {
namespace {

/// In linear time, unlike std::string_view::find.
std::size_t find_from(std::string_view text, std::string_view phrase, std::size_t from) {
  if (text.size() - from < phrase.size()) return text.npos;
  const void* const found = memmem(&text[from], text.size() - from, phrase.data(), phrase.size());
  return found == nullptr ? text.npos : static_cast<const char*>(found) - text.data();
}

/// Fills in what the text tells.
std::optional<Match> match_in(std::string_view text, std::span<const std::string> spellings) {
  constexpr int kContextCharacters = 40;
  for (const std::string& phrase : spellings) {
    const std::size_t first = find_from(text, phrase, 0);
    if (first == text.npos) continue;
    Match match;
    match.text = phrase;
    match.start =
        std::ranges::count_if(text.substr(0, first), [](char c) { return !utf8::is_continuation(c); });
    for (std::size_t at = first; at != text.npos; at = find_from(text, phrase, at + phrase.size()))
      ++match.count;
    std::size_t begin = first;
    std::size_t end = first + phrase.size();
    for (int i = 0; i < kContextCharacters; ++i) {
      if (begin != 0) begin = utf8::previous(text, begin);
      if (end != text.size()) end += utf8::decode(&text[end]).size;
    }
    match.context = text.substr(begin, end - begin);
    return match;
  }
  return std::nullopt;
}

/// Negative numbers, as among labels, become ids that decoding passes over.
void append_any_ids(const Cell& cell, Buffer<TokenId>& ids) {
  with_type(cell.dtype, [&]<typename T>(T) {
    for (const T id : std::span(static_cast<const T*>(cell.data), cell.size))
      ids.push_back(static_cast<TokenId>(static_cast<std::int64_t>(id)));
  });
}

Buffer<TokenId> sample_of(const DatasetReader& reader) {
  constexpr std::uint64_t kRows = 64;
  constexpr std::uint64_t kIdsOfRow = 512;
  Buffer<TokenId> ids;
  for (std::uint64_t row = 0; row < reader.rows(); row += reader.rows() / kRows + 1) {
    const ReadScope scope;
    append_any_ids(reader.read(row, 0, 0, kIdsOfRow), ids);
    reader.release_parts(row, row + 1);
  }
  return ids;
}

/// A view's rows may lie far apart, and reading one can map a huge page. A chunk ends before those add up.
std::uint64_t end_within_memory(const Dataset& dataset, std::uint64_t first, std::uint64_t end) {
  constexpr std::uint64_t kHugePageBytes = 2 << 20;
  constexpr std::uint64_t kMaxMappedBytes = 64 << 20;
  const Dataset whole = whole_of(dataset);
  const std::uint64_t bytes = whole.tokens() * size_of(whole.columns()[0].dtype);
  if (rows_in_whole(dataset) == nullptr || bytes <= 2 * kMaxMappedBytes) return end;
  const std::uint64_t row_bytes = bytes / whole.size() + 1;
  std::uint64_t row = first + 1;
  for (std::uint64_t mapped = 0; row < end && mapped < kMaxMappedBytes; ++row) {
    const auto [low, high] = std::minmax({row_in_whole(dataset, row - 1), row_in_whole(dataset, row)});
    mapped += std::min((high - low) * row_bytes, kHugePageBytes);
  }
  return row;
}

/// What the searches of all splits add to.
struct Findings {
  const SearchOptions& options;
  const std::function<void(const Match&)>& take;
  std::atomic<std::uint64_t> matches = 0;
  Progress progress{};
};

class Scan {
 public:
  Scan(const NamedRows& split, std::string_view phrase, Findings& findings)
      : split_(split.split),
        dataset_(*split.rows->dataset()),
        findings_(findings),
        tokenizer_(findings.options.tokenizer ? *findings.options.tokenizer : dataset_.tokenizer()),
        decoder_(dataset_, tokenizer_),
        spellings_(manifest().traits.decoding == Decoding::text ? spellings_of(phrase, tokenizer_.engine())
                                                                : std::vector{std::string(phrase)}),
        filter_(spellings_, tokenizer_.engine(), manifest().traits.decoding, sample_of(reader()).span(),
                std::max(manifest().added.prefix.size(), tokenizer_.engine().prefix_ids().size())) {
    for (std::size_t i = 0; i < manifest().roles.size(); ++i) {
      const ColumnRole role = manifest().roles[i];
      if (is_ids(role) || role == ColumnRole::decoder_labels) columns_.push_back(i);
    }
  }

  void run() {
    const SearchOptions& options = findings_.options;
    run_in_order(
        options.threads != 0 ? options.threads : default_threads(),
        [this] { return std::make_unique<Worker>(*this); },
        [&] {
          if (options.progress) options.progress(findings_.progress);
        });
    reader().release();
  }

 private:
  class Worker final : public ChunkWorker {
   public:
    explicit Worker(Scan& scan) : scan_(scan) {}

    bool claim() override {
      constexpr std::uint64_t kChunkTokens = 2 << 20;
      constexpr std::uint64_t kMaxChunkRows = 8192;
      const std::uint64_t rows = scan_.dataset_.size();
      if (scan_.next_row_ == rows || scan_.findings_.matches == scan_.findings_.options.limit) return false;
      const std::uint64_t count = kChunkTokens / (scan_.dataset_.tokens() / rows + 1) + 1;
      first_ = scan_.next_row_;
      end_ = scan_.next_row_ =
          end_within_memory(scan_.dataset_, first_, std::min(rows, first_ + std::min(count, kMaxChunkRows)));
      return true;
    }

    void process() override {
      matches_.clear();
      tokens_ = other_bytes_ = 0;
      const RowsInUse rows(scan_.reader(), first_, end_);
      for (std::uint64_t row = first_; row < end_ && matches_.size() < scan_.findings_.options.limit; ++row) {
        for (const std::size_t column : scan_.columns_) search_in(row, column);
      }
      scan_.reader().release(first_, end_);
    }

    void commit() override {
      Findings& findings = scan_.findings_;
      for (const Match& match : matches_) {
        if (findings.matches == findings.options.limit) break;
        findings.take(match);
        ++findings.matches;
      }
      findings.progress.tokens += tokens_;
      findings.progress.bytes += tokens_ * size_of(scan_.dataset_.columns()[0].dtype);
      findings.progress.records += end_ - first_;

      // Indices, origins and other columns can be released only as a whole, so that is done seldom.
      constexpr std::uint64_t kBytesOfRow = 32;
      constexpr std::uint64_t kMaxHeldBytes = 32 << 20;
      scan_.held_bytes_ += other_bytes_ + kBytesOfRow * (end_ - first_) + tokens_ / 16;
      if (scan_.held_bytes_ < kMaxHeldBytes) return;
      scan_.reader().release();
      scan_.held_bytes_ = 0;
    }

   private:
    void search_in(std::uint64_t row, std::size_t column) {
      const Cell cell = scan_.reader().read_any_ids(row, column);
      column == 0 ? tokens_ += cell.size : other_bytes_ += cell.bytes().size();
      if (!scan_.filter_.may_hold(cell)) return;
      ids_.clear();
      text_.clear();
      if (column == 0) {
        scan_.decoder_.append_text(row, ids_, text_);
      } else {
        append_any_ids(cell, ids_);
        scan_.tokenizer_.engine().decode(ids_.span(), text_);
      }
      std::optional<Match> match = match_in(text_.view(), scan_.spellings_);
      if (!match) return;
      match->split = scan_.split_;
      match->row = row;
      match->column = scan_.dataset_.columns()[column].name;
      match->origin = scan_.dataset_.origin(row);
      matches_.push_back(std::move(*match));
    }

    Scan& scan_;
    std::uint64_t first_ = 0;
    std::uint64_t end_ = 0;
    std::uint64_t tokens_ = 0;
    std::uint64_t other_bytes_ = 0;
    std::vector<Match> matches_;
    Buffer<TokenId> ids_;
    Buffer<char> text_;
  };

  const DatasetReader& reader() const { return decoder_.reader(); }
  const Manifest& manifest() const { return reader().manifest(); }

  const std::string& split_;
  const Dataset& dataset_;
  Findings& findings_;
  Tokenizer tokenizer_;
  RowDecoder decoder_;
  std::vector<std::string> spellings_;
  RowFilter filter_;
  std::vector<std::size_t> columns_;
  std::uint64_t next_row_ = 0;
  std::uint64_t held_bytes_ = 0;
};

}  // namespace

Json to_json(const Match& match) {
  Json origin;
  if (match.origin)
    origin =
        Json::object({{"file", utf8::replace_invalid(match.origin->file)}, {"line", match.origin->line}});
  return Json::object({{"split", match.split.empty() ? Json() : Json(utf8::replace_invalid(match.split))},
                       {"row", match.row},
                       {"column", match.column},
                       {"origin", origin},
                       {"start", match.start},
                       {"count", match.count},
                       {"match", match.text},
                       {"context", match.context}});
}

std::uint64_t search(std::span<const NamedRows> splits, std::string_view phrase, const SearchOptions& options,
                     const std::function<void(const Match&)>& take) {
  require(!phrase.empty(), "the phrase is empty");
  require(utf8::is_valid(phrase), "the phrase is not UTF-8");
  Findings findings{options, take};
  for (const NamedRows& split : splits)
    findings.progress.total_bytes +=
        split.rows->dataset()->tokens() * size_of(split.rows->columns()[0].dtype);
  for (const NamedRows& split : splits) {
    if (findings.matches != options.limit) Scan(split, phrase, findings).run();
  }
  return findings.matches;
}

}  // namespace tokenmill
