#include "sampling/loader/label_sources.h"

#include <algorithm>
#include <utility>

#include "base/require.h"
#include "io/read_scope.h"
#include "sampling/loader/sources.h"
#include "sampling/numbers.h"
#include "store/label_column.h"
#include "store/metadata.h"
#include "tokenizer/engine.h"
#include "tokenizer/token_roles.h"

namespace tokenmill {
namespace {

bool is_for_classifier(const Dataset& dataset) {
  const Manifest& manifest = manifest_of(dataset);
  const auto label = std::ranges::find(manifest.columns, kClassColumn, &Column::name);
  if (label == manifest.columns.end() || label->layout != ColumnLayout::fixed || !manifest.tokenizer ||
      manifest.traits.row_type != RowType::example || manifest.traits.decoding != Decoding::text ||
      has_targets(dataset))
    return false;
  const Tokenizer tokenizer = dataset.tokenizer();
  const TokenizerEngine& engine = tokenizer.engine();
  return !engine.prefix_ids().empty() &&
         (role_id(engine, "cls_token") || engine.prefix_ids()[0] == engine.token_to_id("[CLS]"));
}

/// A prompt build gives -1 to a row without a label.
bool has_row_that(const Dataset& dataset, bool has_class) {
  const auto column = static_cast<std::size_t>(
      std::ranges::find(dataset.columns(), kClassColumn, &Column::name) - dataset.columns().begin());
  for (std::uint64_t row = 0; row < dataset.size(); ++row) {
    const ReadScope scope;
    double label = 0;
    copy_numbers(dataset.cell(row, column), 0, 1, &label);
    if ((label != -1) == has_class) return true;
  }
  return false;
}

bool has_any_class(const Dataset& dataset) { return has_row_that(dataset, true); }

/// A validation split has none of its build's counts, but the step that made it has this one.
bool was_built_with_minus_one(const Manifest& manifest) {
  return manifest.records["counts"].contains(kMinusOneLabels) ||
         std::ranges::any_of(manifest.history,
                             [](const Json& step) { return step.contains(kMinusOneLabels); });
}

/// Among labels of -1 and 1, it is a class, which would never be trained. In SNLI it means none.
void refuse_ambiguous_labels(const Dataset& dataset) {
  require(!was_built_with_minus_one(manifest_of(dataset)) || !has_any_class(dataset) ||
              !has_row_that(dataset, false),
          "some rows have the label -1, which may be a class or mean none\n"
          "  Build with ‹--label-names›, and list -1 there only if it is a class.");
}

}  // namespace

bool has_decoder_labels(std::span<const WeightedDataset> mix, const LoaderSettings& settings) {
  const auto count = std::ranges::count_if(mix, [](const WeightedDataset& source) {
    return std::ranges::count(manifest_of(source.dataset).roles, ColumnRole::decoder_labels) != 0;
  });
  if (count == 0) return false;
  require(count == std::ssize(mix), "an encoder-decoder's rows can be mixed only with others of their kind");
  if (settings.labels == Labels::none) return true;
  require(settings.layout == BatchLayout::padded &&
              std::ranges::none_of(settings.datasets,
                                   [](const DatasetSettings& own) {
                                     return own.overflow == Overflow::split || own.overflow == Overflow::crop;
                                   }),
          "an encoder-decoder's rows cannot be packed, split or cropped\n"
          "  Serve them padded; or pass labels=\"none\" for the prompts alone.");
  require(settings.labels == Labels::aligned && !settings.noise,
          "an encoder-decoder's labels are served as they are, so labels=\"next\" and noise do not apply");
  return true;
}

bool takes_classes(std::span<const WeightedDataset> mix, const LoaderSettings& settings) {
  if (settings.version == 1 || settings.layout != BatchLayout::padded || settings.labels != Labels::aligned ||
      settings.noise || !std::ranges::all_of(mix, is_for_classifier, &WeightedDataset::dataset))
    return false;
  for (const WeightedDataset& source : mix) refuse_ambiguous_labels(source.dataset);
  return true;
}

bool has_classes(std::span<const WeightedDataset> mix) {
  return std::ranges::any_of(mix, has_any_class, &WeightedDataset::dataset);
}

bool exceeds_classifier(std::span<const WeightedDataset> mix, std::uint64_t length) {
  return std::ranges::all_of(mix, [&](const WeightedDataset& source) {
    if (!is_for_classifier(source.dataset)) return false;
    const Json limit = source.dataset.tokenizer().engine().source().config["model_max_length"];
    return limit.is_integer() && std::cmp_less(limit.as_integer(), length);
  });
}

}  // namespace tokenmill
