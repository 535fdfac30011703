#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/file.h"
#include "curation/corpus.h"
#include "curation/words.h"

namespace tokenmill::curation {

struct ComparedRow : RowText {
  /// Unless it is 0, so many bytes count as a word: a protein's residue, or an id that has no known text.
  std::size_t unit = 0;

  std::string_view head() const { return text.view().substr(0, preamble); }
  std::string_view body() const { return text.view().substr(preamble); }
  void split(std::string_view part, Words& words) const {
    unit == 0 ? words.split(part) : words.split_bytes(part, unit);
  }
};

/// The rows of several corpora, numbered through all of them. Threads may share one.
class ComparedRows {
 public:
  struct Place {
    const Corpus& corpus;
    std::uint64_t row;
  };

  /// The rows of the first `given` corpora all stay, whatever they are copies of.
  ComparedRows(Corpora corpora, std::size_t given);

  const Corpora& corpora() const noexcept { return corpora_; }
  std::uint64_t size() const noexcept { return first_rows_.back(); }
  std::uint64_t tokens() const noexcept { return tokens_; }
  bool is_given(std::uint64_t row) const noexcept { return row < first_rows_[given_]; }
  /// Whether no corpus names its tokenizer, as bare pairs do not. Ids then take the place of text.
  bool has_only_ids() const noexcept { return has_only_ids_; }
  Place place_of(std::uint64_t row) const;

  bool share_record(std::uint64_t row, std::uint64_t other) const;
  /// What a model is trained to say: one text for each column of labels.
  std::vector<std::string> answers(std::uint64_t row) const;
  /// Stops counting what has been read towards the process's memory, if that has become much.
  void release_if_due() const;

 private:
  Corpora corpora_;
  std::size_t given_;
  /// For each corpus, and then the total.
  std::vector<std::uint64_t> first_rows_{0};
  std::uint64_t tokens_ = 0;
  bool has_only_ids_ = true;
  std::optional<File> memory_status_ = File::open_if_present("/proc/self/statm");
  /// Since the last release.
  mutable std::atomic<std::uint64_t> least_mapped_ = UINT64_MAX;
};

/// Reads rows in any order for one thread, polls, and keeps few of the datasets' pages mapped.
class RowReader {
 public:
  explicit RowReader(
      const ComparedRows& rows, std::function<void()> poll = [] {})
      : rows_(rows), poll_(std::move(poll)) {}

  void read(std::uint64_t row, ComparedRow& into);
  /// As Corpus::describe().
  Json describe(std::uint64_t row);

 private:
  static constexpr std::uint64_t kBytesPerLook = std::uint64_t{1} << 20;

  ComparedRows::Place go_to(std::uint64_t row);

  const ComparedRows& rows_;
  std::function<void()> poll_;
  std::uint64_t bytes_since_look_ = kBytesPerLook;
  std::uint64_t next_ = 0;
};

}  // namespace tokenmill::curation
