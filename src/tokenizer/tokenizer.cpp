#include "tokenmill/tokenizer.h"

#include <unistd.h>

#include <atomic>
#include <stdexcept>

#include "base/file.h"
#include "base/utf8.h"
#include "tokenizer/batching/text_tasks.h"
#include "tokenizer/engine.h"
#include "tokenizer/loaders/load.h"
#include "tokenizer/saving/changes.h"
#include "tokenizer/saving/saved_files.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

std::size_t encode_checked(const Tokenizer& tokenizer, std::string_view text, bool add_special_tokens,
                           Buffer<TokenId>& ids) {
  if (!utf8::is_valid(text)) {
    throw std::invalid_argument("the text is not UTF-8, from byte " +
                                std::to_string(utf8::valid_prefix(text)));
  }
  const TokenizerEngine& engine = tokenizer.engine();
  if (add_special_tokens) ids.append(engine.prefix_ids());
  const std::size_t hits = engine.encode(text, ids, {tokenizer.splits_special_tokens()});
  if (add_special_tokens) ids.append(engine.suffix_ids());
  return hits;
}

/// Several ranks may save at once, and the old file may be a link into the hub's cache.
void publish_file(const fs::path& path, std::string_view content) {
  static std::atomic<unsigned> count = 0;
  const fs::path draft = path.string() + "." + std::to_string(getpid()) + "-" + std::to_string(count++);
  try {
    File::create(draft).write(content);
    rename_path(draft, path);
  } catch (const fs::filesystem_error&) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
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
  encode_checked(*this, text, add_special_tokens, *ids);
  return {ids->begin(), ids->end()};
}

TokenRows Tokenizer::encode_batch(std::span<const std::string_view> texts,
                                  const BatchOptions& options) const {
  const auto encode = [&](std::string_view text, Buffer<TokenId>& ids) {
    return encode_checked(*this, text, options.add_special_tokens, ids);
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
    publish_file(paths.emplace_back(folder / name), content);
  }
  return paths;
}

}  // namespace tokenmill
