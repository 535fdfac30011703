#include "sampling/loader/noise.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "base/permutation.h"
#include "base/printable.h"
#include "base/require.h"
#include "tokenizer/engine.h"
#include "tokenizer/token_roles.h"

namespace tokenmill {
namespace {

/// Keeps these draws apart from the others of a seed.
constexpr std::uint64_t kNoiseDraws = ~std::uint64_t{0} - 3;

/// As torch draws a float32.
float uniform(MersenneTwister& random) { return static_cast<float>(random() & 0xFFFFFF) * 0x1p-24F; }

void check_options(const Sources& sources, const LoaderSettings& options) {
  require(options.labels == Labels::aligned, "noise makes aligned labels, so `labels` cannot be changed");
  require(!sources.has_labels(), "noise makes its own labels, but the data stores some");
  for (const ServedColumn& served : sources.columns()) {
    require(served.column.name != kLabels || served.follows_ids,
            "noise makes its own labels, but the data has a column of that name; leave it out of `columns`");
  }
  require(options.mlm_probability >= 0 && options.mlm_probability <= 1,
          "mlm_probability must be from 0 to 1");
  require(options.mask_replace_prob >= 0 && options.random_replace_prob >= 0 &&
              options.mask_replace_prob + options.random_replace_prob <= 1,
          "mask_replace_prob and random_replace_prob must be 0 or more, and at most 1 together");
  require(options.diffusion_steps != 0, "diffusion_steps must be 1 or more");
}

std::vector<TokenId> replacements_of(const TokenizerEngine& engine, std::span<const std::string> tokens) {
  std::vector<TokenId> ids(tokens.empty() ? engine.id_limit() : 0);
  std::iota(ids.begin(), ids.end(), 0);
  for (const std::string& token : tokens) {
    const std::optional<TokenId> id = engine.token_to_id(token);
    if (!id) throw std::invalid_argument("random_tokens: the tokenizer has no token " + quote(token));
    ids.push_back(*id);
  }
  return ids;
}

}  // namespace

Noiser::Noiser(const Sources& sources, const LoaderSettings& options) : sources_(sources), options_(options) {
  check_options(sources, options);
  const Tokenizer tokenizer = sources.mix().front().dataset.tokenizer();
  const TokenizerEngine& engine = tokenizer.engine();
  const std::optional<TokenId> mask = mask_id(engine);
  if (!mask) throw std::invalid_argument("noise needs a mask token, and the data's tokenizer has none");
  mask_id_ = *mask;
  replacements_ = replacements_of(engine, options.random_tokens);

  spared_.resize(engine.id_limit());
  for (const AddedTokens::Entry& added : engine.added_tokens().entries())
    spared_[added.id] = added.is_special ? 1 : 0;
  if (const auto unknown = unknown_id(engine)) spared_.at(*unknown) = options.noise == Noise::mlm ? 1 : 0;
}

void Noiser::mask(std::span<std::int64_t> ids, std::int64_t* labels, MersenneTwister& random) const {
  // Every pass draws for every position, as transformers' collator does.
  const auto selected = static_cast<float>(options_.mlm_probability);
  for (std::size_t i = 0; i < ids.size(); ++i)
    labels[i] = uniform(random) < selected && !is_spared(ids[i]) ? ids[i] : kIgnoreIndex;

  enum class Fate : std::uint8_t { settled, open, replaced };
  std::vector<Fate> fates(ids.size());
  const auto masked = static_cast<float>(options_.mask_replace_prob);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const bool hit = uniform(random) < masked;
    if (labels[i] == kIgnoreIndex) continue;
    ids[i] = hit ? mask_id_ : ids[i];
    fates[i] = hit ? Fate::settled : Fate::open;
  }
  if (options_.mask_replace_prob == 1 || options_.random_replace_prob == 0) return;

  const auto replaced = static_cast<float>(options_.random_replace_prob / (1 - options_.mask_replace_prob));
  for (Fate& fate : fates) {
    const float draw = uniform(random);
    if (fate == Fate::open && draw < replaced) fate = Fate::replaced;
  }
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const std::uint32_t draw = random();
    if (fates[i] == Fate::replaced) ids[i] = replacements_[draw % replacements_.size()];
  }
}

std::int64_t Noiser::diffuse(std::span<std::int64_t> ids, MersenneTwister& random) const {
  const std::uint32_t timestep = random() % options_.diffusion_steps + 1;
  const float share = static_cast<float>(timestep) / static_cast<float>(options_.diffusion_steps);
  for (std::int64_t& id : ids) id = uniform(random) < share && !is_spared(id) ? mask_id_ : id;
  return timestep;
}

void Noiser::apply(const Samples& sequences, std::uint64_t epoch, std::span<const std::uint64_t> samples,
                   Batch& batch, const BatchMemory& memory) const {
  const std::size_t width = batch.arrays.front().shape[1];
  auto* ids = static_cast<std::int64_t*>(batch.arrays.front().data.get());
  auto* labels = static_cast<std::int64_t*>(batch[kLabels].data.get());
  const bool diffuses = options_.noise == Noise::diffusion;
  auto* timesteps = diffuses ? memory.add<std::int64_t>(batch, "timesteps", {sequences.size()}) : nullptr;
  auto* weights = diffuses ? memory.add<float>(batch, "loss_weight", {sequences.size()}) : nullptr;

  for (std::size_t i = 0; i < sequences.size(); ++i, ids += width, labels += width) {
    const std::size_t filled = ids_in(sequences[i]);
    // Under a token budget, all the sequences are one sample.
    const std::uint64_t place = options_.max_tokens ? 0 : i;
    MersenneTwister random(
        static_cast<std::uint32_t>(key_of({options_.seed, kNoiseDraws, epoch, samples[place], i - place})));
    if (!diffuses) {
      mask({ids, filled}, labels, random);
      continue;
    }
    std::copy_n(ids, filled, labels);
    timesteps[i] = diffuse({ids, filled}, random);
    const std::int64_t steps = options_.diffusion_steps;
    const float linear = static_cast<float>(steps - timesteps[i] + 1) / static_cast<float>(steps);
    weights[i] = options_.diffusion_weight == DiffusionWeight::linear ? linear : 1;
  }
  if (!diffuses && *options_.training && options_.mlm_probability > 0)
    mask_one_if_none(sequences, key_of({options_.seed, kNoiseDraws, epoch, samples[0]}), batch);
}

void Noiser::mask_one_if_none(const Samples& sequences, std::uint64_t key, Batch& batch) const {
  const std::size_t width = batch.arrays.front().shape[1];
  auto* ids = static_cast<std::int64_t*>(batch.arrays.front().data.get());
  auto* labels = static_cast<std::int64_t*>(batch[kLabels].data.get());
  if (std::any_of(labels, labels + sequences.size() * width,
                  [](auto label) { return label != kIgnoreIndex; }))
    return;
  std::vector<std::size_t> candidates;
  for (std::size_t sequence = 0; sequence < sequences.size(); ++sequence) {
    for (std::size_t i = sequence * width, end = i + ids_in(sequences[sequence]); i < end; ++i) {
      if (!is_spared(ids[i])) candidates.push_back(i);
    }
  }
  if (candidates.empty()) return;
  const std::size_t chosen = candidates[key % candidates.size()];
  labels[chosen] = std::exchange(ids[chosen], mask_id_);
}

std::size_t Noiser::ids_in(std::span<const RowSpan> sequence) const {
  std::size_t count = 0;
  for (const RowSpan& row_span : sequence) count += sources_.size_in(row_span, sources_.columns().front());
  return count;
}

}  // namespace tokenmill
