#include "sampling/megatron/detokenize.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <exception>

#include "base/printable.h"
#include "base/threads.h"
#include "sampling/numbers.h"
#include "store/dataset_reader.h"
#include "tokenizer/engine.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kBlockIds = std::uint64_t{64} << 10;
constexpr double kSurplus = 1.005;

bool has_tokens(const Dataset& dataset, RowRange rows) {
  while (rows.size() != 0 && DatasetReader(dataset).size(rows.first) == 0) ++rows.first;
  return rows.size() != 0;
}

void append_text(std::span<const TokenId> ids, const SampleDecoder& decoder, Buffer<char>& text) {
  if (decoder.pieces) {
    decoder.pieces->decode(ids, text);
  } else if (decoder.tokenizer.tokenizer) {
    decoder.tokenizer.tokenizer->engine().decode(ids, text);
  } else {
    text.append(fmt::to_string(fmt::join(ids, " ")));
  }
}

}  // namespace

SplitSamples::SplitSamples(const SplitData& data, const DetokenizeOptions& options)
    : length_(options.length) {
  double total = 0;
  for (const WeightedDataset& source : data.datasets) total += source.weight;
  std::vector<double> shares;
  std::vector<std::uint64_t> sizes;
  for (const auto& [dataset, weight] : data.datasets) {
    const std::optional<RowRange> rows = legacy_splits(data.shares, dataset.size()).at(data.part);
    if (!rows || !has_tokens(dataset, *rows)) continue;
    const double share = shares.emplace_back(weight / total);
    const double samples = std::ceil(static_cast<double>(options.global_batch) * share * kSurplus);
    GptIndexOptions index{*rows, length_, options.global_batch, options.seed, false, false, {}};
    if (data.weighted) index.samples = static_cast<std::uint64_t>(samples);
    sizes.push_back(indices_.emplace_back(dataset, index).size());
  }
  if (indices_.size() > 1) blend_.emplace(normalized(shares), sizes, std::nullopt, std::filesystem::path());
}

std::uint64_t SplitSamples::size() const noexcept {
  return blend_ ? blend_->size() : indices_.empty() ? 0 : indices_.front().size();
}

std::uint64_t SplitSamples::tokens() const noexcept {
  std::uint64_t total = 0;
  for (const GptIndex& index : indices_) total += index.tokens();
  return total;
}

void SplitSamples::decode(std::uint64_t first, std::uint64_t end, const SampleDecoder& decoder,
                          Buffer<char>& text) const {
  const std::size_t vocab_size = decoder.tokenizer.vocab_size;
  Buffer<TokenId> ids;
  for (std::uint64_t item = first; item < end; ++item) {
    const Blend::Item found = blend_ ? blend_->at(item) : Blend::Item{0, item};
    const GptIndex& index = indices_[found.dataset];
    ids.clear();
    index.read(found.sample, [&](std::uint64_t row, const Cell& cell) {
      if (append_as_ids(cell, vocab_size, ids)) return;
      throw DatasetError(fmt::format("row {} of {} holds an id outside the tokenizer's {} ids", row,
                                     printable(index.dataset().path().string()), vocab_size),
                         "The data was made with another tokenizer, or it is damaged.");
    });
    append_text(ids.span(), decoder, text);
  }
}

void SplitSamples::write(const SampleDecoder& decoder, const File& out, unsigned threads,
                         const std::function<void(const Progress&)>& progress) const {
  const std::uint64_t each = divide_up(kBlockIds, length_);
  // Blocks take their places in the file in turn, and are then written side by side.
  std::atomic<std::uint64_t> turn = 0;
  std::uint64_t file_size = 0;
  const auto write_block = [&](std::size_t block) {
    Buffer<char> text;
    std::exception_ptr failure;
    try {
      text.prepare(8 * kBlockIds);
      decode(block * each, std::min((block + 1) * each, size()), decoder, text);
    } catch (...) {
      failure = std::current_exception();
    }
    for (std::uint64_t seen = turn; seen != block; seen = turn) turn.wait(seen);
    const std::uint64_t offset = std::exchange(file_size, file_size + text.size());
    ++turn;
    turn.notify_all();
    if (failure) std::rethrow_exception(failure);
    out.write_at(text.view(), offset);
  };
  parallel_for(divide_up(size(), each), threads != 0 ? threads : default_threads(), write_block, [&] {
    Progress done;
    done.records = std::min(turn * each, size());
    done.tokens = done.records * length_;
    done.bytes = done.tokens * size_of(indices_.front().dataset().columns().front().dtype);
    done.total_bytes = size() * length_ * size_of(indices_.front().dataset().columns().front().dtype);
    progress(done);
  });
}

}  // namespace tokenmill
