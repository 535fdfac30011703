#pragma once
// The order of Megatron-DeepSpeed's detokenizer: shuffled samples, each decoded on its own.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "encoders/megatron_encoder.h"
#include "sampling/megatron/blend.h"
#include "sampling/megatron/gpt_index.h"
#include "tokenmill/build.h"
#include "tokenmill/loader.h"

namespace tokenmill {

struct DetokenizeOptions {
  std::string split = "969,30,1";
  std::uint64_t length = 0;
  std::uint32_t seed = 1234;
  std::uint64_t global_batch = 1;
  /// Whether the datasets came with weights, which makes even one of them a blend.
  bool weighted = false;
};

/// One split of the data, as the detokenizer's samples.
class SplitSamples {
 public:
  /// `split` is 0, 1 or 2. A dataset that has no tokens in it is left out.
  SplitSamples(std::span<const WeightedDataset> data, std::size_t split, const DetokenizeOptions& options);

  std::uint64_t size() const noexcept;
  /// The split's tokens, each counted once.
  std::uint64_t tokens() const noexcept;

  /// Decodes on several threads; 0 means every core. `progress` is called on the calling thread.
  void write(const MegatronTokenizer& tokenizer, const File& out, unsigned threads,
             const std::function<void(const Progress&)>& progress) const;

 private:
  void decode(std::uint64_t first, std::uint64_t end, const MegatronTokenizer& tokenizer,
              Buffer<char>& text) const;

  std::uint64_t length_;
  std::vector<GptIndex> indices_;
  std::optional<Blend> blend_;
};

}  // namespace tokenmill
