#include "report/warnings.h"

#include <fmt/format.h>

#include "base/text.h"
#include "store/metadata.h"

namespace tokenmill {
namespace {

using ById = std::map<std::int64_t, RowTally>;

/// Without a tokenizer, faults are told from what most rows do, which takes some rows.
constexpr std::uint64_t kRowsForGuess = 20;

std::string rows_of(std::uint64_t count, std::uint64_t all, std::string_view noun = "row") {
  return fmt::format("{} ({})", count_of(count, noun), percent(count, all));
}

ById::const_iterator commonest(const ById& tallies) {
  return std::ranges::max_element(tallies, {}, [](const auto& entry) { return entry.second.count; });
}

std::optional<Warning> doubled_bos(const InspectedColumn& inspected, const Statistics& statistics) {
  const ById& starts = statistics.doubled_starts;
  const auto found = inspected.bos ? starts.find(*inspected.bos) : commonest(starts);
  if (found == starts.end()) return std::nullopt;
  const auto& [id, rows] = *found;
  if (!inspected.bos && (statistics.rows < kRowsForGuess || rows.count * 2 <= statistics.rows))
    return std::nullopt;
  return Warning{"doubled_bos",
                 fmt::format("the id {} stands twice at the start of {}: a start token was probably added to "
                             "text that had one",
                             inspected.describe(id), rows_of(rows.count, statistics.rows)),
                 rows.first};
}

std::optional<Warning> missing_end(const InspectedColumn& inspected, const Statistics& statistics) {
  const Manifest& manifest = manifest_of(inspected.dataset);
  const ById& ends = statistics.document_ends;
  // Other kinds of row are not joined end to end in training.
  if (ends.empty() || (manifest.tokenizer && manifest.traits.row_type != RowType::document))
    return std::nullopt;
  const std::int64_t id = inspected.end_of_document ? *inspected.end_of_document : commonest(ends)->first;
  std::uint64_t documents = 0;
  RowTally open;
  for (const auto& [last, rows] : ends) {
    documents += rows.count;
    if (last != id) open.add(rows);
  }
  if (open.count == 0) return std::nullopt;
  std::string message;
  if (!inspected.end_of_document) {
    if (documents < kRowsForGuess || open.count * 20 < documents) return std::nullopt;
    message =
        fmt::format("documents seem to have no end-of-document id: the commonest last id, {}, ends only {}",
                    inspected.describe(id), percent(documents - open.count, documents));
  } else if (occurrences(statistics, inspected.end_of_document) == 0) {
    message =
        fmt::format("the end-of-document id {} occurs nowhere, so documents run into each other in training",
                    inspected.describe(id));
  } else {
    message = fmt::format("the end-of-document id {} is missing from the end of {}", inspected.describe(id),
                          rows_of(open.count, documents, "document"));
  }
  return Warning{"missing_end_of_document", message, open.first};
}

}  // namespace

std::uint64_t occurrences(const Statistics& statistics, std::optional<TokenId> id) {
  return id && *id < statistics.token_counts.size() ? statistics.token_counts[*id] : 0;
}

std::string percent(std::uint64_t part, std::uint64_t whole) {
  if (part == 0 || part == whole) return part == 0 ? "0%" : "100%";
  const double value = 100 * static_cast<double>(part) / static_cast<double>(whole);
  if (value < 0.01 || value > 99.9) return value < 0.01 ? "<0.01%" : ">99.9%";
  return fmt::format("{:.{}f}%", value, value < 1 ? 2 : 1);
}

std::vector<Warning> find_warnings(const InspectedColumn& inspected, const Statistics& statistics) {
  std::vector<Warning> warnings;
  if (const RowTally& rows = statistics.out_of_range; rows.count != 0) {
    warnings.push_back({"ids_out_of_range",
                        "ids that are negative or past the tokenizer's occur in " +
                            rows_of(rows.count, statistics.rows) +
                            ": the tokenizer is the wrong one, or the data is damaged",
                        rows.first});
  }
  for (const auto find : {doubled_bos, missing_end}) {
    if (std::optional<Warning> warning = find(inspected, statistics)) warnings.push_back(std::move(*warning));
  }
  if (const RowTally& rows = statistics.untrained; rows.count != 0) {
    warnings.push_back(
        {"nothing_trained", "no token is trained in " + rows_of(rows.count, statistics.rows), rows.first});
  }
  if (const std::uint64_t unknown = occurrences(statistics, inspected.unknown);
      unknown * 100 > statistics.tokens) {
    warnings.push_back(
        {"many_unknowns",
         fmt::format("{} of the tokens are the unknown token {}: the tokenizer does not fit this text",
                     percent(unknown, statistics.tokens), inspected.describe(*inspected.unknown)),
         std::nullopt});
  }
  if (const Duplicates& found = statistics.duplicates; found.count != 0) {
    warnings.push_back({"duplicate_rows",
                        fmt::format("exact copies of earlier rows: {}; row {} repeats row {}",
                                    rows_of(found.count, statistics.rows), found.first, found.original),
                        found.first});
  }
  return warnings;
}

}  // namespace tokenmill
