// Any files either load as a tokenizer whose ids stay below its limit and decode to UTF-8, or are refused.

#include <cstdlib>

#include "base/utf8.h"
#include "fuzz_files.h"
#include "tokenmill/error.h"
#include "tokenmill/tokenizer.h"

using namespace tokenmill;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const ScratchFolder folder;
  unpack_files(data, size, folder);
  try {
    const Tokenizer tokenizer = Tokenizer::load(folder.path());
    const std::vector<TokenId> ids = tokenizer.encode(" a b<s>ab's  the 123\n\nÉé 中文🙂 ");
    if (std::ranges::any_of(ids, [&](TokenId id) { return id >= tokenizer.id_limit(); })) std::abort();
    if (!utf8::is_valid(tokenizer.decode(ids))) std::abort();
  } catch (const TokenizerError&) {
    return 0;
  }
  return 0;
}
