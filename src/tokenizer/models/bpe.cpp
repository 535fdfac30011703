#include "tokenizer/models/bpe.h"

#include <algorithm>

#include "base/scratch.h"
#include "base/utf8.h"
#include "tokenizer/models/merging.h"
#include "tokenizer/refusal.h"
#include "tokenizer/text/byte_alphabet.h"

namespace tokenmill {

/// Collects a piece's first symbols at the end of the ids, and merges them there.
class Bpe::Symbols {
 public:
  Symbols(const Bpe& model, Buffer<TokenId>& ids, Buffer<Span>* spans)
      : model_(model), ids_(ids), spans_(spans), first_(ids.size()) {}

  void add_known(TokenId id, std::size_t size) {
    flush_unknown();
    add(id, size);
  }

  /// As in the reference, fallback bytes overtake an unknown token that is still open.
  void add_other(std::string_view spelling, std::size_t size) {
    const auto has_token = [&](unsigned char byte) { return model_.fallback_ids_[byte] != kNoToken; };
    if (model_.byte_fallback_ && std::ranges::all_of(spelling, has_token)) {
      for (const unsigned char byte : spelling) add(model_.fallback_ids_[byte], 1);
    } else if (model_.unknown_) {
      require_unknown(*model_.unknown_, spelling);
      if (!model_.fuse_unknown_) flush_unknown();
      unknown_size_ += size;
    }
  }

  /// Merges the symbols added since the last call.
  void merge() {
    flush_unknown();
    const std::size_t count = ids_.size() - first_;
    if (count > 1) {
      TokenId* ids = ids_.data() + first_;
      std::uint32_t* ranks = ranks_->prepare(count);
      for (std::size_t i = 0; i + 1 < count; ++i) ranks[i] = model_.table_.rank(ids[i], ids[i + 1]);
      const std::size_t kept = merge_symbols(model_.table_, ids, ranks, count);
      ids_.resize(first_ + kept);
      if (spans_ != nullptr) {
        Span* spans = spans_->end() - count;
        for (std::size_t i = 0; i < kept; ++i) {
          spans[i] = {spans[ranks[i]].begin, i + 1 < kept ? spans[ranks[i + 1]].begin : offset_};
        }
        spans_->commit(spans + kept);
      }
    }
    first_ = ids_.size();
  }

 private:
  // Offsets are sums of sizes, so they lag after a character that vanished. The reference's do too.
  void add(TokenId id, std::size_t size) {
    ids_.push_back(id);
    if (spans_ != nullptr) spans_->push_back({offset_, offset_ + size});
    offset_ += size;
  }

  void flush_unknown() {
    if (unknown_size_ != 0) add(*model_.unknown_, std::exchange(unknown_size_, 0));
  }

  const Bpe& model_;
  Buffer<TokenId>& ids_;
  Buffer<Span>* spans_;
  Scratch<std::uint32_t> ranks_;
  std::size_t first_;
  std::size_t offset_ = 0;
  std::size_t unknown_size_ = 0;
};

Bpe::Bpe(ModelSpec source)
    : Model(std::move(source)),
      table_(spec().merges),
      prefix_(spec().options["continuing_subword_prefix"].string_or("")),
      suffix_(spec().options["end_of_word_suffix"].string_or("")),
      ignore_merges_(spec().options["ignore_merges"].bool_or(false)),
      fuse_unknown_(spec().options["fuse_unk"].bool_or(false)),
      byte_fallback_(spec().options["byte_fallback"].bool_or(false)),
      fallback_ids_(fallback_ids()),
      char_ids_(0x10000, kNoToken),
      byte_symbols_(spec(), table_) {
  if (const Json& dropout = spec().options["dropout"]; !dropout.is_null() && dropout.as_number() != 0) {
    refuse("BPE dropout, which gives random ids,");
  }
  if (const Json& token = spec().options["unk_token"]; !token.is_null()) {
    unknown_ = vocabulary().find(token.as_string());
  }
  vocabulary().for_each([&](std::string_view token, TokenId id) {
    if (token.empty() || token.size() > 3) return;
    if (const utf8::Char c = utf8::decode(token.data()); c.size == token.size()) char_ids_[c.value] = id;
  });
  if (merges_follow_characters()) junctions_.emplace(spec());
}

// Whether each merged token stands for the very characters that it is spelled with, and no character
// vanishes.
bool Bpe::merges_follow_characters() const {
  if (!prefix_.empty() || !suffix_.empty() || vocabulary().has_shared_ids()) return false;
  if (!unknown_ && !(byte_fallback_ && std::ranges::count(fallback_ids_, kNoToken) == 0)) return false;
  std::vector<bool> stands_in(vocabulary().id_limit());
  for (const TokenId id : fallback_ids_) {
    if (id != kNoToken && byte_fallback_) stands_in[id] = true;
  }
  if (unknown_ && *unknown_ != kNoToken) stands_in[*unknown_] = true;
  return std::ranges::none_of(
      spec().merges, [&](const Merge& merge) { return stands_in[merge.left] || stands_in[merge.right]; });
}

void Bpe::encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const {
  if (const TokenId id = ignore_merges_ ? vocabulary().find(piece) : kNoToken; id != kNoToken) {
    ids.push_back(id);
    if (spans != nullptr) spans->push_back({0, piece.size()});
    return;
  }
  Symbols symbols(*this, ids, spans);
  std::string affixed;
  char32_t previous = 0;
  for (std::size_t at = 0; at < piece.size();) {
    const utf8::Char c = utf8::decode(&piece[at]);
    std::string_view spelling(&piece[at], c.size);
    const bool has_prefix = at != 0 && !prefix_.empty();
    at += c.size;
    const bool has_suffix = at == piece.size() && !suffix_.empty();
    if (has_prefix || has_suffix) {
      spelling = affixed.assign(has_prefix ? prefix_ : "").append(spelling).append(has_suffix ? suffix_ : "");
    }
    const TokenId id = has_prefix || has_suffix ? vocabulary().find(spelling) : id_of(spelling, c.value);
    if (id == kNoToken) {
      symbols.add_other(spelling, c.size);
    } else {
      // Scripts without spaces make long pieces, which fall apart into short runs here.
      if (junctions_ && !junctions_->may_join(previous, c.value)) symbols.merge();
      symbols.add_known(id, c.size);
    }
    previous = c.value;
  }
  symbols.merge();
}

void Bpe::encode_bytes(std::string_view piece, Buffer<TokenId>& ids) const {
  if (!prefix_.empty() || !suffix_.empty()) return Model::encode_bytes(piece, ids);
  if (ignore_merges_ && piece.size() <= vocabulary().longest_token()) {
    Scratch<char> spelled;
    spelled->commit(byte_alphabet::spell(piece, spelled->prepare(2 * piece.size())));
    if (const TokenId id = vocabulary().find(spelled->view()); id != kNoToken) return ids.push_back(id);
  }
  // The ranks lie behind the symbols, in room that is never committed.
  TokenId* symbols = ids.prepare(2 * piece.size());
  std::uint32_t* ranks = symbols + piece.size();
  const std::size_t count = byte_symbols_.split(piece, symbols, ranks);
  if (count == 0) return Model::encode_bytes(piece, ids);
  ids.commit(symbols + merge_symbols(table_, symbols, ranks, count));
}

}  // namespace tokenmill
