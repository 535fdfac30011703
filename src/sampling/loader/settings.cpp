#include "sampling/loader/settings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>

#include "base/require.h"
#include "sampling/loader/label_sources.h"
#include "sampling/loader/sources.h"
#include "store/metadata.h"
#include "store/one_vocabulary.h"
#include "tokenizer/engine.h"
#include "tokenizer/token_roles.h"

namespace tokenmill {
namespace {

/// `cu_seqlens` counts a batch's tokens in 32 bits.
constexpr std::uint64_t kMaxTokens = std::numeric_limits<std::int32_t>::max();
constexpr std::uint64_t kMaxRanks = std::uint64_t{1} << 24;
constexpr unsigned kMaxThreads = 256;

void check_sizes(const LoaderOptions& options) {
  const auto check_range = [](const char* name, std::uint64_t value, std::uint64_t least,
                              std::uint64_t most) {
    require(value >= least && value <= most, std::string(name) + " must be from " + std::to_string(least) +
                                                 " to " + std::to_string(most) + ", not " +
                                                 std::to_string(value));
  };
  check_range("batch_size", options.batch_size.value_or(1), 1, kMaxTokens);
  check_range("length", options.length.value_or(1), 1, kMaxTokens);
  check_range("max_tokens", options.max_tokens.value_or(1), 1, kMaxTokens);
  check_range("world_size", options.world_size, 1, kMaxRanks);
  check_range("rank", options.rank, 0, options.world_size - 1);
  check_range("threads", options.threads.value_or(0), 0, kMaxThreads);
  if (!options.max_tokens) {
    check_range("batch_size times length", options.batch_size.value_or(1) * options.length.value_or(1), 1,
                kMaxTokens);
  }
}

void check_layout(const LoaderOptions& options) {
  const bool windows = options.layout == BatchLayout::windows;
  const bool padded = options.layout == BatchLayout::padded;
  require(padded || options.length, "only the padded layout can do without a length");
  require(padded || !options.max_tokens, "max_tokens needs the padded layout");
  require(padded || !options.padding, "padding needs the padded layout");
  require(!windows || (!options.overflow && options.overflow_by_dataset.empty()),
          "overflow does not apply to windows, which cut across rows");
  require(windows || !options.isolate_rows, "isolate_rows applies to windows; other layouts always do it");
  require(!options.group_by_length || (padded && options.shuffle && !options.max_tokens),
          "group_by_length needs the padded layout, shuffling and no max_tokens");
  require(!options.shuffle_blocks || options.shuffle, "shuffle_blocks needs shuffle");
  require(!options.shuffle_blocks || !options.group_by_length,
          "group_by_length draws rows from anywhere, so it cannot shuffle by blocks\n"
          "  Pass max_tokens to batch rows of like length in block order, or shuffle=True.");
  require(!options.group_by_length || options.weight_by != WeightBy::tokens,
          "with group_by_length, weights are shares of rows");
  require(options.padding != Padding::max_length || (options.length && !options.max_tokens),
          "padding to max_length needs a length, and no max_tokens");
}

std::int64_t pad_id_of(std::span<const WeightedDataset> mix) {
  for (const auto& [dataset, weight] : mix) {
    if (!manifest_of(dataset).tokenizer) continue;
    const Tokenizer tokenizer = dataset.tokenizer();
    return role_id(tokenizer.engine(), "pad_token").value_or(tokenizer.engine().eos_id().value_or(0));
  }
  return 0;
}

void choose_layout(LoaderSettings& settings, std::span<const WeightedDataset> mix) {
  if (settings.layout != BatchLayout::automatic) return;
  if (std::ranges::all_of(mix, is_plain_text, &WeightedDataset::dataset)) {
    settings.layout = BatchLayout::windows;
    return;
  }
  // Every model can take padded rows, and not every one keeps packed rows apart.
  settings.layout = std::exchange(settings.isolate_rows, false) ? BatchLayout::packed : BatchLayout::padded;
  if (!settings.columns) settings.columns = shared_columns(mix, settings);
}

std::optional<Overflow> default_overflow(const LoaderSettings& settings, std::span<const WeightedDataset> mix,
                                         const Dataset& dataset) {
  if (settings.layout == BatchLayout::windows) return Overflow::split;
  if (settings.version == 1) {
    if (std::ranges::any_of(mix, has_targets, &WeightedDataset::dataset)) return Overflow::drop;
    return settings.layout == BatchLayout::packed ? Overflow::split : Overflow::cut;
  }
  // Part of a conversation or of a prompt teaches the wrong thing; part of a document does not.
  return is_plain_text(dataset) ? std::optional(Overflow::split) : std::nullopt;
}

/// Tells whether a dataset's model expects an end token such as [SEP], which its tokenizer's own truncation
/// keeps. The EOS that a build appends is none: after a cut, it would teach a false end.
class EndTokens {
 public:
  bool are_expected_by(const Dataset& dataset) {
    const Manifest& manifest = manifest_of(dataset);
    if (manifest.traits.keeps_end_tokens) return true;
    if (!manifest.tokenizer || manifest.added.suffix.empty() || has_targets(dataset)) return false;
    const auto [known, is_new] = by_tokenizer_.try_emplace(manifest.tokenizer->fingerprint);
    if (is_new) known->second = !dataset.tokenizer().engine().suffix_ids().empty();
    return known->second;
  }

 private:
  std::map<std::string, bool> by_tokenizer_;
};

void check_overflow(const LoaderSettings& settings, const Dataset& dataset, const DatasetSettings& own) {
  const Manifest& manifest = manifest_of(dataset);
  const auto& [prefix, suffix] = manifest.added;
  require(!own.keep_ends || settings.length.value_or(kMaxTokens) > prefix.size() + suffix.size(),
          "length leaves no room beside the ids that keep_ends keeps");
  require(own.overflow != Overflow::crop || !has_targets(dataset),
          "rows with stored labels or a [P] cannot be cropped, which could lose those");
  require(
      !has_media(manifest) || own.overflow.value_or(Overflow::drop) == Overflow::drop,
      "rows with media must stay whole: use the padded or the packed layout, and no overflow but \"drop\"");
}

void settle_datasets(LoaderSettings& settings, std::span<const WeightedDataset> mix) {
  require(settings.overflow_by_dataset.empty() || settings.overflow_by_dataset.size() == mix.size(),
          "overflow_by_dataset needs one entry for each dataset of the mix");
  require(!settings.keep_ends.value_or(false) ||
              (settings.layout != BatchLayout::windows && settings.overflow != Overflow::split &&
               settings.overflow != Overflow::drop),
          "keep_ends applies to rows that are cut or cropped");
  EndTokens end_tokens;
  for (std::size_t source = 0; source < mix.size(); ++source) {
    const Dataset& dataset = mix[source].dataset;
    DatasetSettings& own = settings.datasets.emplace_back();
    own.shuffle_key = source;
    own.avoids_lone_token = *settings.training;
    own.overflow = given_overflow(settings, source);
    if (!own.overflow) own.overflow = default_overflow(settings, mix, dataset);
    if (own.overflow == Overflow::crop) own.keep_ends = settings.keep_ends.value_or(true);
    if (own.overflow == Overflow::cut) {
      own.keep_ends = settings.keep_ends      ? *settings.keep_ends
                      : settings.version == 1 ? manifest_of(mix.front().dataset).traits.keeps_end_tokens
                                              : end_tokens.are_expected_by(dataset);
    }
    check_overflow(settings, dataset, own);
  }
}

}  // namespace

std::optional<Overflow> given_overflow(const LoaderOptions& options, std::size_t source) {
  const auto& each = options.overflow_by_dataset;
  return source < each.size() && each[source] ? each[source] : options.overflow;
}

LoaderSettings resolve_settings(const LoaderOptions& options, std::span<const WeightedDataset> mix,
                                int version) {
  require(!mix.empty(), "a mix needs at least one dataset");
  std::vector<Dataset> datasets;
  for (const WeightedDataset& source : mix) {
    require(std::isfinite(source.weight) && source.weight > 0, "each weight of a mix must be above 0");
    datasets.push_back(source.dataset);
  }
  check_one_vocabulary(datasets);
  LoaderSettings settings;
  static_cast<LoaderOptions&>(settings) = options;
  settings.version = version;
  choose_layout(settings, mix);
  if (!settings.batch_size) settings.batch_size = settings.max_tokens ? kMaxTokens : 8;
  check_sizes(settings);
  check_layout(settings);

  const bool windows = settings.layout == BatchLayout::windows;
  if (settings.max_tokens)
    settings.length = std::min(settings.length.value_or(kMaxTokens), *settings.max_tokens);
  if (!settings.padding) {
    const bool groups = settings.max_tokens || settings.group_by_length;
    const bool is_too_wide = version != 1 && settings.layout == BatchLayout::padded &&
                             settings.length == LoaderOptions().length &&
                             exceeds_classifier(mix, *settings.length);
    settings.padding = settings.length && !groups && !is_too_wide ? Padding::max_length : Padding::longest;
  }
  if (!settings.weight_by) {
    const bool by_rows = version == 1 ? !windows : settings.layout == BatchLayout::padded;
    settings.weight_by = by_rows ? WeightBy::rows : WeightBy::tokens;
  }
  settings.training = version != 1 && settings.training.value_or(settings.shuffle);
  settle_datasets(settings, mix);
  if (!settings.drop_last) settings.drop_last = windows && settings.shuffle;
  // Whole windows have no pads, so they need not wait for the tokenizer.
  if (!settings.pad_id) settings.pad_id = windows && *settings.drop_last ? 0 : pad_id_of(mix);
  return settings;
}

Json order_options(const LoaderSettings& settings) {
  constexpr std::array kLayouts{"windows", "padded", "packed"};
  Json json = Json::object({
      {"layout", kLayouts.at(static_cast<std::size_t>(settings.layout))},
      {"length", settings.length ? Json(*settings.length) : Json()},
      {"max_tokens", settings.max_tokens ? Json(*settings.max_tokens) : Json()},
      {"shuffle", settings.shuffle_blocks ? Json("blocks") : Json(settings.shuffle)},
      {"seed", settings.seed},
  });
  if (settings.group_by_length) json.set("grouped_global_batch", *settings.batch_size * settings.world_size);
  if (settings.max_tokens) json.set("batch_size", *settings.batch_size);
  if (settings.layout == BatchLayout::windows) json.set("drop_last", *settings.drop_last);
  return json;
}

std::string_view name_of(Overflow overflow) {
  constexpr std::array kNames{"split", "cut", "drop", "crop"};
  return kNames.at(static_cast<std::size_t>(overflow));
}

}  // namespace tokenmill
