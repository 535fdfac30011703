#include "sampling/loader/settings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>

#include "base/require.h"
#include "sampling/loader/sources.h"
#include "store/media_column.h"
#include "store/one_vocabulary.h"
#include "store/residue_text.h"
#include "store/stored_dataset.h"
#include "tokenizer/engine.h"
#include "tokenizer/token_roles.h"

namespace tokenmill {
namespace {

/// `cu_seqlens` counts a batch's tokens in 32 bits.
constexpr std::uint64_t kMostTokens = std::numeric_limits<std::int32_t>::max();
constexpr std::uint64_t kMostRanks = std::uint64_t{1} << 24;
constexpr unsigned kMostThreads = 256;

void check_sizes(const LoaderOptions& options) {
  const auto check_range = [](const char* name, std::uint64_t value, std::uint64_t least,
                              std::uint64_t most) {
    require(value >= least && value <= most, std::string(name) + " must be from " + std::to_string(least) +
                                                 " to " + std::to_string(most) + ", not " +
                                                 std::to_string(value));
  };
  check_range("batch_size", options.batch_size.value_or(1), 1, kMostTokens);
  check_range("length", options.length.value_or(1), 1, kMostTokens);
  check_range("max_tokens", options.max_tokens.value_or(1), 1, kMostTokens);
  check_range("world_size", options.world_size, 1, kMostRanks);
  check_range("rank", options.rank, 0, options.world_size - 1);
  check_range("threads", options.threads.value_or(0), 0, kMostThreads);
  if (!options.max_tokens) {
    check_range("batch_size times length", options.batch_size.value_or(1) * options.length.value_or(1), 1,
                kMostTokens);
  }
}

void check_layout(const LoaderOptions& options) {
  const bool windows = options.layout == BatchLayout::windows;
  const bool padded = options.layout == BatchLayout::padded;
  require(padded || options.length, "only the padded layout can do without a length");
  require(padded || !options.max_tokens, "max_tokens needs the padded layout");
  require(padded || !options.padding, "padding needs the padded layout");
  require(!windows || !options.overflow, "overflow does not apply to windows, which cut across rows");
  require(windows || !options.isolate_rows, "isolate_rows applies to windows; other layouts always do it");
  require(!options.group_by_length || (padded && options.shuffle && !options.max_tokens),
          "group_by_length needs the padded layout, shuffling and no max_tokens");
  require(options.padding != Padding::max_length || (options.length && !options.max_tokens),
          "padding to max_length needs a length, and no max_tokens");
}

std::int64_t pad_id_of(std::span<const WeightedDataset> mix) {
  for (const auto& [dataset, weight] : mix) {
    if (!dataset.stored().manifest.tokenizer) continue;
    const Tokenizer tokenizer = dataset.tokenizer();
    return role_id(tokenizer.engine(), "pad_token").value_or(tokenizer.engine().eos_id().value_or(0));
  }
  return 0;
}

Overflow default_overflow(BatchLayout layout, std::span<const WeightedDataset> mix) {
  // Part of a conversation or of a prompt teaches the wrong thing; part of a document does not.
  if (std::ranges::any_of(mix, has_targets, &WeightedDataset::dataset)) return Overflow::drop;
  return layout == BatchLayout::packed ? Overflow::split : Overflow::cut;
}

void settle_ends(LoaderOptions& options, std::span<const WeightedDataset> mix) {
  const bool crops = options.overflow == Overflow::crop;
  const bool cuts = options.overflow == Overflow::cut;
  if (!options.keep_ends)
    options.keep_ends = crops || (cuts && mix.front().dataset.stored().manifest.kind == kProteinKind);
  require(crops || cuts || !*options.keep_ends, "keep_ends applies to rows that are cut or cropped");
  for (const auto& [dataset, weight] : mix) {
    const auto& [prefix, suffix] = dataset.stored().manifest.added;
    require(!*options.keep_ends || options.length.value_or(kMostTokens) > prefix.size() + suffix.size(),
            "length leaves no room beside the ids that keep_ends keeps");
    require(!crops || !has_targets(dataset),
            "rows with stored labels or a [P] cannot be cropped, which could lose those");
  }
}

}  // namespace

LoaderOptions with_defaults(LoaderOptions options, std::span<const WeightedDataset> mix) {
  require(!mix.empty(), "a mix needs at least one dataset");
  std::vector<Dataset> datasets;
  for (const WeightedDataset& source : mix) {
    require(std::isfinite(source.weight) && source.weight > 0, "each weight of a mix must be above 0");
    datasets.push_back(source.dataset);
  }
  check_one_vocabulary(datasets);
  if (!options.batch_size) options.batch_size = options.max_tokens ? kMostTokens : 8;
  check_sizes(options);
  check_layout(options);

  const bool windows = options.layout == BatchLayout::windows;
  if (options.max_tokens) {
    options.length = std::min(options.length.value_or(kMostTokens), *options.max_tokens);
  }
  if (!options.padding) {
    const bool groups = options.max_tokens || options.group_by_length;
    options.padding = options.length && !groups ? Padding::max_length : Padding::longest;
  }
  if (!options.overflow) options.overflow = windows ? Overflow::split : default_overflow(options.layout, mix);
  settle_ends(options, mix);
  for (const auto& [dataset, weight] : mix) {
    require(!has_media(dataset.stored().manifest) || options.overflow == Overflow::drop,
            "rows with media must stay whole: use the padded or the packed layout, with overflow=\"drop\"");
  }
  if (!options.drop_last) options.drop_last = windows && options.shuffle;
  // Whole windows have no pads, so they need not wait for the tokenizer.
  if (!options.pad_id) options.pad_id = windows && *options.drop_last ? 0 : pad_id_of(mix);
  return options;
}

Json order_options(const LoaderOptions& options) {
  constexpr std::array kLayouts{"windows", "padded", "packed"};
  constexpr std::array kOverflows{"split", "cut", "drop", "crop"};
  Json json = Json::object({
      {"layout", kLayouts.at(static_cast<std::size_t>(options.layout))},
      {"length", options.length ? Json(*options.length) : Json()},
      {"max_tokens", options.max_tokens ? Json(*options.max_tokens) : Json()},
      {"overflow", kOverflows.at(static_cast<std::size_t>(*options.overflow))},
      {"shuffle", options.shuffle},
      {"seed", options.seed},
  });
  if (options.group_by_length) json.set("grouped_global_batch", *options.batch_size * options.world_size);
  if (options.max_tokens) json.set("batch_size", *options.batch_size);
  if (options.layout == BatchLayout::windows) json.set("drop_last", *options.drop_last);
  return json;
}

}  // namespace tokenmill
