#include "calibration/framed_encoder.h"

#include "encoders/long_text.h"

namespace tokenmill::calibration {

FramedEncoder::FramedEncoder(const Tokenizer& loaded) : tokenizer(loaded) {
  const TokenizerEngine& engine = loaded.engine();
  added.prefix.assign(engine.prefix_ids().begin(), engine.prefix_ids().end());
  added.suffix.assign(engine.suffix_ids().begin(), engine.suffix_ids().end());
}

void FramedEncoder::encode(std::string_view text, Buffer<TokenId>& ids) const {
  ids.append(added.prefix);
  tokenizer.engine().encode(text, ids, {tokenizer.splits_special_tokens()});
  ids.append(added.suffix);
}

void FramedEncoder::encode_long(std::string_view text, Buffer<TokenId>& ids, unsigned threads,
                                const Poll& poll) const {
  RecordCounts unused;
  std::string no_files;
  Buffer<TokenId> scratch;
  ids.append(added.prefix);
  encode_text(tokenizer.engine(), text, {tokenizer.splits_special_tokens()},
              {{}, unused, no_files, scratch, threads, poll, {}},
              [&](std::span<const TokenId> part) { ids.append(part); });
  ids.append(added.suffix);
}

}  // namespace tokenmill::calibration
