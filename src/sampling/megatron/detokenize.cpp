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

/// SentencePiece neither reads nor prints its control pieces.
std::vector<TokenId> unprinted_ids(const MegatronTokenizer& tokenizer) {
  std::vector<TokenId> ids;
  if (!tokenizer.tokenizer || !tokenizer.split_special_tokens) return ids;
  for (const char* role : {"bos_token", "eos_token", "pad_token"}) {
    const Json& token = tokenizer.tokenizer->engine().source().config[role];
    const Json& text = token.is_object() ? token["content"] : token;
    if (!text.is_string()) continue;
    if (const auto id = tokenizer.tokenizer->token_to_id(text.as_string())) ids.push_back(*id);
  }
  return ids;
}

void append_text(std::span<const TokenId> ids, const MegatronTokenizer& tokenizer, Buffer<char>& text) {
  if (!tokenizer.tokenizer) {
    text.append(fmt::to_string(fmt::join(ids, " ")));
    return;
  }
  tokenizer.tokenizer->engine().decode(ids, text);
}

}  // namespace

SplitSamples::SplitSamples(std::span<const WeightedDataset> data, std::size_t split,
                           const DetokenizeOptions& options)
    : length_(options.length) {
  double total = 0;
  for (const WeightedDataset& source : data) total += source.weight;
  std::vector<double> shares;
  std::vector<std::uint64_t> sizes;
  for (const auto& [dataset, weight] : data) {
    const std::optional<RowRange> rows = legacy_splits(options.split, dataset.size()).at(split);
    if (!rows || !has_tokens(dataset, *rows)) continue;
    const double share = shares.emplace_back(weight / total);
    const double samples = std::ceil(static_cast<double>(options.global_batch) * share * kSurplus);
    GptIndexOptions index{*rows, length_, options.global_batch, options.seed, false, false, {}};
    if (options.weighted) index.samples = static_cast<std::uint64_t>(samples);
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

void SplitSamples::decode(std::uint64_t first, std::uint64_t end, const MegatronTokenizer& tokenizer,
                          Buffer<char>& text) const {
  const std::vector<TokenId> unprinted = unprinted_ids(tokenizer);
  Buffer<TokenId> ids;
  for (std::uint64_t item = first; item < end; ++item) {
    const Blend::Item found = blend_ ? blend_->at(item) : Blend::Item{0, item};
    const GptIndex& index = indices_[found.dataset];
    ids.clear();
    index.read(found.sample, [&](std::uint64_t row, const Cell& cell) {
      if (append_as_ids(cell, tokenizer.vocab_size, ids)) return;
      throw DatasetError(fmt::format("row {} of {} holds an id outside the tokenizer's {} ids", row,
                                     printable(index.dataset().path().string()), tokenizer.vocab_size),
                         "The data was made with another tokenizer, or it is damaged.");
    });
    for (const TokenId id : unprinted) ids.commit(std::remove(ids.begin(), ids.end(), id));
    append_text(ids.span(), tokenizer, text);
  }
}

void SplitSamples::write(const MegatronTokenizer& tokenizer, const File& out, unsigned threads,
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
      decode(block * each, std::min((block + 1) * each, size()), tokenizer, text);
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
