#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "curation/corpus.h"
#include "curation/stages.h"
#include "curation/words.h"

namespace tokenmill::curation {

struct ComparedRow : RowText {
  /// A protein has no words, so each residue counts as one.
  bool is_residues = false;

  std::string_view head() const { return text.view().substr(0, preamble); }
  std::string_view body() const { return text.view().substr(preamble); }
  void split(std::string_view part, Words& words) const {
    is_residues ? words.split_bytes(part) : words.split(part);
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
  Place place_of(std::uint64_t row) const;

  bool share_record(std::uint64_t row, std::uint64_t other) const;
  /// What a model is trained to say: one text for each column of labels.
  std::vector<std::string> answers(std::uint64_t row) const;
  /// Stops counting what has been read of rows [first, end) towards the process's memory.
  void release(std::uint64_t first, std::uint64_t end) const;

 private:
  Corpora corpora_;
  std::size_t given_;
  /// For each corpus, and then the total.
  std::vector<std::uint64_t> first_rows_{0};
  std::uint64_t tokens_ = 0;
};

/// Reads rows in any order for one thread, polls, and keeps few of the datasets' pages mapped.
class RowReader {
 public:
  RowReader(const ComparedRows& rows, const Work& work) : rows_(rows), work_(work) {}
  RowReader(const RowReader&) = delete;
  RowReader& operator=(const RowReader&) = delete;
  ~RowReader();

  void read(std::uint64_t row, ComparedRow& into);

 private:
  void look_at_memory();

  const ComparedRows& rows_;
  const Work& work_;
  std::optional<File> memory_status_ = File::open_if_present("/proc/self/statm");
  std::uint64_t least_mapped_ = UINT64_MAX;
  std::uint64_t bytes_since_look_ = 0;
  std::uint64_t next_ = 0;
  /// Around the rows that have been read since the last release.
  std::uint64_t first_ = UINT64_MAX;
  std::uint64_t end_ = 0;
};

}  // namespace tokenmill::curation
