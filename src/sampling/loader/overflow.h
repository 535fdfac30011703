#pragma once
// What becomes of rows that are longer than a sequence.

#include <cstdint>
#include <vector>

#include "sampling/loader/settings.h"
#include "sampling/loader/sources.h"

namespace tokenmill {

/// Appends the row spans of a measured row that are served, and counts what is lost.
void fit_row(const RowSpan& row, const Sources& sources, const LoaderSettings& settings, std::uint64_t epoch,
             std::vector<RowSpan>& row_spans, DatasetReport& losses);

/// What fit_row() makes of a whole dataset.
struct RowSurvey {
  std::uint64_t row_spans = 0;
  std::uint64_t served_rows = 0;
  std::uint64_t served_tokens = 0;
  std::uint64_t long_rows = 0;
  std::uint64_t longest = 0;
  std::uint64_t first_long_row = UINT64_MAX;
};

/// Reads all lengths, in stored order and on all cores.
RowSurvey survey_rows(const Sources& sources, const LoaderSettings& settings, std::uint32_t source);

/// Throws std::invalid_argument, with the count and the choices, if a dataset without an overflow has a row
/// above `length`.
void refuse_long_rows(const Sources& sources, const LoaderSettings& settings);

/// Throws std::invalid_argument if the two sides of a preference pair would be packed or split apart.
void refuse_broken_pairs(const Sources& sources, const LoaderSettings& settings);

}  // namespace tokenmill
