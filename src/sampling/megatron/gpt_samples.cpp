#include "sampling/megatron/gpt_samples.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "sampling/numbers.h"

namespace tokenmill {
namespace {

/// Looks at the stored ids, which are narrow and so quick to compare.
bool holds(const Cell& cell, std::int64_t id) {
  return with_type(cell.dtype, [&]<typename T>(T) {
    const auto wanted = static_cast<T>(id);
    if (static_cast<std::int64_t>(+wanted) != id) return false;
    const T* numbers = static_cast<const T*>(cell.data);
    return std::count(numbers, numbers + cell.size, wanted) != 0;
  });
}

/// Each of rows [first, end) sees the tokens from `first` up to itself. 1 means blocked.
void block_attention(std::uint8_t* mask, std::size_t length, std::size_t first, std::size_t end) {
  for (std::size_t row = first; row < end; ++row) {
    std::uint8_t* line = mask + row * length;
    std::fill(line, line + first, 1);
    std::fill(line + first, line + row + 1, 0);
    std::fill(line + row + 1, line + length, 1);
  }
}

}  // namespace

/// Where one item goes. The last three may be null.
struct GptSamples::Line {
  std::int64_t* tokens;
  std::int64_t* labels;
  float* loss_mask;
  std::int64_t* position_ids;
  std::uint8_t* attention_mask = nullptr;
  std::int32_t* cu_seqlens = nullptr;
  std::int32_t* max_seqlen = nullptr;
};

GptSamples::GptSamples(std::vector<std::shared_ptr<const GptIndex>> indices,
                       std::shared_ptr<const Blend> blend, const GptMasks& masks)
    : indices_(std::move(indices)),
      blend_(std::move(blend)),
      masks_(masks),
      length_(indices_.at(0)->options().length) {
  const auto fits = [this](const auto& index) { return index->options().length == length_; };
  if (indices_.size() != (blend_ ? blend_->counts().size() : 1) || !std::ranges::all_of(indices_, fits)) {
    throw std::invalid_argument("the datasets of a blend must have one sequence length");
  }
  if (!masks.eod && (masks.reset_position_ids || masks.reset_attention_mask || masks.eod_mask_loss)) {
    throw std::invalid_argument(
        "resetting or masking at the end of a document needs a tokenizer with an `eod`");
  }
  masks_.create_attention_mask &= !masks.inter_document_masking;
}

std::uint64_t GptSamples::item_bytes() const noexcept {
  return length_ * (32 + (masks_.create_attention_mask ? length_ : 0));
}

Batch GptSamples::gather(std::span<const std::uint64_t> items) const {
  Batch batch;
  const std::size_t count = items.size();
  auto* dataset_ids = blend_ ? memory_.add<std::int16_t>(batch, "dataset_id", {count}) : nullptr;
  Line all{memory_.add<std::int64_t>(batch, "tokens", {count, length_}),
           memory_.add<std::int64_t>(batch, "labels", {count, length_}),
           memory_.add<float>(batch, "loss_mask", {count, length_}),
           memory_.add<std::int64_t>(batch, "position_ids", {count, length_})};
  if (masks_.create_attention_mask) {
    all.attention_mask = memory_.add<std::uint8_t>(batch, "attention_mask", {count, 1, length_, length_});
  }
  if (masks_.inter_document_masking) {
    all.cu_seqlens = memory_.add<std::int32_t>(batch, "cu_seqlens", {count, length_ + 1});
    all.max_seqlen = memory_.add<std::int32_t>(batch, "max_seqlen", {count});
  }
  for (std::size_t i = 0; i < count; ++i) {
    const auto [dataset, sample] = blend_ ? blend_->at(items[i]) : Blend::Item{0, items[i]};
    if (dataset_ids != nullptr) dataset_ids[i] = static_cast<std::int16_t>(dataset);
    const auto at = [i](auto* numbers, std::size_t each) { return numbers ? numbers + i * each : nullptr; };
    fill(*indices_[dataset], sample,
         {at(all.tokens, length_), at(all.labels, length_), at(all.loss_mask, length_),
          at(all.position_ids, length_), at(all.attention_mask, length_ * length_),
          at(all.cu_seqlens, length_ + 1), at(all.max_seqlen, 1)});
  }
  return batch;
}

void GptSamples::fill(const GptIndex& index, std::uint64_t sample, const Line& line) const {
  std::size_t filled = 0;
  std::size_t sequences = 0;
  std::int64_t last_label = masks_.pad;
  bool holds_pad = false;
  index.read(sample, [&](std::uint64_t, const Cell& cell) {
    if (line.cu_seqlens && filled < length_) line.cu_seqlens[sequences++] = static_cast<std::int32_t>(filled);
    const std::size_t copied = copy_numbers(cell, 0, length_ - filled, line.tokens + filled);
    copy_numbers(cell, copied, 1, &last_label);
    filled += copied;
    holds_pad = holds_pad || holds(cell, masks_.pad);
  });
  std::fill(line.tokens + filled, line.tokens + length_, masks_.pad);
  *std::copy(line.tokens + 1, line.tokens + length_, line.labels) = last_label;
  std::fill_n(line.loss_mask, length_, 1.0F);
  mask_by_eod(line);

  if (line.cu_seqlens) {
    std::fill(line.cu_seqlens + sequences, line.cu_seqlens + length_ + 1, static_cast<std::int32_t>(length_));
    *line.max_seqlen = 0;
    for (const std::int32_t* start = line.cu_seqlens; start != line.cu_seqlens + sequences; ++start) {
      std::iota(line.position_ids + start[0], line.position_ids + start[1], std::int64_t{0});
      *line.max_seqlen = std::max(*line.max_seqlen, start[1] - start[0]);
    }
  }
  for (std::size_t i = holds_pad || filled == 0 ? 0 : filled - 1; i < length_; ++i) {
    if (line.tokens[i] == masks_.pad) line.tokens[i] = 0;
    if (line.labels[i] != masks_.pad) continue;
    line.labels[i] = 0;
    line.loss_mask[i] = 0;
  }
}

void GptSamples::mask_by_eod(const Line& line) const {
  const bool resets_attention = masks_.reset_attention_mask && line.attention_mask;
  if (!masks_.reset_position_ids) std::iota(line.position_ids, line.position_ids + length_, std::int64_t{0});
  if (line.attention_mask && !resets_attention) block_attention(line.attention_mask, length_, 0, length_);
  if (!masks_.reset_position_ids && !resets_attention && !masks_.eod_mask_loss) return;
  for (std::size_t first = 0; first < length_;) {
    const std::size_t eod = std::find(line.tokens + first, line.tokens + length_, *masks_.eod) - line.tokens;
    const std::size_t end = std::min(eod + 1, length_);
    if (masks_.eod_mask_loss && eod < length_) line.loss_mask[eod] = 0;
    if (masks_.reset_position_ids)
      std::iota(line.position_ids + first, line.position_ids + end, std::int64_t{0});
    if (resets_attention) block_attention(line.attention_mask, length_, first, end);
    first = end;
  }
}

}  // namespace tokenmill
