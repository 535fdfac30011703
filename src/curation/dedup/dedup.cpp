#include "curation/dedup/dedup.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "base/utf8.h"
#include "curation/dedup/line_rules.h"
#include "curation/dedup/search.h"
#include "curation/row_editor.h"

namespace tokenmill::curation {
namespace {

/// Raised whenever the same inputs and options come to give other rows.
constexpr int kDedupRevision = 1;
constexpr double kDefaultThreshold = 0.8;

std::string name_of(const Corpus& corpus) {
  return utf8::replace_invalid(shown_location(corpus.members()[0].location));
}

/// `against`, and then the splits up to `own`. Of two splits with the same row, the one that a model is
/// tested on keeps it.
Corpora in_order_of_claim(Corpora against, const std::shared_ptr<const Corpus>& own, Corpora splits) {
  std::ranges::stable_sort(splits, {}, [](const auto& corpus) {
    return corpus->split().starts_with("test") ? 0 : corpus->split().starts_with("train") ? 2 : 1;
  });
  against.insert(against.end(), splits.begin(), std::ranges::find(splits, own) + 1);
  return against;
}

/// Runs the search, and holds what it finds.
class Deduplication : public Curation {
 public:
  Deduplication(Mode mode, double threshold, const Corpora& corpora, std::size_t given)
      : Curation("dedup",
                 Json::object({{"mode", mode == Mode::near    ? "near"
                                        : mode == Mode::exact ? "exact"
                                                              : "lines"}}),
                 corpora.back()),
        rows_(corpora, given),
        mode_(mode),
        threshold_(threshold) {
    if (mode == Mode::near) plan_.options.set("threshold", threshold);
    plan_.options.set("revision", Json::array({kDedupRevision, kWordsRevision}));
    for (const auto& other : std::span(corpora).first(corpora.size() - 1)) {
      for (const Member& member : other->members()) plan_.side_inputs.push_back(member.open());
    }
  }

  void complete(Json& step) const override {
    // A network file system does not remove a folder while a file in it is open.
    findings_.reset();
    Curation::complete(step);
  }

 protected:
  /// By the rows' numbers in this split.
  std::vector<Entry> findings(std::uint64_t first, std::uint64_t end) const {
    std::vector<Entry> found = findings_.value().find(rows_before() + first, rows_before() + end);
    for (Entry& entry : found) entry.key -= rows_before();
    return found;
  }

  std::uint64_t rows_before() const { return rows_.size() - corpus().rows(); }

  ComparedRows rows_;

 private:
  std::vector<Stage> stages(std::uint32_t shards) override {
    return search_.emplace(rows_, mode_, threshold_, shards).stages();
  }
  void load(const Work& work, std::uint64_t first, std::uint64_t end) override {
    findings_ = search_.value().findings(work, rows_before() + first, rows_before() + end);
  }

  Mode mode_;
  double threshold_;
  std::optional<Search> search_;
  mutable std::optional<EntryList> findings_;
};

class CopyRemoval final : public Deduplication {
 public:
  using Deduplication::Deduplication;

  void choose(std::uint64_t first, std::uint64_t end, RowSink& sink) const override {
    RowReader reader(rows_);
    std::uint64_t row = first;
    for (const Entry& copy : findings(first, end)) {
      while (row < copy.key) sink.keep(row++);
      drop(row++, Match::of(copy.value), reader, sink);
    }
    while (row < end) sink.keep(row++);
  }

 private:
  void drop(std::uint64_t row, const Match& match, RowReader& reader, RowSink& sink) const {
    const Corpus& holder = rows_.place_of(match.earlier).corpus;
    Json kept = reader.describe(match.earlier);
    const double similarity = static_cast<double>(match.millionths) / Match::kAllAlike;
    std::string cause = match.is_exact ? "the same text as " + place_of(kept)
                                       : fmt::format("{:.3f} alike to {}", similarity, place_of(kept));
    if (&holder != &corpus()) {
      kept.set("dataset", name_of(holder));
      cause += ", in " + name_of(holder);
    }
    sink.drop(row, match.is_exact ? "duplicate" : "near_duplicate", cause,
              Json::object({{"kept", std::move(kept)}, {"similarity", similarity}}));
  }

  void illustrate(Json& example) const override {
    Curation::illustrate(example);
    Json kept = example["kept"];
    // This split's own corpus is the last.
    const auto holder =
        std::find_if(rows_.corpora().begin(), rows_.corpora().end() - 1, [&](const auto& other) {
          return kept["dataset"] == Json(name_of(*other)) && kept["row"].as_count() < other->rows();
        });
    kept.set("text", excerpt_of(**holder, kept["row"].as_count()));
    example.set("kept", std::move(kept));
  }
};

class LineRemoval final : public Deduplication {
 public:
  LineRemoval(const Corpora& corpora, std::size_t given) : Deduplication(Mode::lines, 1, corpora, given) {
    RowEditor::check(corpus(), "‹--lines›");
  }

  void choose(std::uint64_t first, std::uint64_t end, RowSink& sink) const override {
    const std::vector<Entry> repeated = findings(first, end);
    RowEditor editor(corpus());
    LineFinder finder;
    RowReader reader(rows_);
    ComparedRow read;
    std::string rest;
    for (std::uint64_t row = first; row < end; ++row) {
      const auto own = std::ranges::equal_range(repeated, row, {}, &Entry::key);
      if (own.empty()) {
        sink.keep(row);
        continue;
      }
      reader.read(rows_before() + row, read);
      rest.clear();
      std::string_view unread = read.text.view();
      std::string_view first_removed;
      for (const RemovableLine& line : finder.find(unread)) {
        if (!std::ranges::binary_search(own, key_of_line(line.content), {}, &Entry::value)) continue;
        if (first_removed.empty()) first_removed = line.content;
        rest.append(unread.data(), line.whole.data());
        unread = {line.whole.end(), unread.end()};
        // The last line has no break of its own to take along.
        if (!line.whole.ends_with('\n') && !rest.empty())
          rest.resize(rest.size() - (rest.ends_with("\r\n") ? 2 : 1));
      }
      rest += unread;
      sink.count("lines_removed", own.size());
      const std::string cause =
          fmt::format("earlier rows have {}{}", quote(first_removed, 60),
                      own.size() == 1 ? "" : " and " + count_of(own.size() - 1, "more line"));
      trim(rest).empty() ? sink.drop(row, "only_repeated_lines", cause)
                         : sink.edit(row, editor.encode(rest), {}, "repeated_lines", cause);
    }
  }
};

}  // namespace

MakeCuration deduplication(DedupOptions options) {
  require(int{options.exact} + int{options.threshold.has_value()} + int{options.lines} <= 1,
          "‹--exact›, ‹--threshold› and ‹--lines› exclude each other; run one after the other");
  const double threshold = options.threshold.value_or(kDefaultThreshold);
  require(threshold > 0 && threshold <= 1,
          fmt::format("‹--threshold› must be above 0 and at most 1, not {}", threshold));
  return [options = std::move(options), threshold](const std::shared_ptr<const Corpus>& corpus,
                                                   const Corpora& all) -> std::unique_ptr<Curation> {
    Corpora against;
    for (const DatasetName& name : options.against)
      std::ranges::move(read_corpora({&name, 1}), std::back_inserter(against));
    std::erase_if(against, [&](const auto& other) { return corpus->is_the_split(other->manifest()); });
    const Corpora corpora = in_order_of_claim(against, corpus, all);
    if (options.lines) return std::make_unique<LineRemoval>(corpora, against.size());
    return std::make_unique<CopyRemoval>(options.exact ? Mode::exact : Mode::near, threshold, corpora,
                                         against.size());
  };
}

}  // namespace tokenmill::curation
