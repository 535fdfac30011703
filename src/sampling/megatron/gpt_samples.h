#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sampling/batch_memory.h"
#include "sampling/megatron/blend.h"
#include "sampling/megatron/gpt_index.h"

namespace tokenmill {

/// The names are those of Megatron's GPTDatasetConfig.
struct GptMasks {
  std::optional<std::int64_t> eod;
  std::int64_t pad = -1;
  bool reset_position_ids = false;
  bool reset_attention_mask = false;
  bool eod_mask_loss = false;
  bool create_attention_mask = false;
  bool inter_document_masking = false;
};

/// The items of a GPTDataset, or of a blend of them. Copies are cheap, and threads may share one.
class GptSamples {
 public:
  /// Without a blend there must be one index. Throws std::invalid_argument.
  GptSamples(std::vector<std::shared_ptr<const GptIndex>> indices, std::shared_ptr<const Blend> blend,
             const GptMasks& masks);

  std::uint64_t size() const noexcept { return blend_ ? blend_->size() : indices_.front()->size(); }

  /// Megatron's arrays, with the items as their first axis. Throws std::out_of_range.
  Batch gather(std::span<const std::uint64_t> items) const;

  /// About what gather() takes for each item.
  std::uint64_t item_bytes() const noexcept;

 private:
  struct Line;
  void fill(const GptIndex& index, std::uint64_t sample, const Line& line) const;
  void mask_by_eod(const Line& line) const;

  std::vector<std::shared_ptr<const GptIndex>> indices_;
  std::shared_ptr<const Blend> blend_;
  GptMasks masks_;
  std::size_t length_;
  BatchMemory memory_;
};

}  // namespace tokenmill
