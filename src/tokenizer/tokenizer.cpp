#include "tokenmill/tokenizer.h"

#include <stdexcept>

#include "base/publish_file.h"
#include "base/utf8.h"
#include "tokenizer/batching/text_tasks.h"
#include "tokenizer/engine.h"
#include "tokenizer/loaders/load.h"
#include "tokenizer/saving/changes.h"
#include "tokenizer/saving/saved_files.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

void encode_checked(const Tokenizer& tokenizer, std::span<const std::string_view> texts,
                    bool add_special_tokens, Buffer<TokenId>& ids, EncodedText* results) {
  for (const std::string_view text : texts) {
    if (utf8::is_valid(text)) continue;
    throw std::invalid_argument("the text is not UTF-8, from byte " +
                                std::to_string(utf8::valid_prefix(text)));
  }
  tokenizer.engine().encode_all(
      texts, ids, results,
      {.split_special_tokens = tokenizer.splits_special_tokens(), .add_special_tokens = add_special_tokens});
}

}  // namespace

Tokenizer::Tokenizer(std::shared_ptr<const TokenizerEngine> engine)
    : engine_(std::move(engine)),
      splits_special_tokens_(engine_->source().config["split_special_tokens"] == Json(true)) {}

Tokenizer Tokenizer::load(const std::string& name, const TokenizerOptions& options) {
  return Tokenizer(load_engine(name, options));
}

std::vector<TokenId> Tokenizer::encode(std::string_view text, bool add_special_tokens) const {
  Scratch<TokenId> ids;
  EncodedText result{};
  encode_checked(*this, {&text, 1}, add_special_tokens, *ids, &result);
  return {ids->begin(), ids->end()};
}

TokenRows Tokenizer::encode_batch(std::span<const std::string_view> texts,
                                  const EncodeBatchOptions& options) const {
  const auto encode = [&](std::span<const std::string_view> some, Buffer<TokenId>& ids,
                          EncodedText* results) {
    encode_checked(*this, some, options.add_special_tokens, ids, results);
  };
  return encode_rows(texts, encode, options.threads, options.poll);
}

std::string Tokenizer::decode(std::span<const TokenId> ids, bool skip_special_tokens) const {
  Scratch<char> text;
  engine_->decode(ids, *text, skip_special_tokens);
  return std::string(text->view());
}

std::optional<TokenId> Tokenizer::token_to_id(std::string_view token) const {
  return engine_->token_to_id(token);
}

std::optional<std::string> Tokenizer::id_to_token(TokenId id) const {
  const std::optional<std::string_view> token = engine_->decoder().token(id);
  return token ? std::optional<std::string>(*token) : std::nullopt;
}

std::size_t Tokenizer::id_limit() const noexcept { return engine_->id_limit(); }

const std::string& Tokenizer::name() const noexcept { return engine_->source().name; }

Tokenizer Tokenizer::with_split_special_tokens(bool split) const {
  if (split == splits_special_tokens_) return *this;
  return with_changes(*this, Json::object({{"config", Json::object({{"split_special_tokens", split}})}}));
}

std::vector<fs::path> Tokenizer::save(const fs::path& folder) const {
  std::vector<fs::path> paths;
  for (const auto& [name, content] : saved_files(*engine_)) {
    fs::create_directories((folder / name).parent_path());
    publish_file(paths.emplace_back(folder / name), std::array{std::string_view(content)});
  }
  return paths;
}

}  // namespace tokenmill
