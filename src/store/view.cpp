#include "store/view.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "base/hash.h"
#include "store/dataset_reader.h"
#include "store/stored_dataset.h"

namespace tokenmill {
namespace {

bool is_range(const std::vector<std::uint64_t>& rows) {
  return std::ranges::adjacent_find(rows, [](auto row, auto next) { return next != row + 1; }) == rows.end();
}

RowList through(const RowList& outer, const RowList& rows) {
  if (rows.listed.empty() && outer.listed.empty())
    return {.first = outer.first + rows.first, .end = outer.first + rows.end};
  std::vector<std::uint64_t> listed(rows.size());
  for (std::uint64_t i = 0; i < listed.size(); ++i) listed[i] = outer[rows[i]];
  return {std::move(listed)};
}

}  // namespace

Dataset view_of(const Dataset& dataset, RowList rows) {
  const StoredDataset& given = dataset.stored();
  if (rows.size() != 0) given.locate(rows.listed.empty() ? rows.end - 1 : std::ranges::max(rows.listed));
  if (given.view) rows = through(given.view->rows, rows);
  if (!rows.listed.empty() && is_range(rows.listed))
    rows = {.first = rows.listed.front(), .end = rows.listed.back() + 1};
  Dataset whole = whole_of(dataset);
  if (rows.listed.empty() && rows.size() == whole.size()) return whole;

  auto stored = std::make_shared<StoredDataset>(whole.stored());
  stored->rows = stored->documents = rows.size();
  stored->tokens = 0;
  stored->view_id = rows.listed.empty() ? std::to_string(rows.first) + ":" + std::to_string(rows.end)
                                        : hash128(bytes_of<std::uint64_t>(rows.listed));
  std::vector<std::uint64_t> first_tokens;
  const DatasetReader reader(whole);
  constexpr std::uint64_t kAhead = 16;
  for (std::uint64_t row = 0; row < rows.size(); ++row) {
    if (row % StoredView::kRowsPerStep == 0) first_tokens.push_back(stored->tokens);
    if (row + kAhead < rows.listed.size()) reader.prefetch_size(rows[row + kAhead]);
    stored->tokens += reader.size(rows[row]);
  }
  stored->view = std::make_shared<StoredView>(StoredView{whole, std::move(rows), std::move(first_tokens)});
  return Dataset(std::move(stored));
}

const RowList* rows_in_whole(const Dataset& dataset) noexcept {
  return dataset.stored().view ? &dataset.stored().view->rows : nullptr;
}

Dataset whole_of(const Dataset& dataset) {
  return dataset.stored().view ? dataset.stored().view->whole : dataset;
}

}  // namespace tokenmill
