#include "tokenizer/models/unigram.h"

#include <algorithm>
#include <bit>

#include "base/scratch.h"
#include "base/utf8.h"
#include "tokenizer/refusal.h"

namespace tokenmill {
namespace {

constexpr double kUnknownPenalty = 10;

}  // namespace

Unigram::Unigram(ModelSpec source)
    : Model(std::move(source)),
      byte_fallback_(spec().options["byte_fallback"].bool_or(false)),
      fallback_ids_(fallback_ids()) {
  const std::vector<double>& scores = spec().scores;
  if (scores.size() != vocabulary().id_limit())
    throw JsonError("each token of a Unigram model needs a score");
  if (const Json& id = spec().options["unk_id"]; !id.is_null()) {
    if (id.as_count() >= scores.size()) throw JsonError("unk_id is outside the vocabulary");
    unknown_ = static_cast<TokenId>(id.as_count());
  }
  if (vocabulary().longest_token() > Path::kLongestToken) refuse("a Unigram token of more than 2,047 bytes");
  if (!scores.empty()) unknown_score_ = std::ranges::min(scores) - kUnknownPenalty;
  compile_tables(
      [&](Image& image) { image(trie_); },
      [&] {
        std::vector<Trie::Key> keys;
        vocabulary().for_each([&](std::string_view token, TokenId id) { keys.push_back({token, id}); });
        trie_ = Trie(std::move(keys));
      });
}

// Sums are rounded and ties keep the earlier start, so the order of these steps is part of the result.
void Unigram::find_paths(std::string_view piece, Path* paths) const {
  const double* scores = spec().scores.data();
  // A sum is needed only until the position passes it, so the sums share a ring.
  const std::size_t ring_mask = std::bit_ceil(vocabulary().longest_token() + 5) - 1;
  Scratch<double> ring;
  double* sums = ring->prepare(ring_mask + 1);
  sums[0] = 0;
  std::fill_n(paths, piece.size() + 1, Path{});
  for (std::size_t at = 0; at < piece.size();) {
    const double so_far = sums[at & ring_mask];
    const auto offer = [&](std::size_t size, TokenId id, double score) {
      Path& path = paths[at + size];
      double& sum = sums[(at + size) & ring_mask];
      if (path.size != 0 && score + so_far <= sum) return false;
      sum = score + so_far;
      path = {static_cast<std::uint32_t>(size), id};
      return true;
    };
    const std::size_t char_size = utf8::decode(&piece[at]).size;
    bool is_known = false;
    trie_.for_each_prefix(piece.substr(at), [&](Trie::Match match) {
      offer(match.size, match.value, scores[match.value]);
      is_known = is_known || match.size == char_size;
    });
    if (!is_known && offer(char_size, unknown_, unknown_score_)) {
      require_unknown(unknown_, piece.substr(at, char_size));
    }
    at += char_size;
  }
}

// Appends backwards, like encode().
void Unigram::encode_unknown(std::string_view piece, Span run, Buffer<TokenId>& ids,
                             Buffer<Span>* spans) const {
  const std::string_view text = piece.substr(run.begin, run.end - run.begin);
  const auto has_token = [&](unsigned char byte) { return fallback_ids_[byte] != kNoToken; };
  const auto append = [&](TokenId id) {
    ids.push_back(id);
    if (spans != nullptr) spans->push_back(run);
  };
  if (const TokenId id = vocabulary().find(text); id != kNoToken) return append(id);
  if (!byte_fallback_ || !std::ranges::all_of(text, has_token)) return append(unknown_);
  for (std::size_t i = text.size(); i-- > 0;) append(fallback_ids_[static_cast<unsigned char>(text[i])]);
}

void Unigram::encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const {
  Scratch<Path> scratch;
  Path* paths = scratch->prepare(piece.size() + 1);
  find_paths(piece, paths);
  const std::size_t first = ids.size();
  for (std::size_t end = piece.size(); end > 0;) {
    std::size_t begin = end - paths[end].size;
    if (paths[end].id == unknown_) {
      while (begin > 0 && paths[begin].id == unknown_) begin -= paths[begin].size;
      encode_unknown(piece, {begin, end}, ids, spans);
    } else {
      ids.push_back(paths[end].id);
      if (spans != nullptr) spans->push_back({begin, end});
    }
    end = begin;
  }
  std::reverse(ids.begin() + first, ids.end());
  if (spans != nullptr) std::reverse(spans->end() - (ids.size() - first), spans->end());
}

std::string_view Unigram::token_for(TokenId id, std::string_view matched) const {
  return id == unknown_ ? matched : Model::token_for(id, matched);
}

}  // namespace tokenmill
