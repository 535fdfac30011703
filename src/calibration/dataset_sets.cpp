#include "calibration/dataset_sets.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/printable.h"
#include "calibration/draws.h"
#include "records/fingerprint.h"
#include "store/dataset_reader.h"
#include "store/dtype.h"
#include "store/view.h"
#include "tokenmill/error.h"

namespace tokenmill::calibration {
namespace {

class StoredDocuments final : public Documents {
 public:
  StoredDocuments(const Dataset& dataset, std::uint64_t id_limit, std::uint64_t window)
      : dataset_(dataset), id_limit_(id_limit), window_(window) {}

  std::uint64_t size() const override { return dataset_.size(); }
  std::uint64_t length(std::uint64_t row, const PythonRandom& /*ahead*/) override { return tokens_in(row); }

  std::uint64_t longest() override {
    std::uint64_t best = 0;
    for (std::uint64_t row = 1; row < size(); ++row) best = tokens_in(row) > tokens_in(best) ? row : best;
    return best;
  }

  Origin origin(std::uint64_t row) const override {
    return {dataset_.path(), row_in_whole(dataset_, row) + 1};
  }

  /// The window may run on into later rows.
  Json append(std::uint64_t row, std::uint64_t start, Buffer<TokenId>& ids) const override {
    Json place = Json::object({{"source", 0}, {"line", origin(row).line}});
    for (std::uint64_t left = window_; left != 0; ++row, start = 0) {
      const Cell cell = DatasetReader(dataset_).read_any_ids(row);
      const Cell part{cell.bytes().data() + start * size_of(cell.dtype), std::min(left, cell.size - start),
                      cell.dtype};
      if (!append_as_ids(part, id_limit_, ids)) {
        throw DatasetError(fmt::format("row {} of {} holds an id outside 0 to {}", row,
                                       printable(dataset_.path().string()), id_limit_ - 1),
                           "The data was made with another tokenizer, or it is damaged.");
      }
      left -= part.size;
    }
    return place;
  }

  std::uint64_t tokens_in(std::uint64_t row) const { return DatasetReader(dataset_).size(row); }

 private:
  const Dataset& dataset_;
  std::uint64_t id_limit_;
  std::uint64_t window_;
};

/// Finds the rows of all starts in one walk, which needs no table of offsets.
Json cut_windows(const StoredDocuments& documents, std::span<const std::uint64_t> starts,
                 Buffer<TokenId>& ids) {
  std::vector<std::size_t> order(starts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t window) { return starts[window]; });
  std::vector<std::pair<std::uint64_t, std::uint64_t>> places(starts.size());
  std::uint64_t row = 0;
  std::uint64_t row_start = 0;
  for (const std::size_t window : order) {
    while (row_start + documents.tokens_in(row) <= starts[window]) row_start += documents.tokens_in(row++);
    places[window] = {row, starts[window] - row_start};
  }
  Json::Array origins;
  for (const auto& [first_row, start] : places) {
    Json& origin = origins.emplace_back(documents.append(first_row, start, ids));
    origin.set("row", first_row);
    origin.set("start", start);
  }
  return origins;
}

}  // namespace

TokenSet select_from_dataset(const Input& input, const Dataset& dataset, std::uint64_t id_limit,
                             const Selection& selection, const Poll& poll) {
  if (dataset.size() == 0) throw DataError(input.name, 0, "there are no rows to take tokens from");
  StoredDocuments documents(dataset, id_limit, selection.length);
  TokenSet set{.ids = {}, .sources = {}, .description = selection.to_json()};
  set.description.erase("join");
  set.description.set("special_ids", "as stored");
  set.description.set("source_rows", dataset.size());
  set.description.set(
      "origins", selection.method == Method::documents
                     ? draw_from_documents(documents, selection, set.ids, poll)
                     : cut_windows(documents, draw_starts(dataset.tokens(), selection, input.name), set.ids));
  // A dataset's manifest holds its checksums. A pair has none, and may be far too large to read for one.
  const std::string digest =
      input.kind == Input::Kind::dataset ? hash_input(input, kWholeInput, poll).hex() : "";
  set.sources.push_back({input.name, input.bytes, digest, "", dataset.size()});
  return set;
}

}  // namespace tokenmill::calibration
