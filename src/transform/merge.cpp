#include "transform/merge.h"

#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "store/merge/provenance_merger.h"
#include "transform/publish_operation.h"

namespace tokenmill {
namespace {

class Merging final : public Operation {
 public:
  explicit Merging(std::vector<Member> inputs)
      : plan_{.name = "merge", .inputs = std::move(inputs), .order = RowOrder::concatenated} {}

  const OperationPlan& plan() const override { return plan_; }

  void choose(std::uint64_t first, std::uint64_t end, RowSink& sink) const override {
    for (std::uint64_t row = first; row < end; ++row) sink.keep(row);
  }

  void describe(std::span<const Source> sources, Manifest& manifest) const override {
    describe_merge(plan_.inputs, sources, manifest);
  }

  /// Shards leave their build's validation split to the merge.
  std::optional<ValidationShare> validation() const {
    const Json asked = plan_.inputs[0].pending_validation();
    if (asked.is_null()) return std::nullopt;
    return ValidationShare::from_json(asked);
  }

 private:
  OperationPlan plan_;
};

}  // namespace

Published publish_merge(std::span<const DatasetName> inputs, const std::string& output,
                        const RewriteOptions& options) {
  // Before the inputs' manifests are read, which may take minutes.
  check_output(output);
  std::deque<Merging> merges;
  std::vector<Rewrite> rewrites;
  std::vector<std::string> splits;
  for (auto& [split, members] : read_splits(inputs, true)) {
    splits.push_back(split);
    rewrites.emplace_back(merges.emplace_back(std::move(members)), options);
  }
  return publish_splits(splits, rewrites, output, merges[0].validation());
}

}  // namespace tokenmill
