#pragma once
// The order of Megatron-DeepSpeed's detokenizer: shuffled samples, each decoded on its own.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "encoders/megatron_encoder.h"
#include "sampling/megatron/blend.h"
#include "sampling/megatron/gpt_index.h"
#include "sampling/megatron/piece_decoder.h"
#include "tokenmill/build.h"
#include "tokenmill/loader.h"

namespace tokenmill {

struct DetokenizeOptions {
  std::uint64_t length = 0;
  std::uint32_t seed = 1234;
  std::uint64_t global_batch = 1;
};

/// Where a split's documents are.
struct SplitData {
  std::vector<WeightedDataset> datasets;
  /// Whether they came with weights, which makes even one of them a blend.
  bool weighted = false;
  /// How each dataset is split, and which of its three parts is meant.
  std::string shares = "1";
  std::size_t part = 0;
};

struct SampleDecoder {
  MegatronTokenizer tokenizer;
  /// Takes the tokenizer's place, for a SentencePiece file.
  std::optional<PieceDecoder> pieces;
};

/// One split of the data, as the detokenizer's samples.
class SplitSamples {
 public:
  /// A dataset that has no tokens in the split is left out.
  SplitSamples(const SplitData& data, const DetokenizeOptions& options);

  std::uint64_t size() const noexcept;
  /// The split's tokens, each counted once.
  std::uint64_t tokens() const noexcept;

  /// Decodes on several threads; 0 means every core. `progress` is called on the calling thread.
  void write(const SampleDecoder& decoder, const File& out, unsigned threads,
             const std::function<void(const Progress&)>& progress) const;

 private:
  void decode(std::uint64_t first, std::uint64_t end, const SampleDecoder& decoder, Buffer<char>& text) const;

  std::uint64_t length_;
  std::vector<GptIndex> indices_;
  std::optional<Blend> blend_;
};

}  // namespace tokenmill
