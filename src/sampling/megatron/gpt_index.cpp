#include "sampling/megatron/gpt_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "base/hash.h"
#include "base/printable.h"
#include "base/shuffles.h"
#include "base/text.h"
#include "io/read_scope.h"
#include "sampling/numbers.h"
#include "store/dataset_reader.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

using Lengths = std::span<const std::uint32_t>;

void check_size(std::uint64_t count, std::string_view what) {
  if (count <= kMaxIndexEntries) return;
  throw std::invalid_argument(fmt::format("a GPTDataset holds at most {} {}\n  Blend several smaller ones.",
                                          with_commas(kMaxIndexEntries), what));
}

Buffer<std::uint32_t> read_lengths(const Dataset& dataset, RowRange rows) {
  check_holds_ids(dataset);
  if (rows.first > rows.end || rows.end > dataset.size()) {
    throw std::invalid_argument(
        fmt::format("rows {} to {} are not among {}", rows.first, rows.end, count_of(dataset.size(), "row")));
  }
  check_size(rows.end, "rows");
  Buffer<std::uint32_t> lengths;
  std::uint32_t* out = lengths.prepare(rows.size());
  const DatasetReader reader(dataset);
  for (std::uint64_t row = rows.first; row < rows.end; ++row)
    *out++ = static_cast<std::uint32_t>(reader.size(row));
  lengths.commit(out);
  return lengths;
}

GptIndex::Plan make_plan(Lengths lengths, const Dataset& dataset, const GptIndexOptions& options) {
  const std::uint64_t length = options.length;
  if (length == 0 || length > INT32_MAX) {
    throw std::invalid_argument(
        fmt::format("the sequence length must be from 1 to 2^31 - 1, not {}", length));
  }
  check_size(options.samples.value_or(0), "samples");
  const std::uint64_t extra = options.extra_token ? 1 : 0;
  const std::uint64_t tokens = std::accumulate(lengths.begin(), lengths.end(), std::uint64_t{0});
  const std::uint64_t wanted = options.samples ? *options.samples * length + extra : 0;
  if (tokens == 0 && wanted != 0) {
    throw DatasetError(fmt::format("the split of {} from row {} to {} has no tokens",
                                   printable(dataset.path().string()), options.rows.first, options.rows.end),
                       "Give the split a larger share, or a share of 0.");
  }
  const std::uint64_t epochs = wanted > tokens ? divide_up(wanted, tokens) : 1;
  check_size(epochs, "epochs");
  check_size(epochs * lengths.size(), "rows in all its epochs");
  const auto usable = [&](std::uint64_t count) { return count * tokens - std::min(extra, count * tokens); };

  GptIndex::Plan plan{tokens, epochs * lengths.size(), usable(epochs) / length};
  if (options.keep_partial) {
    // Megatron divides in single precision, and the count decides the shuffle.
    plan.samples = static_cast<std::uint64_t>(
        std::ceil(static_cast<float>(usable(epochs)) / static_cast<float>(length)));
  }
  check_size(plan.samples, "samples");
  plan.early_documents = plan.documents;
  plan.early_samples = plan.samples;
  if (epochs > 1) {
    const std::uint64_t early = usable(epochs - 1) / length;
    const std::uint64_t per_epoch = usable(1) / length;
    if (*options.samples - early < static_cast<std::uint64_t>(0.8 * static_cast<double>(per_epoch))) {
      plan.early_documents -= lengths.size();
      plan.early_samples = std::min(early, plan.samples);
    }
  }
  return plan;
}

void shuffle_apart(std::span<std::uint32_t> values, std::size_t early, MersenneTwister& random) {
  numpy_shuffle(values.first(early), random);
  numpy_shuffle(values.subspan(early), random);
}

void find_samples(std::span<const std::uint32_t> documents, Lengths lengths, const GptIndexOptions& options,
                  std::span<std::uint32_t> pairs) {
  constexpr std::size_t kAhead = 32;
  const std::uint64_t extra = options.extra_token ? 1 : 0;
  const auto length_at = [&](std::size_t i) { return &lengths[documents[i] - options.rows.first]; };
  pairs[0] = pairs[1] = 0;
  std::size_t written = 2;
  // Where the next sample begins, from the start of the current document.
  std::uint64_t next = options.length;
  for (std::size_t i = 0; i < documents.size(); ++i) {
    if (i + kAhead < documents.size()) __builtin_prefetch(length_at(i + kAhead));
    const std::uint64_t size = *length_at(i);
    for (; next + extra <= size && written < pairs.size(); next += options.length) {
      pairs[written++] = static_cast<std::uint32_t>(i);
      pairs[written++] = static_cast<std::uint32_t>(next);
    }
    next -= size;
  }
  while (written < pairs.size()) {
    pairs[written++] = static_cast<std::uint32_t>(documents.size() - 1);
    pairs[written++] = static_cast<std::uint32_t>(*length_at(documents.size() - 1) - extra);
  }
}

CachedIndex make_index(Lengths lengths, const GptIndex::Plan& plan, const GptIndexOptions& options) {
  // The numbers depend on the rows' lengths, and not on their tokens.
  const auto key = [&] {
    return fmt::format("gpt {} {} {} {} {} {} {} {} {}", hash128(bytes_of(lengths)), options.rows.first,
                       options.length, options.seed, options.extra_token, plan.documents, plan.samples,
                       plan.early_documents, plan.early_samples);
  };
  const auto fill = [&](std::span<std::uint32_t> numbers) {
    MersenneTwister random(options.seed);
    const std::span documents = numbers.first(plan.documents);
    for (auto epoch = documents.begin(); epoch != documents.end(); epoch += lengths.size()) {
      std::iota(epoch, epoch + lengths.size(), static_cast<std::uint32_t>(options.rows.first));
    }
    shuffle_apart(documents, plan.early_documents, random);
    find_samples(documents, lengths, options, numbers.subspan(plan.documents, 2 * (plan.samples + 1)));
    const std::span order = numbers.last(plan.samples);
    std::iota(order.begin(), order.end(), 0U);
    shuffle_apart(order, plan.early_samples, random);
  };
  return {options.cache, key, plan.documents + 3 * plan.samples + 2, fill};
}

}  // namespace

GptIndex::GptIndex(const Dataset& dataset, const GptIndexOptions& options)
    : GptIndex(read_lengths(dataset, options.rows), dataset, options) {}

GptIndex::GptIndex(const Buffer<std::uint32_t>& lengths, Dataset dataset, const GptIndexOptions& options)
    : dataset_(std::move(dataset)),
      options_(options),
      plan_(make_plan(lengths.span(), dataset_, options)),
      index_(make_index(lengths.span(), plan_, options)) {}

void GptIndex::read(std::uint64_t sample, FunctionRef<void(std::uint64_t, const Cell&)> on_row) const {
  if (sample >= size()) {
    throw std::out_of_range(fmt::format("no sample {} among {}", sample, with_commas(size())));
  }
  const std::uint64_t place = shuffle_index()[sample];
  if (place >= size()) index_.refuse();
  const DatasetReader reader(dataset_);
  std::uint64_t offset = sample_index()[2 * place + 1];
  std::uint64_t wanted = options_.length + (options_.extra_token ? 1 : 0);
  for (std::uint64_t i = sample_index()[2 * place]; wanted != 0 && i < plan_.documents; ++i, offset = 0) {
    const std::uint64_t row = document_index()[i];
    if (row - options_.rows.first >= options_.rows.size()) index_.refuse();
    const ReadScope scope;
    const Cell cell = reader.read(row, 0, offset, wanted);
    if (cell.size == 0) continue;
    on_row(row, cell);
    wanted -= cell.size;
  }
}

}  // namespace tokenmill
