#include "pipeline/pairing.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/hash.h"
#include "base/printable.h"
#include "base/text.h"
#include "pipeline/cache.h"
#include "store/account.h"
#include "store/one_vocabulary.h"
#include "store/paired_rows.h"
#include "store/staging.h"
#include "store/stored_dataset.h"
#include "store/verify.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

/// Raised whenever the same sides come to give other files.
constexpr int kPairRevision = 1;

const RowSource& counterpart(const NamedRows& clean, std::span<const NamedRows> others) {
  const auto other = std::ranges::find(others, clean.split, &NamedRows::split);
  if (other != others.end()) return *other->rows;
  std::vector<std::string> names;
  for (const NamedRows& split : others) names.push_back(split.split);
  if (clean.split.empty() || names == std::vector<std::string>{""})
    throw DatasetError("one side has splits, but the other is a single dataset", "Name one of the splits.");
  throw DatasetError("the other side has no split " + quote(clean.split) + "; it has " +
                     (names.empty() ? "none" : quote_list(names)));
}

/// One split's work. Making it checks all that can be checked without reading rows.
class Pairing {
 public:
  Pairing(const NamedRows& clean, const RowSource& other, const PairOptions& options)
      : split_(clean.split), clean_(*clean.rows), other_(other), poll_(options.poll) {
    if (!split_.empty() && (split_.starts_with('.') || split_.find_first_of("/\0", 0, 2) != split_.npos))
      throw std::invalid_argument(quote(split_) + " cannot be a split's name");
    if (other.size() < clean_.size()) {
      throw DatasetError(
          fmt::format("{} has {}, too few for the {} of {}", printable(other.name()),
                      count_of(other.size(), "row"), with_commas(clean_.size()), printable(clean_.name())),
          "Rows are paired by position. Build both sides from the same records.");
    }
    if (clean_.dataset() != nullptr && other.dataset() != nullptr)
      check_one_vocabulary({*clean_.dataset(), *other.dataset()});
    describe(options.prefix);
    output_ = options.output.empty() ? cache_folder() / ("pair-" + manifest_.build["key"].as_string())
              : split_.empty()       ? options.output
                                     : options.output / split_;
    place_ = resolve_output(output_);
    check_output_folder(place_);
    for (const RowSource* side : {&clean_, &other_}) {
      if (side->stored() == nullptr) continue;
      if (!(resolve_output(side->stored()->path) / "").string().starts_with((place_ / "").string())) continue;
      throw DatasetError("the output would replace the input " + printable(side->name()),
                         "Choose another output.");
    }
  }

  PairResult run() const {
    // Without the lock, so that a finished dataset can be reused on a read-only disk.
    if (auto found = finished()) return {split_, *found, surplus(), true};
    Staging staging(place_, poll_);
    if (auto found = finished()) return {split_, *found, surplus(), true};
    for (const RowSource* side : {&clean_, &other_}) {
      if (side->stored() != nullptr) check_checksums(*side->stored(), poll_);
    }
    staging.clear();
    write_paired_rows(clean_, other_, manifest_, staging, poll_);
    staging.publish_as(place_);
    return {split_, Dataset::open(output_), surplus(), false};
  }

 private:
  std::uint64_t surplus() const { return other_.size() - clean_.size(); }

  void describe(const std::string& prefix) {
    if (clean_.stored() != nullptr) manifest_ = clean_.stored()->manifest;
    manifest_.parts.clear();
    manifest_.columns = paired_columns(clean_, other_, prefix);
    Account account = Account::from_json(manifest_.records);
    if (manifest_.records.is_null()) account.kept = clean_.size();
    account.count("surplus_rows", surplus());
    manifest_.records = account.to_json();
    Json build = Json::object({{"revision", kPairRevision},
                               {"paired", Json::object({{"prefix", prefix},
                                                        {"clean", clean_.fingerprint()},
                                                        {"other", other_.fingerprint()},
                                                        {"other_rows", other_.size()}})}});
    build.set("key", hash128(build.dump()));
    build.set("options", manifest_.build["options"]);
    manifest_.build = std::move(build);
  }

  std::optional<Dataset> finished() const try {
    if (!is_dataset_folder(place_)) return std::nullopt;
    Dataset dataset = Dataset::open(output_);
    const bool is_same = dataset.stored().manifest.build["key"] == manifest_.build["key"];
    return is_same && is_fit_for_reuse(dataset.stored(), poll_) ? std::optional(std::move(dataset))
                                                                : std::nullopt;
  } catch (const DatasetError&) {
    return std::nullopt;
  }

  const std::string& split_;
  const RowSource& clean_;
  const RowSource& other_;
  const std::function<void()>& poll_;
  Manifest manifest_;
  fs::path output_;
  fs::path place_;
};

}  // namespace

std::vector<PairResult> pair_splits(std::span<const NamedRows> clean, std::span<const NamedRows> other,
                                    const PairOptions& options) {
  std::vector<Pairing> pairings;
  for (const NamedRows& split : clean) pairings.emplace_back(split, counterpart(split, other), options);
  if (!clean.empty() && !clean[0].split.empty() && fs::exists(options.output / "input_ids.bin") &&
      !options.output.empty()) {
    throw DatasetError(printable(options.output.string()) + " is a single dataset, and cannot hold splits",
                       "Choose another output.");
  }
  std::vector<PairResult> results;
  results.reserve(pairings.size());
  for (const Pairing& pairing : pairings) results.push_back(pairing.run());
  return results;
}

}  // namespace tokenmill
