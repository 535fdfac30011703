#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/buffer.h"
#include "curation/dedup/compared_rows.h"
#include "curation/dedup/exchange.h"
#include "curation/dedup/figures.h"
#include "curation/stages.h"
#include "curation/words.h"

namespace tokenmill::curation {

/// Decides whether one row is a copy of others, from their text. Keep one for each thread.
class Verifier {
 public:
  Verifier(const ComparedRows& rows, double threshold, const Work& work)
      : rows_(rows), reader_(rows, work.poll), threshold_(threshold) {}

  /// Reads the row that the next calls are about.
  const ComparedRow& take(std::uint64_t row);
  /// The Jaccard similarity of the two rows' shingles, if the row is a copy of `other`.
  std::optional<double> similarity_to(std::uint64_t other);

 private:
  class ShingleTable {
   public:
    /// Replaces the content, and leaves each of `shingles` there only once.
    void fill(Buffer<std::uint64_t>& shingles);
    /// To shingles that have been through fill().
    double similarity_to(std::span<const std::uint64_t> shingles) const;

   private:
    std::size_t place_of(std::uint64_t shingle) const;

    Buffer<std::uint64_t> slots_;
    std::size_t size_ = 0;
    int shift_ = 0;
  };

  struct Known {
    std::uint64_t number = UINT64_MAX;
    ComparedRow row;
    Buffer<std::uint64_t> shingles;
    std::uint64_t wording = 0;
    /// These two are found when first needed.
    std::optional<Figures> figures;
    std::optional<Exchange> exchange;
  };

  void load(std::uint64_t row, Known& known, ShingleTable& table);
  std::optional<double> compare(Known& other);
  const Figures& figures_of(Known& known);
  const Exchange& exchange_of(Known& known);
  double similarity_with_preambles(const ComparedRow& other);
  static void forget_if_large(Known& known);

  const ComparedRows& rows_;
  RowReader reader_;
  double threshold_;
  Words words_;
  Known taken_;
  ShingleTable taken_table_;
  ShingleTable spare_table_;
  /// The copies of a text all ask for the same few rows, and for those just before them.
  std::array<Known, 61> recent_;
};

}  // namespace tokenmill::curation
