#include "pipeline/validation_split.h"

#include <array>
#include <vector>

#include "store/label_column.h"
#include "store/metadata.h"
#include "store/upload/sent_files.h"
#include "store/upload/upload.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

class TakeSplit final : public Operation {
 public:
  TakeSplit(const Dataset& whole, std::string_view split, ValidationShare share,
            const std::vector<bool>& is_validation)
      : plan_{"split",
              Json::object({{"split", split}, {"validation", share.to_json()}}),
              {Member::of(rows_of(whole))}},
        is_validation_(is_validation),
        takes_validation_(split == kValidationSplit) {
    // Only the train split keeps the build's dropped records and counters.
    plan_.inherits_record_counts = !takes_validation_;
  }

  const OperationPlan& plan() const override { return plan_; }

  void choose(std::uint64_t first, std::uint64_t end, RowSink& sink) const override {
    for (std::uint64_t row = first; row < end; ++row)
      is_validation_[row] == takes_validation_ ? sink.keep(row) : sink.pass(row);
  }

  /// The split is part of the build, which finds its output again by this.
  void describe(std::span<const Source> /*sources*/, Manifest& manifest) const override {
    manifest.build = plan_.inputs[0].manifest.build;
  }

  /// The Loader must know of these in both splits.
  void complete(Json& step) const override {
    const Json& count = plan_.inputs[0].manifest.records["counts"][kMinusOneLabels];
    if (takes_validation_ && count.is_integer()) step.set(kMinusOneLabels, count);
  }

 private:
  OperationPlan plan_;
  const std::vector<bool>& is_validation_;
  bool takes_validation_;
};

}  // namespace

void split_off_validation(Staging& staging, ValidationShare share, const RewriteOptions& options,
                          bool may_be_one_sided) {
  if (!fs::exists(unsplit_folder(staging))) {
    rename_path(staging.folder(), unsplit_folder(staging));
    File::open(staging.scratch()).sync();
  }
  const std::optional<Destination>& destination = staging.destination();
  const fs::path unsplit = unsplit_folder(staging);
  const Dataset whole = Dataset::open(destination && is_partly_sent(unsplit)
                                          ? upload_interim(unsplit, *destination, [&] { options.poll(); })
                                          : unsplit.native());
  const std::array splits{std::string(kTrainSplit), std::string(kValidationSplit)};
  try {
    const std::vector<bool> is_validation =
        validation_rows(whole, share, options.threads, [&] { options.poll(); }, may_be_one_sided);
    for (const std::string& split : splits) {
      TakeSplit operation(whole, split, share, is_validation);
      const Rewrite rewrite(operation, options);
      const fs::path output = staging.scratch() / split;
      if (rewrite.has_made(output)) continue;
      Staging own(output, [&] { options.poll(); });
      if (destination) own.send_to(Destination{destination->output, split});
      rewrite.fill(own);
      own.publish_as(output);
    }
  } catch (const DatasetError&) {
    // A later run would fail in the same way.
    staging.keep(false);
    throw;
  }
  // A killed run may have left some of the splits here, or of the dataset that they replaced.
  fs::remove_all(staging.folder());
  fs::create_directory(staging.folder());
  for (const std::string& split : splits) rename_path(staging.scratch() / split, staging.folder() / split);
  write_manifest_of_splits(staging.folder(), manifest_of(whole).kind, splits);
}

}  // namespace tokenmill
