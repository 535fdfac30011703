#include "encoders/long_text.h"

namespace tokenmill {

std::size_t encode_text(const TokenizerEngine& engine, std::string_view text, const EncodeOptions& options,
                        const EncoderOutput& output, FunctionRef<void(std::span<const TokenId>)> take) {
  output.ids.clear();
  const std::size_t special = engine.encode(text, output.ids, options);
  take(output.ids.span());
  return special;
}

}  // namespace tokenmill
