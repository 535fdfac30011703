#include "tokenizer/models/sentencepiece.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/scratch.h"
#include "base/utf8.h"

namespace tokenmill {
namespace {

using ByteIds = std::optional<std::array<TokenId, 256>>;

bool is_kind(std::string_view kinds, TokenId id, PieceKind kind) {
  return id < kinds.size() && kinds[id] == static_cast<char>(kind);
}

ByteIds byte_ids_for(const Json& options, const std::array<TokenId, 256>& ids) {
  if (!options["byte_fallback"].as_bool()) return std::nullopt;
  if (std::ranges::count(ids, kNoToken) != 0) throw JsonError("byte fallback needs a piece for every byte");
  return ids;
}

/// Writes tokens in order. Unknown text becomes bytes or, without those, one token for each run.
class Output {
 public:
  Output(std::string_view piece, TokenId unknown, const ByteIds& bytes, Buffer<TokenId>& ids,
         Buffer<Span>* spans)
      : piece_(piece), unknown_(unknown), bytes_(bytes), ids_(ids), spans_(spans) {}

  void add(TokenId id, Span span) {
    const bool continues = std::exchange(last_, id) == id;
    if (id == unknown_ && bytes_) {
      for (std::size_t at = span.begin; at < span.end; ++at) {
        push((*bytes_)[static_cast<unsigned char>(piece_[at])], span);
      }
    } else if (id != unknown_ || !continues) {
      push(id, span);
    } else if (spans_ != nullptr) {
      (spans_->end() - 1)->end = span.end;
    }
  }

 private:
  void push(TokenId id, Span span) {
    ids_.push_back(id);
    if (spans_ != nullptr) spans_->push_back(span);
  }

  std::string_view piece_;
  TokenId unknown_;
  const ByteIds& bytes_;
  Buffer<TokenId>& ids_;
  Buffer<Span>* spans_;
  TokenId last_ = kNoToken;
};

struct Candidate {
  double score;
  std::size_t left;
  std::size_t end;
  TokenId result;

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && left > other.left);
  }
};

}  // namespace

/// Its span is empty once it has been merged into the one before.
struct SentencePieceBpe::Symbol {
  Span span;
  std::size_t previous;
  std::size_t next;
  TokenId id;
};

SentencePieceBpe::SentencePieceBpe(ModelSpec source)
    : Bpe(std::move(source)),
      kinds_(spec().options.at("kinds").as_string()),
      unknown_id_(vocabulary().find(spec().options.at("unk_token").as_string())),
      byte_ids_(byte_ids_for(spec().options, fallback_ids())) {
  if (kinds_.size() != spec().scores.size()) throw JsonError("each piece needs a kind and a score");
  require_unknown(unknown_id_, "");
  std::vector<Trie::Key> keys;
  std::vector<bool> is_checked(0x110000);
  vocabulary().for_each([&](std::string_view token, TokenId id) {
    if (is_kind(kinds_, id, PieceKind::user_defined)) keys.push_back({token, id});
    for (std::size_t at = 0; is_mergeable(id) && at < token.size();) {
      const utf8::Char c = utf8::decode(&token[at]);
      if (!is_checked[c.value] && !is_mergeable(vocabulary().find(token.substr(at, c.size)))) {
        merges_tell_all_ = false;
      }
      is_checked[c.value] = true;
      at += c.size;
    }
  });
  merges_tell_all_ = merges_tell_all_ && keys.empty();
  user_defined_ = Trie(std::move(keys));
}

bool SentencePieceBpe::is_mergeable(TokenId id) const { return is_kind(kinds_, id, PieceKind::normal); }

void SentencePieceBpe::merge(std::string_view piece, std::span<Symbol> symbols) const {
  Scratch<Candidate> heap;
  const auto consider = [&](std::size_t left) {
    if (left >= symbols.size() || symbols[left].next >= symbols.size()) return;
    const std::size_t begin = symbols[left].span.begin;
    const std::size_t end = symbols[symbols[left].next].span.end;
    const TokenId id = vocabulary().find(piece.substr(begin, end - begin));
    if (!is_mergeable(id)) return;
    heap->push_back({spec().scores[id], left, end, id});
    std::push_heap(heap->begin(), heap->end());
  };
  for (std::size_t i = 0; i < symbols.size(); ++i) consider(i);
  while (!heap->empty()) {
    std::pop_heap(heap->begin(), heap->end());
    const Candidate best = *(heap->end() - 1);
    heap->resize(heap->size() - 1);
    Symbol& left = symbols[best.left];
    if (left.span.end == 0 || left.next >= symbols.size() || symbols[left.next].span.end != best.end)
      continue;
    symbols[left.next].span = {};
    left = {{left.span.begin, best.end}, left.previous, symbols[left.next].next, best.result};
    if (left.next < symbols.size()) symbols[left.next].previous = best.left;
    consider(left.previous);
    consider(best.left);
  }
}

void SentencePieceBpe::encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const {
  Output output(piece, unknown_id_, byte_ids_, ids, spans);
  Scratch<Symbol> symbols;
  const auto flush = [&] {
    merge(piece, {symbols->data(), symbols->size()});
    for (const Symbol& symbol : *symbols) {
      if (symbol.span.end != 0) output.add(symbol.id, symbol.span);
    }
    symbols->clear();
  };
  const Junctions* cuts = junctions();
  char32_t previous = 0;
  for (std::size_t at = 0; at < piece.size();) {
    if (const Trie::Match match = user_defined_.longest_prefix(piece.substr(at)); match.size != 0) {
      flush();
      output.add(match.value, {at, at + match.size});
      at += match.size;
      continue;
    }
    const utf8::Char c = utf8::decode(&piece[at]);
    if (cuts != nullptr && !cuts->may_join(previous, c.value)) flush();
    const TokenId id = vocabulary().find(piece.substr(at, c.size));
    const std::size_t index = symbols->size();
    symbols->push_back({{at, at + c.size}, index - 1, index + 1, is_mergeable(id) ? id : unknown_id_});
    previous = c.value;
    at += c.size;
  }
  flush();
}

/// The last token of the best path to a position.
struct SentencePieceUnigram::Path {
  float score;
  std::uint32_t size;
  TokenId id;
};

SentencePieceUnigram::SentencePieceUnigram(ModelSpec source)
    : Model(std::move(source)),
      scores_(spec().scores.begin(), spec().scores.end()),
      unknown_id_(static_cast<TokenId>(spec().options.at("unk_id").as_count())),
      byte_ids_(byte_ids_for(spec().options, fallback_ids())) {
  const std::string& kinds = spec().options.at("kinds").as_string();
  if (kinds.size() != scores_.size()) throw JsonError("each piece needs a kind and a score");
  if (unknown_id_ >= scores_.size()) throw JsonError("unk_id is outside the vocabulary");
  std::vector<Trie::Key> keys;
  float lowest = std::numeric_limits<float>::max();
  vocabulary().for_each([&](std::string_view token, TokenId id) {
    if (is_kind(kinds, id, PieceKind::user_defined)) {
      scores_[id] = static_cast<float>(0.1 * static_cast<double>(token.size() - 1));
    } else if (is_kind(kinds, id, PieceKind::normal)) {
      lowest = std::min(lowest, scores_[id]);
    } else {
      return;
    }
    keys.push_back({token, id});
  });
  unknown_score_ = lowest - 10;
  trie_ = Trie(std::move(keys));
}

void SentencePieceUnigram::find_paths(std::string_view piece, Path* paths) const {
  // Past this sum, the library starts again from zero to keep its precision.
  constexpr float kLargestSum = 100'000;
  std::fill_n(paths, piece.size() + 1, Path{});
  for (std::size_t at = 0, reached = 0; at < piece.size();) {
    if (const float sum = paths[at].score; std::abs(sum) > kLargestSum) {
      for (std::size_t i = at; i <= reached; ++i) paths[i].score -= sum;
    }
    const auto offer = [&, so_far = paths[at].score](std::size_t size, TokenId id, float score) {
      Path& path = paths[at + size];
      if (path.size == 0 || score + so_far > path.score)
        path = {score + so_far, static_cast<std::uint32_t>(size), id};
      reached = std::max(reached, at + size);
    };
    const std::size_t char_size = utf8::decode(&piece[at]).size;
    bool is_known = false;
    trie_.for_each_prefix(piece.substr(at), [&](Trie::Match match) {
      offer(match.size, match.value, scores_[match.value]);
      is_known = is_known || match.size == char_size;
    });
    if (!is_known) offer(char_size, unknown_id_, unknown_score_);
    at += char_size;
  }
}

void SentencePieceUnigram::encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const {
  Scratch<Path> scratch;
  Path* paths = scratch->prepare(piece.size() + 1);
  find_paths(piece, paths);
  Scratch<std::size_t> ends;
  for (std::size_t end = piece.size(); end > 0; end -= paths[end].size) ends->push_back(end);
  Output output(piece, unknown_id_, byte_ids_, ids, spans);
  for (std::size_t i = ends->size(); i-- > 0;) {
    const std::size_t end = ends->data()[i];
    output.add(paths[end].id, {end - paths[end].size, end});
  }
}

}  // namespace tokenmill
