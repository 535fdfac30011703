#include "tokenmill/tokenizer.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <stdexcept>

#include "base/threads.h"
#include "base/utf8.h"
#include "tokenizer/engine.h"
#include "tokenizer/loaders/load.h"

namespace tokenmill {
namespace {

/// Enough work to pay for a thread, and little enough for Ctrl-C to feel prompt.
constexpr std::size_t kTaskBytes = 256 << 10;

void encode_checked(const TokenizerEngine& engine, std::string_view text, bool add_special_tokens,
                    Buffer<TokenId>& ids) {
  if (!utf8::is_valid(text)) {
    throw std::invalid_argument("the text is not UTF-8, from byte " +
                                std::to_string(utf8::valid_prefix(text)));
  }
  if (add_special_tokens) ids.append(engine.prefix_ids());
  engine.encode(text, ids);
  if (add_special_tokens) ids.append(engine.suffix_ids());
}

/// The first text of each task, and then the number of texts.
std::vector<std::size_t> divide(std::span<const std::string_view> texts) {
  std::vector<std::size_t> starts{0};
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    bytes += texts[i].size() + 16;
    if (bytes < kTaskBytes && i + 1 < texts.size()) continue;
    starts.push_back(i + 1);
    bytes = 0;
  }
  return starts;
}

}  // namespace

Tokenizer Tokenizer::load(const std::string& name, const TokenizerOptions& options) {
  return Tokenizer(load_engine(name, options));
}

std::vector<TokenId> Tokenizer::encode(std::string_view text, bool add_special_tokens) const {
  Scratch<TokenId> ids;
  encode_checked(*engine_, text, add_special_tokens, *ids);
  return {ids->begin(), ids->end()};
}

TokenRows Tokenizer::encode_batch(std::span<const std::string_view> texts,
                                  const BatchOptions& options) const {
  const std::vector<std::size_t> starts = divide(texts);
  const std::size_t task_count = starts.size() - 1;
  const unsigned threads = task_count <= 1 ? 1 : options.threads != 0 ? options.threads : default_threads();
  TokenRows rows;
  rows.offsets.resize(texts.size() + 1);
  const auto all = std::make_shared<Buffer<TokenId>>();
  // A task that finishes before its turn leaves its ids here, for the one that it waits for to append.
  std::vector<std::optional<std::vector<TokenId>>> early(task_count);
  std::size_t appended = 0;
  std::mutex mutex;
  parallel_for(
      task_count, threads,
      [&](std::size_t task) {
        Scratch<TokenId> ids;
        for (std::size_t i = starts[task]; i < starts[task + 1]; ++i) {
          const std::size_t before = ids->size();
          encode_checked(*engine_, texts[i], options.add_special_tokens, *ids);
          rows.offsets[i + 1] = ids->size() - before;
        }
        const std::lock_guard lock(mutex);
        if (task != appended) {
          early[task].emplace(ids->begin(), ids->end());
          return;
        }
        all->append(ids->span());
        for (++appended; appended < task_count && early[appended]; early[appended++].reset()) {
          all->append(*early[appended]);
        }
      },
      options.poll);
  std::partial_sum(rows.offsets.begin(), rows.offsets.end(), rows.offsets.begin());
  all->prepare(1);
  rows.ids = {all, all->data()};
  return rows;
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

}  // namespace tokenmill
