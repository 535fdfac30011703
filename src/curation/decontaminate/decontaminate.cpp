#include "curation/decontaminate/decontaminate.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "base/file.h"
#include "base/hash.h"
#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "curation/decontaminate/item_index.h"
#include "curation/row_scan.h"
#include "tokenmill/error.h"

namespace tokenmill::curation {
namespace {

/// Raised whenever the same inputs come to give other rows.
constexpr int kDecontaminateRevision = 1;
constexpr std::uint64_t kMaxNgram = 200;
/// A task takes a few seconds for these, which is what a kill loses.
constexpr std::uint64_t kTokensPerTask = std::uint64_t{1} << 30;
/// The manifest names so many items. dropped.jsonl has all.
constexpr std::size_t kMaxListedItems = 100;
constexpr std::uint64_t kIndexBytesPerWord = 50;

/// The rows that overlap one item.
struct Finding {
  std::uint64_t rows = 0;
  std::uint64_t first_row = UINT64_MAX;

  void add(const Finding& more) { *this = {rows + more.rows, std::min(first_row, more.first_row)}; }
};

template <typename T>
void put_numbers(const Work& work, const std::string& name, const std::vector<T>& numbers) {
  const std::array checksum{hash64(bytes_of<T>(numbers))};
  File file = File::create(work.scratch / "numbers");
  file.write(bytes_of<T>(numbers));
  file.write(bytes_of<std::uint64_t>(checksum));
  work.files.put(name, work.scratch / "numbers");
}

template <typename T>
std::vector<T> read_numbers(const Work& work, const std::string& name, std::size_t count) {
  std::vector<T> numbers(count);
  const std::span bytes(reinterpret_cast<char*>(numbers.data()), count * sizeof(T));
  const ReadAt read_at = work.files.open(name);
  std::uint64_t checksum = 0;
  if (read_at(bytes, 0) != bytes.size() ||
      read_at({reinterpret_cast<char*>(&checksum), sizeof checksum}, bytes.size()) != sizeof checksum ||
      checksum != hash64(bytes_of<T>(numbers)))
    throw DatasetError(printable(shown_location(work.files.location())) + " is damaged", "Remove it.");
  return numbers;
}

/// The first pass counts the rows that have each phrase, which tells the stock phrases. Only the rows that
/// have any are read again.
class Decontamination final : public Curation {
 public:
  Decontamination(const std::shared_ptr<const Corpus>& rows, std::shared_ptr<const Items> items,
                  const DecontaminateOptions& options)
      : Curation("decontaminate",
                 Json::object({{"against", Json::Array(items->files.begin(), items->files.end())},
                               {"ngram", options.ngram},
                               {"min_overlap", options.min_overlap},
                               {"items", items->fingerprint},
                               {"revision", Json::array({kDecontaminateRevision, kWordsRevision})}}),
                 rows),
        items_(std::move(items)),
        options_(options) {
    plan_.side_inputs = items_->datasets;
    is_evaluation_set_ = std::ranges::any_of(
        items_->datasets, [&](const auto& dataset) { return rows->is_the_split(dataset->manifest()); });
  }

  void choose(std::uint64_t first, std::uint64_t end, RowSink& sink) const override {
    Reader reader;
    for (std::uint64_t row = first; row < end; ++row) {
      if (!is_dropped_[row - first_row_]) {
        sink.keep(row);
        continue;
      }
      const std::vector<Overlap> overlaps = reader.overlaps(*this, row);
      const Overlap& largest = *std::ranges::max_element(overlaps, {}, &Overlap::words);
      std::string cause =
          fmt::format("shares {} with {}", count_of(largest.words, by_letter() ? "residue" : "word"),
                      place_of(describe_item(largest.item)));
      if (overlaps.size() > 1) cause += ", and overlaps " + count_of(overlaps.size() - 1, "more item");
      Json::Array listed;
      for (const Overlap& overlap : overlaps)
        listed.push_back(describe_overlap(overlap, reader.phrases.words));
      sink.drop(row, "contaminated", cause, Json::object({{"items", std::move(listed)}}));
    }
    corpus().release(first, end);
  }

  void complete(Json& step) const override {
    Curation::complete(step);
    if (is_evaluation_set_) return;
    std::uint64_t found = 0;
    std::uint64_t too_short = 0;
    Json::Array first_found;
    Json::Array first_too_short;
    std::uint64_t common = 0;
    Json::Array first_common;
    const std::vector<bool> is_common = index_->find_common_items();
    for (std::size_t item = 0; item < findings_.size(); ++item) {
      if (!index_->is_looked_for(item) && ++too_short <= kMaxListedItems)
        first_too_short.push_back(describe_item(item));
      if (findings_[item].rows == 0 && is_common[item] && ++common <= kMaxListedItems)
        first_common.push_back(describe_item(item));
      if (findings_[item].rows == 0 || ++found > kMaxListedItems) continue;
      Json entry = describe_item(item);
      entry.set("rows", findings_[item].rows);
      entry.set("first", corpus().describe(findings_[item].first_row));
      first_found.push_back(std::move(entry));
    }
    step.set("findings", Json::object({{"items", findings_.size()},
                                       {"items_found", found},
                                       {"items_too_short_to_look_for", too_short},
                                       {"items_taken_for_stock_phrases", common},
                                       {"stock_phrases", std::move(first_common)},
                                       {"found", std::move(first_found)},
                                       {"too_short", std::move(first_too_short)}}));
  }

 private:
  /// One thread's memory.
  struct Reader {
    RowText text;
    RowPhrases phrases;

    void find(const Decontamination& owner, std::uint64_t row, Words::Spans spans) {
      owner.corpus().read(row, text);
      owner.index_->find(text.text.view(), spans, phrases);
    }
    std::vector<Overlap> overlaps(const Decontamination& owner, std::uint64_t row) {
      find(owner, row, Words::Spans::yes);
      return owner.index_->overlaps(phrases, owner.options_.min_overlap);
    }
  };

  bool by_letter() const { return corpus().manifest().traits.decoding == Decoding::residues; }
  std::uint64_t start_of(std::size_t task) const { return corpus().start_of(task, tasks_); }
  static std::string file_of(std::string_view kind, std::size_t task) {
    return fmt::format("{}-{}", kind, task);
  }

  std::vector<Stage> stages(std::uint32_t shards) override {
    if (is_evaluation_set_) return {};
    if (memory_limit()) check_index_fits(*memory_limit());
    tasks_ = shards * (corpus().tokens() / shards / kTokensPerTask + 1);
    return {{"scan", tasks_, [this](std::size_t task, const Work& work) { scan(task, work); }, 20},
            {"count", 1, [this](std::size_t /*task*/, const Work& work) { count_rows(work); }, 0},
            {"judge", tasks_, [this](std::size_t task, const Work& work) { judge(task, work); }},
            {"tally", 1, [this](std::size_t /*task*/, const Work& work) { tally(work); }, 0}};
  }

  void check_index_fits(std::uint64_t memory) const {
    std::uint64_t bytes = 0;
    Words words;
    for (const Item& item : items_->all) {
      for (const Item::Text& given : item.texts) {
        by_letter() ? words.split_bytes(given.text) : words.split(given.text);
        bytes += given.text.size() + kIndexBytesPerWord * words.hashes().size();
      }
    }
    if (bytes <= memory) return;
    throw Error(fmt::format("the evaluation set needs about {} of memory, and ‹--memory› leaves {}",
                            format_bytes(bytes), format_bytes(memory)),
                "Raise it, or decontaminate against one part of the set after another.");
  }

  void build_index(const Work& work) {
    if (index_) return;
    const ItemIndex& index = index_.emplace(*items_, options_.ngram, by_letter(), work.poll);
    for (std::size_t item = 0; item < items_->all.size(); ++item) {
      if (index.is_looked_for(item)) return;
    }
    throw DataError(items_->files[0], 0, "no item has five words of its own, so there is nothing to look for",
                    "Name a field with longer text with ‹--field›, or lower ‹--ngram›.");
  }

  void mark_stock_phrases(const Work& work) {
    build_index(work);
    if (std::exchange(knows_stock_phrases_, true)) return;
    const auto rows = read_numbers<std::uint8_t>(work, "counts", index_->phrases());
    for (std::uint32_t phrase = 0; phrase < rows.size(); ++phrase) {
      if (rows[phrase] > kMaxRowsOfRarePhrase) index_->mark_frequent(phrase);
    }
  }

  static void add_rows(std::uint8_t& count, unsigned more) {
    count = static_cast<std::uint8_t>(std::min(count + more, kMaxRowsOfRarePhrase + 1));
  }

  /// A bit for each row of a task.
  using RowBits = std::vector<std::uint8_t>;
  static bool has(const RowBits& bits, std::uint64_t row) { return (bits[row / 8] >> row % 8 & 1) != 0; }
  static void set(RowBits& bits, std::uint64_t row) { bits[row / 8] |= 1U << row % 8; }
  std::size_t bytes_of_bits(std::size_t task) const { return (start_of(task + 1) - start_of(task)) / 8 + 1; }

  void scan(std::size_t task, const Work& work) {
    build_index(work);
    const std::uint64_t first = start_of(task);
    std::vector<std::uint8_t> counts(index_->phrases());
    RowBits has_hits(bytes_of_bits(task));
    std::mutex mutex;
    scan_rows<Reader>(corpus(), first, start_of(task + 1), work, [&](Reader& reader, std::uint64_t row) {
      reader.find(*this, row, Words::Spans::no);
      if (reader.phrases.hits.empty()) return;
      const std::lock_guard lock(mutex);
      set(has_hits, row - first);
      for (const RowPhrases::Hit& hit : reader.phrases.hits) add_rows(counts[hit.phrase], 1);
    });
    put_numbers(work, file_of("hits", task), has_hits);
    put_numbers(work, file_of("counts", task), counts);
  }

  void count_rows(const Work& work) {
    build_index(work);
    std::vector<std::uint8_t> counts(index_->phrases());
    for (std::size_t task = 0; task < tasks_; ++task, work.poll()) {
      const auto more = read_numbers<std::uint8_t>(work, file_of("counts", task), counts.size());
      for (std::size_t phrase = 0; phrase < counts.size(); ++phrase) add_rows(counts[phrase], more[phrase]);
    }
    put_numbers(work, "counts", counts);
  }

  void judge(std::size_t task, const Work& work) {
    mark_stock_phrases(work);
    const std::uint64_t first = start_of(task);
    const auto has_hits = read_numbers<std::uint8_t>(work, file_of("hits", task), bytes_of_bits(task));
    RowBits is_dropped(has_hits.size());
    std::vector<Finding> findings(items_->all.size());
    std::mutex mutex;
    scan_rows<Reader>(corpus(), first, start_of(task + 1), work, [&](Reader& reader, std::uint64_t row) {
      if (!has(has_hits, row - first)) return;
      const std::vector<Overlap> overlaps = reader.overlaps(*this, row);
      const std::lock_guard lock(mutex);
      if (!overlaps.empty()) set(is_dropped, row - first);
      for (const Overlap& overlap : overlaps) findings[overlap.item].add({1, row});
    });
    put_numbers(work, file_of("dropped", task), is_dropped);
    put_numbers(work, file_of("findings", task), findings);
  }

  void tally(const Work& work) const {
    std::vector<Finding> findings(items_->all.size());
    for (std::size_t task = 0; task < tasks_; ++task, work.poll()) {
      const auto more = read_numbers<Finding>(work, file_of("findings", task), findings.size());
      for (std::size_t item = 0; item < findings.size(); ++item) findings[item].add(more[item]);
    }
    put_numbers(work, "findings", findings);
  }

  void load(const Work& work, std::uint64_t first, std::uint64_t end) override {
    first_row_ = first;
    is_dropped_.assign(end - first, false);
    if (is_evaluation_set_) return;
    mark_stock_phrases(work);
    findings_ = read_numbers<Finding>(work, "findings", items_->all.size());
    // The tasks divide each shard's rows.
    const OperationShard shard = plan_.shard.value_or(OperationShard());
    const std::size_t own_tasks = tasks_ / shard.count;
    for (std::size_t task = shard.index * own_tasks; task < (shard.index + 1) * own_tasks; ++task) {
      const auto bits = read_numbers<std::uint8_t>(work, file_of("dropped", task), bytes_of_bits(task));
      for (std::uint64_t start = start_of(task), stop = start_of(task + 1), row = start; row < stop; ++row)
        is_dropped_[row - first] = has(bits, row - start);
    }
  }

  Json describe_item(std::size_t item) const {
    return Json::object({{"file", items_->files[items_->all[item].file]}, {"line", items_->all[item].line}});
  }

  Json describe_overlap(const Overlap& overlap, const Words& words) const {
    Json entry = describe_item(overlap.item);
    entry.set("field", items_->fields[overlap.field]);
    entry.set("words", overlap.words);
    entry.set("bytes", by_letter() ? Json::array({overlap.first, overlap.end})
                                   : Json::array({words.spans()[overlap.first].begin,
                                                  words.spans()[overlap.end - 1].end}));
    return entry;
  }

  /// A row may hold a whole benchmark, so its example has only the first item.
  void illustrate(Json& example) const override {
    const Json item = example["items"].as_array().at(0);
    example.set("items", Json::array({item}));
    example.set("text",
                excerpt_of(corpus(), example["row"].as_count(), item["bytes"].as_array()[0].as_count()));
  }

  std::shared_ptr<const Items> items_;
  DecontaminateOptions options_;
  /// A split that --against names stays as it is.
  bool is_evaluation_set_ = false;
  std::size_t tasks_ = 0;
  std::optional<ItemIndex> index_;
  bool knows_stock_phrases_ = false;
  std::vector<Finding> findings_;
  /// For the rows from `first_row_` on.
  std::vector<bool> is_dropped_;
  std::uint64_t first_row_ = 0;
};

}  // namespace

MakeCuration make_decontamination(const ItemInputs& against, const DecontaminateOptions& options,
                                  const std::function<void()>& poll) {
  require(options.ngram >= 2 && options.ngram <= kMaxNgram,
          fmt::format("‹--ngram› must be from 2 to {}", kMaxNgram));
  require(options.min_overlap >= 0 && options.min_overlap <= 1, "‹--min-overlap› must be from 0 to 1");
  return [items = std::make_shared<const Items>(read_items(against, poll)), options](const auto& corpus,
                                                                                     const Corpora& /*all*/) {
    return std::make_unique<Decontamination>(corpus, items, options);
  };
}

}  // namespace tokenmill::curation
