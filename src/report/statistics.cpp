#include "report/statistics.h"

#include <mutex>
#include <ranges>
#include <thread>

#include "base/hash.h"
#include "base/threads.h"
#include "store/dataset_reader.h"
#include "store/dtype.h"
#include "store/id_range.h"
#include "store/media_identity.h"
#include "store/read_plan.h"
#include "tokenizer/models/vocabulary.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kBlockTokens = 1 << 20;
constexpr std::uint64_t kBlockRows = 1 << 14;
/// Each thread has a count for every id, and more of them would only wait for the disk.
constexpr unsigned kMaxThreads = 16;

/// One thread's share of the statistics.
class Tally {
 public:
  explicit Tally(const InspectedColumn& inspected)
      : inspected_(inspected),
        reader_(inspected.dataset),
        id_limit_(inspected.tokenizer ? inspected.tokenizer->id_limit() : kIdLimit) {}

  /// Returns the rows' hashes, valid until the next call.
  std::span<const DuplicateFinder::Entry> add_rows(std::uint64_t first, std::uint64_t end) {
    hashes_.clear();
    const RowsInUse rows(reader_, first, end);
    const auto documents = std::views::iota(std::uint64_t{0}, reader_.documents());
    std::uint64_t document =
        std::ranges::partition_point(
            documents, [&](std::uint64_t number) { return reader_.document_start(number + 1) <= first; }) -
        documents.begin();
    for (std::uint64_t row = first; row < end; ++row) {
      // Only the first column can have several rows in a document.
      bool ends_document = inspected_.column != 0;
      for (; document < reader_.documents() && reader_.document_start(document + 1) <= row + 1; ++document)
        ends_document = true;
      const Cell cell = reader_.read_any_ids(row, inspected_.column);
      with_type(cell.dtype, [&]<typename T>(T) {
        if constexpr (std::is_integral_v<T>)
          add_ids(row, std::span(static_cast<const T*>(cell.data), cell.size), ends_document);
      });
      if (inspected_.labels) add_labels(row, reader_.read_any_ids(row, *inspected_.labels));
      add_hash(row);
    }
    reader_.release_parts(first, end);
    return hashes_;
  }

  void add_to(Statistics& all) const {
    for (std::size_t length = 0; length < short_rows_.size(); ++length) {
      if (short_rows_[length] != 0) all.lengths.add(length, short_rows_[length]);
    }
    for (const auto& [length, rows] : long_rows_) all.lengths.add(length, rows);
    all.token_counts.resize(std::max(all.token_counts.size(), own_.token_counts.size()));
    for (std::size_t id = 0; id < own_.token_counts.size(); ++id)
      all.token_counts[id] += own_.token_counts[id];
    all.out_of_range.add(own_.out_of_range);
    all.trained_tokens += own_.trained_tokens;
    all.untrained.add(own_.untrained);
    for (const auto& [id, rows] : own_.doubled_starts) all.doubled_starts[id].add(rows);
    for (const auto& [id, rows] : own_.document_ends) all.document_ends[id].add(rows);
  }

 private:
  template <typename T>
  void add_ids(std::uint64_t row, std::span<const T> ids, bool ends_document) {
    ++(ids.size() < short_rows_.size() ? short_rows_[ids.size()] : long_rows_[ids.size()]);
    const auto in_range = [this](T id) { return static_cast<std::uint64_t>(std::int64_t{id}) < id_limit_; };
    std::uint64_t* counts = own_.token_counts.data();
    std::uint64_t size = own_.token_counts.size();
    bool is_sound = true;
    for (const T value : ids) {
      const auto id = static_cast<std::uint64_t>(std::int64_t{value});
      if (id >= size) [[unlikely]] {
        is_sound = is_sound && (in_range(value) || +value == spare_id_of(reader_.manifest()));
        if (!in_range(value)) continue;
        own_.token_counts.resize(size = id + 1);
        counts = own_.token_counts.data();
      }
      ++counts[id];
    }
    if (!is_sound) own_.out_of_range.add(row);
    if (ids.size() > 1 && ids[0] == ids[1] && in_range(ids[0])) own_.doubled_starts[ids[0]].add(row);
    if (ends_document) own_.document_ends[!ids.empty() && in_range(ids.back()) ? ids.back() : -1].add(row);
  }

  void add_labels(std::uint64_t row, const Cell& cell) {
    with_type(cell.dtype, [&]<typename T>(T) {
      const std::span labels(static_cast<const T*>(cell.data), cell.size);
      const auto is_trained = [](T label) { return static_cast<std::int64_t>(label) != kIgnoreIndex; };
      const auto trained = std::ranges::count_if(labels, is_trained);
      own_.trained_tokens += trained;
      // Nothing predicts a row's first token.
      if (trained == 0 || (trained == 1 && is_trained(labels[0]))) own_.untrained.add(row);
    });
  }

  /// Rows are equal if all their per-token columns are, whatever ids or texts are kept beside them.
  void add_hash(std::uint64_t row) {
    std::uint64_t hash = 0;
    std::uint64_t more = 1;
    for (std::size_t i = 0; i < reader_.manifest().columns.size(); ++i) {
      if (reader_.manifest().columns[i].layout != ColumnLayout::ragged) continue;
      const std::string_view bytes = reader_.read_any_ids(row, i).bytes();
      hash = hash64_of_block(bytes, hash);
      more = hash64_of_block(bytes, more);
    }
    hashes_.push_back(DuplicateFinder::Entry::of(hash_of_media(reader_, row, hash), more, row));
  }

  const InspectedColumn& inspected_;
  DatasetReader reader_;
  std::uint64_t id_limit_;
  Statistics own_;
  std::vector<std::uint64_t> short_rows_ = std::vector<std::uint64_t>(1 << 15);
  std::map<std::uint64_t, std::uint64_t> long_rows_;
  std::vector<DuplicateFinder::Entry> hashes_;
};

}  // namespace

Statistics scan(const InspectedColumn& inspected, const ScanOptions& options) {
  const DatasetReader reader(inspected.dataset);
  Statistics all;
  DuplicateFinder finder;
  std::mutex mutex;
  std::mutex finder_mutex;
  bool failed = false;
  const std::thread::id caller = std::this_thread::get_id();
  const auto work = [&] {
    Tally tally(inspected);
    std::unique_lock lock(mutex);
    while (!failed && all.rows < reader.rows() && all.tokens < options.max_tokens) {
      const std::uint64_t first = all.rows;
      const std::uint64_t tokens_before = all.tokens;
      const std::uint64_t limit = std::min(reader.rows(), first + kBlockRows);
      while (all.rows < limit && all.tokens - tokens_before < kBlockTokens) {
        all.tokens += reader.size(all.rows++, inspected.column);
      }
      const std::uint64_t end = all.rows;
      lock.unlock();
      if (options.progress && std::this_thread::get_id() == caller) options.progress(tokens_before);
      const auto hashes = tally.add_rows(first, end);
      {
        const std::lock_guard adding(finder_mutex);
        finder.add(hashes);
      }
      lock.lock();
    }
    tally.add_to(all);
  };
  const unsigned threads = std::min(options.threads != 0 ? options.threads : default_threads(), kMaxThreads);
  parallel_for(threads, threads, [&](std::size_t) {
    try {
      work();
    } catch (...) {
      const std::lock_guard lock(mutex);
      failed = true;
      throw;
    }
  });
  all.duplicates = finder.finish([&] {
    if (options.progress) options.progress(all.tokens);
  });
  return all;
}

}  // namespace tokenmill
