#include "tokenizer/models/model.h"

#include "base/printable.h"
#include "base/scratch.h"
#include "tokenizer/models/bpe.h"
#include "tokenizer/models/unigram.h"
#include "tokenizer/models/word_models.h"
#include "tokenizer/refusal.h"
#include "tokenizer/text/byte_alphabet.h"

namespace tokenmill {

void ModelSpec::add_merge(std::string_view left, std::string_view right) {
  const auto id_of = [&](std::string_view token) {
    const TokenId id = vocabulary.find(token);
    if (id == kNoToken) {
      throw TokenizerError("merge " + std::to_string(merges.size() + 1) + " needs the token " + quote(token) +
                               ", which is not in the vocabulary",
                           "The merges and the vocabulary must come from the same tokenizer.");
    }
    return id;
  };
  const Json& prefix = options["continuing_subword_prefix"];
  thread_local std::string joined;
  joined.assign(left).append(
      right.substr(std::min(prefix.is_null() ? 0 : prefix.as_string().size(), right.size())));
  merges.push_back({id_of(left), id_of(right), id_of(joined)});
}

void Model::encode_bytes(std::string_view piece, Buffer<TokenId>& ids) const {
  Scratch<char> spelled;
  spelled->commit(byte_alphabet::spell(piece, spelled->prepare(2 * piece.size())));
  encode(spelled->view(), ids, nullptr);
}

std::string_view Model::token_for(TokenId id, std::string_view /*matched*/) const {
  return vocabulary().token(id).value_or("");
}

std::array<TokenId, 256> Model::fallback_ids() const {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::array<TokenId, 256> ids{};
  for (std::size_t byte = 0; byte < ids.size(); ++byte) {
    ids[byte] = vocabulary().find(std::string{'<', '0', 'x', kHex[byte >> 4], kHex[byte & 15], '>'});
  }
  return ids;
}

TokenId Model::require_unknown(TokenId id, std::string_view text) {
  if (id != kNoToken) return id;
  throw TokenizerError("the vocabulary has no token for " + quote(text) + ", and no unknown token",
                       "Add the tokenizer's unknown token to its vocabulary.");
}

std::shared_ptr<const Model> make_model(ModelSpec spec) {
  const std::string type = spec.options.at("type").as_string();
  if (type == "BPE") return std::make_shared<Bpe>(std::move(spec));
  if (type == "Unigram") return std::make_shared<Unigram>(std::move(spec));
  if (type == "WordPiece") return std::make_shared<WordPiece>(std::move(spec));
  if (type == "WordLevel") return std::make_shared<WordLevel>(std::move(spec));
  refuse("the model " + quote(type));
}

}  // namespace tokenmill
