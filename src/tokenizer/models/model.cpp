#include "tokenizer/models/model.h"

#include "base/printable.h"
#include "base/scratch.h"
#include "tokenizer/models/bpe.h"
#include "tokenizer/models/esm.h"
#include "tokenizer/models/sentencepiece.h"
#include "tokenizer/models/unigram.h"
#include "tokenizer/models/word_models.h"
#include "tokenizer/refusal.h"
#include "tokenizer/text/byte_alphabet.h"

namespace tokenmill {

void ModelSpec::add_merges(std::span<const TokenPair> pairs) {
  constexpr std::size_t kBatch = 32;
  const std::size_t prefix_size = options["continuing_subword_prefix"].string_or("").size();
  Scratch<char> joined;
  while (!pairs.empty()) {
    const auto batch = pairs.first(std::min(kBatch, pairs.size()));
    pairs = pairs.subspan(batch.size());
    std::size_t bytes = 0;
    for (const auto& [left, right] : batch) bytes += left.size() + right.size();
    char* out = joined->prepare(bytes);
    std::string_view tokens[3 * kBatch];
    std::size_t count = 0;
    for (const auto& [left, right] : batch) {
      const char* start = out;
      out += left.copy(out, left.size());
      out += right.copy(out, right.size(), std::min(prefix_size, right.size()));
      tokens[count++] = left;
      tokens[count++] = right;
      tokens[count++] = {start, out};
    }
    TokenId ids[3 * kBatch];
    vocabulary.find_all({tokens, count}, ids);
    if (const std::size_t at = std::find(ids, ids + count, kNoToken) - ids; at != count) {
      throw TokenizerError("merge " + std::to_string(merges.size() + at / 3 + 1) + " needs the token " +
                               quote(tokens[at]) + ", which is not in the vocabulary",
                           "The merges and the vocabulary must come from the same tokenizer.");
    }
    for (std::size_t i = 0; i < count; i += 3) merges.edit().push_back({ids[i], ids[i + 1], ids[i + 2]});
  }
}

Json ModelSpec::read_once(std::string_view kind, std::string_view text, FunctionRef<Json()> read) {
  // A first load takes these through their text too, so that it cannot differ from a later one.
  std::vector<char> small_parts;
  compile_once(
      std::array{kind, text}, [&](CompiledTables& compiled) { compiled(*this, small_parts); },
      [&] {
        const Json result = read();
        const std::string json = Json(Json::Array{options, result}).dump();
        small_parts.assign(json.begin(), json.end());
      });
  const Json both = Json::parse({small_parts.data(), small_parts.size()});
  options = both.as_array()[0];
  return both.as_array()[1];
}

void Model::encode_all(std::span<const std::string_view> pieces, bool as_bytes, Buffer<TokenId>& ids,
                       std::size_t* ends) const {
  Scratch<char> spelled;
  for (std::string_view piece : pieces) {
    if (as_bytes) {
      char* const start = spelled->prepare(2 * piece.size());
      piece = {start, byte_alphabet::spell(piece, start)};
    }
    encode(piece, ids, nullptr);
    *ends++ = ids.size();
  }
}

void Model::compile_tables(FunctionRef<void(CompiledTables&)> tables, FunctionRef<void()> compile) {
  CompiledTables spec;
  spec(spec_);
  std::vector<std::string_view> sources = spec.sections();
  const std::string options = spec_.options.dump();
  sources.emplace_back(options);
  compile_once(sources, tables, compile);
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
  if (type == "SentencePieceBPE") return std::make_shared<SentencePieceBpe>(std::move(spec));
  if (type == "SentencePieceUnigram") return std::make_shared<SentencePieceUnigram>(std::move(spec));
  if (type == "ESM") return std::make_shared<Esm>(std::move(spec));
  refuse("the model " + quote(type));
}

}  // namespace tokenmill
