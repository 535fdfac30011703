#include "tokenizer/models/bpe.h"

#include <algorithm>

#include "base/scratch.h"
#include "base/utf8.h"
#include "tokenizer/models/merging.h"
#include "tokenizer/refusal.h"
#include "tokenizer/text/byte_alphabet.h"

namespace tokenmill {

/// Collects the first symbols of pieces at the end of the ids, and merges them there.
class Bpe::Symbols {
 public:
  Symbols(const Bpe& model, Buffer<TokenId>& ids, Buffer<Span>* spans)
      : model_(model),
        table_(model.table_.view()),
        ids_(ids),
        spans_(spans),
        base_(ids.size()),
        first_(base_) {}

  /// A whole run. False, with nothing added, if a byte has no token.
  bool add_bytes(std::string_view piece) {
    TokenId* const symbols = ids_.prepare(piece.size());
    const std::size_t count =
        model_.byte_symbols_.split(piece, table_, symbols, ranks_->prepare(piece.size()));
    ids_.commit(symbols + count);
    close_run();
    return count != 0;
  }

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

  /// No merge will join what has been added to what follows.
  void end_run() {
    flush_unknown();
    const std::size_t count = ids_.size() - first_;
    const TokenId* ids = ids_.data() + first_;
    std::uint32_t* ranks = ranks_->prepare(count);
    for (std::size_t i = 0; i + 1 < count; ++i) ranks[i] = table_.rank(ids[i], ids[i + 1]);
    close_run();
  }

  /// Turns the symbols into tokens. `ends` are places in the ids, in order, and move with them.
  void merge(std::span<std::size_t> ends) {
    ranks_->prepare(kRankPadding);
    TokenId* const ids = ids_.data();
    merge_runs(model_.table_, ids + base_, ranks_->data(), runs_->span());
    if (spans_ != nullptr) join_spans();
    // The ranks are done with, and their room takes the count of tokens up to each symbol.
    std::uint32_t* const kept_before = ranks_->data();
    std::size_t kept = base_;
    const std::size_t size = ids_.size();
    for (std::size_t at = base_; at < size; ++at) {
      kept_before[at - base_] = static_cast<std::uint32_t>(kept - base_);
      const TokenId id = ids[kept] = ids[at];
      kept += static_cast<std::size_t>(id != kNoToken);
    }
    for (std::size_t& end : ends) end = end == size ? kept : base_ + kept_before[end - base_];
    ids_.resize(kept);
  }

 private:
  void close_run() {
    const std::size_t count = ids_.size() - first_;
    *runs_->prepare(1) = {first_ - base_, count};
    runs_->commit(runs_->end() + (count > 1 ? 1 : 0));
    first_ = ids_.size();
    ranks_->resize(first_ - base_);
  }

  void join_spans() {
    const std::size_t count = ids_.size() - base_;
    Span* const spans = spans_->end() - count;
    std::size_t kept = 0;
    for (std::size_t i = 0; i < count; ++i) {
      if (ids_[base_ + i] != kNoToken) spans[kept++].begin = spans[i].begin;
      spans[kept - 1].end = spans[i].end;
    }
    spans_->commit(spans + kept);
  }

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
  MergeTable::View table_;
  Buffer<TokenId>& ids_;
  Buffer<Span>* spans_;
  Scratch<std::uint32_t> ranks_;
  Scratch<SymbolRun> runs_;
  /// Where the symbols start in the ids, and where those of the open run do.
  std::size_t base_;
  std::size_t first_;
  std::size_t offset_ = 0;
  std::size_t unknown_size_ = 0;
};

Bpe::Bpe(ModelSpec source)
    : Model(std::move(source)),
      prefix_(spec().options["continuing_subword_prefix"].string_or("")),
      suffix_(spec().options["end_of_word_suffix"].string_or("")),
      ignore_merges_(spec().options["ignore_merges"].bool_or(false)),
      fuse_unknown_(spec().options["fuse_unk"].bool_or(false)),
      byte_fallback_(spec().options["byte_fallback"].bool_or(false)),
      fallback_ids_(fallback_ids()) {
  if (const Json& dropout = spec().options["dropout"]; !dropout.is_null() && dropout.as_number() != 0) {
    refuse("BPE dropout, which gives random ids,");
  }
  if (const Json& token = spec().options["unk_token"]; !token.is_null()) {
    unknown_ = vocabulary().find(token.as_string());
  }
  compile_tables([this](CompiledTables& compiled) { compiled(table_, char_ids_, byte_symbols_, junctions_); },
                 [this] { compile(); });
}

void Bpe::compile() {
  table_ = MergeTable(spec().merges);
  byte_symbols_ = ByteSymbols(spec(), table_.view());
  std::vector<TokenId>& char_ids = char_ids_.edit();
  char_ids.assign(0x10000, kNoToken);
  vocabulary().for_each([&](std::string_view token, TokenId id) {
    if (token.empty() || token.size() > 3) return;
    if (const utf8::Char c = utf8::decode(token.data()); c.size == token.size()) char_ids[c.value] = id;
  });
  if (merges_follow_characters()) junctions_ = Junctions(spec());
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
  add_characters(piece, symbols);
  symbols.merge({});
}

void Bpe::add_characters(std::string_view piece, Symbols& symbols) const {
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
      if (!junctions_.empty() && !junctions_.may_join(previous, c.value)) symbols.end_run();
      symbols.add_known(id, c.size);
    }
    previous = c.value;
  }
  symbols.end_run();
}

void Bpe::find_whole(std::span<const std::string_view> pieces, bool as_bytes, TokenId* ids) const {
  if (!as_bytes) return vocabulary().find_all(pieces, ids);
  // One byte more than the longest token tells as much as the whole piece.
  const std::size_t enough = vocabulary().longest_token() + 1;
  std::size_t bytes = 0;
  for (const std::string_view piece : pieces) bytes += std::min(piece.size(), enough);
  Scratch<char> spelled;
  Scratch<std::string_view> tokens;
  char* out = spelled->prepare(2 * bytes);
  for (const std::string_view piece : pieces) {
    char* const start = std::exchange(out, byte_alphabet::spell(piece.substr(0, enough), out));
    tokens->push_back({start, out});
  }
  vocabulary().find_all(tokens->span(), ids);
}

void Bpe::encode_all(std::span<const std::string_view> pieces, bool as_bytes, Buffer<TokenId>& ids,
                     std::size_t* ends) const {
  Scratch<TokenId> whole;
  if (ignore_merges_) find_whole(pieces, as_bytes, whole->prepare(pieces.size()));
  const bool has_affixes = !prefix_.empty() || !suffix_.empty();
  Symbols symbols(*this, ids, nullptr);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (ignore_merges_ && (*whole)[i] != kNoToken) {
      symbols.add_known((*whole)[i], 0);
      symbols.end_run();
    } else if (!as_bytes) {
      add_characters(pieces[i], symbols);
    } else if (has_affixes || !symbols.add_bytes(pieces[i])) {
      add_characters(byte_alphabet::spell(pieces[i]), symbols);
    }
    ends[i] = ids.size();
  }
  symbols.merge({ends, pieces.size()});
}

}  // namespace tokenmill
