#include "tokenizer/models/unigram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/ascii.h"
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
  if (!scores.empty()) {
    const auto [lowest, highest] = std::ranges::minmax(scores);
    unknown_score_ = lowest - kUnknownPenalty;
    largest_score_ = std::max(-unknown_score_, highest);
  }
  compile_tables([this](CompiledTables& compiled) { compiled(trie_, meets_letter_); }, [this] { compile(); });
}

void Unigram::compile() {
  std::vector<Trie::Key> keys;
  vocabulary().for_each([&](std::string_view token, TokenId id) {
    keys.push_back({token, id});
    for (std::size_t at = 1; at < token.size(); ++at) {
      if (is_ascii_letter(token[at])) meets_letter_[static_cast<unsigned char>(token[at - 1])] = 1;
      if (is_ascii_letter(token[at - 1])) meets_letter_[static_cast<unsigned char>(token[at])] = 1;
    }
  });
  trie_ = Trie(std::move(keys));
}

// Unknown tokens fuse, so the sign must never be a part of one.
bool Unigram::stays_apart_from_letters(char sign) const {
  return meets_letter_[static_cast<unsigned char>(sign)] == 0 && vocabulary().find({&sign, 1}) != kNoToken &&
         unknown_ != kNoToken &&
         vocabulary().token(unknown_).value_or("").find(sign) == std::string_view::npos;
}

// Sums are rounded and ties keep the earlier start, so the order of these steps is part of the result.
double Unigram::find_paths(std::string_view piece, Path* paths) const {
  const double* scores = spec().scores.data();
  // A sum is needed only until the position passes it, so the sums share a ring.
  const std::size_t ring_mask = std::bit_ceil(vocabulary().longest_token() + 5) - 1;
  Scratch<double> ring;
  double* sums = ring->prepare(ring_mask + 1);
  sums[0] = 0;
  double closest = std::numeric_limits<double>::infinity();
  std::fill_n(paths, piece.size() + 1, Path{});
  for (std::size_t at = 0; at < piece.size();) {
    const double so_far = sums[at & ring_mask];
    const auto offer = [&](std::size_t size, TokenId id, double score) {
      Path& path = paths[at + size];
      double& sum = sums[(at + size) & ring_mask];
      if (path.size != 0) {
        closest = std::min(closest, std::abs(score + so_far - sum));
        if (score + so_far <= sum) return false;
      }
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
  return closest;
}

// Appends backwards, like follow_best_path().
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
  follow_best_path(piece, paths, ids, spans);
}

void Unigram::encode_inside_word(std::string_view piece, std::size_t word_size, Buffer<TokenId>& ids) const {
  // Each of a sum's additions is off by at most half an epsilon of the largest sum. A comparison has two
  // sums, both here and in the whole word, and twice that is allowed for.
  const auto additions = static_cast<double>(word_size);
  const double largest_sum = additions * largest_score_;
  const double doubt = 4 * additions * largest_sum * std::numeric_limits<double>::epsilon();
  Scratch<Path> scratch;
  Path* paths = scratch->prepare(piece.size() + 1);
  if (find_paths(piece, paths) > doubt) return follow_best_path(piece, paths, ids, nullptr);
  ids.push_back(kNoToken);
}

void Unigram::follow_best_path(std::string_view piece, const Path* paths, Buffer<TokenId>& ids,
                               Buffer<Span>* spans) const {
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
