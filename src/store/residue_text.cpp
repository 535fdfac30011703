#include "store/residue_text.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/utf8.h"
#include "tokenizer/engine.h"
#include "tokenizer/token_roles.h"

namespace tokenmill {

std::string numbered_header(std::uint64_t number) { return fmt::format("seqnum{:09}", number); }

ResidueSpeller::ResidueSpeller(const TokenizerEngine& engine) {
  const std::optional<TokenId> unknown = unknown_id(engine);
  for (TokenId id = 0; id < engine.id_limit(); ++id) {
    std::string text = engine.decoder().bytes_of(engine.decoder().token(id).value_or(""), false);
    std::erase_if(text, [](char c) { return kBlanks.find(c) != kBlanks.npos; });
    upper_.push_back(id == unknown ? "X" : utf8::replace_invalid(text));
    lower_.push_back(id == unknown ? "X" : ascii_lower(upper_.back()));
  }
}

void ResidueSpeller::append(std::span<const TokenId> ids, std::string_view is_upper,
                            Buffer<char>& text) const {
  for (std::size_t i = 0; i < ids.size(); ++i) {
    for (const char c : (is_upper.empty() || is_upper[i] != 0 ? upper_ : lower_)[ids[i]]) text.push_back(c);
  }
}

}  // namespace tokenmill
