#include "encoders/prompt/token_spans.h"

#include <algorithm>
#include <string>

#include "base/scratch.h"

namespace tokenmill {

std::size_t count_tokens_within(const TokenizerEngine& engine, const EncodeOptions& options,
                                std::string_view start, std::span<const TokenId> ids) {
  const auto spelling = [&decoder = engine.decoder()](TokenId id) {
    return decoder.bytes_of(decoder.token(id).value_or(""), false);
  };
  Scratch<TokenId> alone;
  engine.encode(start, *alone, options);
  auto [own, whole] = std::ranges::mismatch(*alone, ids);
  // What follows can change how the last word is cut: alone, GPT-2 makes one token of two line breaks.
  std::string differing;
  for (; own != alone->end(); ++own) differing += spelling(*own);
  for (std::string_view rest = differing; !rest.empty() && whole != ids.end(); ++whole) {
    const std::string token = spelling(*whole);
    if (!rest.starts_with(token)) break;
    rest.remove_prefix(token.size());
  }
  return static_cast<std::size_t>(whole - ids.begin());
}

std::size_t shorten_longest(Buffer<TokenId>& ids, std::span<const TokenSpan> spans, std::size_t excess,
                            bool from_start) {
  const auto above = [&](std::size_t limit) {
    std::size_t total = 0;
    for (const TokenSpan& span : spans) total += span.size() - std::min(span.size(), limit);
    return total;
  };
  if (above(1) < excess) return excess - above(1);
  // Cutting each span to `limit` is enough, and the first few that are longer can keep one more.
  std::size_t limit = 1;
  for (std::size_t step = ids.size(); step != 0; step /= 2) {
    while (above(limit + step) >= excess) limit += step;
  }
  std::size_t spare = above(limit) - excess;
  TokenId* out = ids.begin();
  const TokenId* rest = ids.begin();
  for (const TokenSpan& span : spans) {
    if (span.size() <= limit) continue;
    const std::size_t kept = limit + (spare != 0 ? 1 : 0);
    spare -= kept - limit;
    const TokenId* const gap = ids.begin() + span.begin + (from_start ? 0 : kept);
    while (rest != gap) *out++ = *rest++;
    rest += span.size() - kept;
  }
  while (rest != ids.end()) *out++ = *rest++;
  ids.commit(out);
  return 0;
}

}  // namespace tokenmill
