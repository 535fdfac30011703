#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string_view>

#include "base/function_ref.h"
#include "tokenizer/cache/piece_table.h"
#include "tokenizer/scanner/scanner.h"

namespace tokenmill {

/// Remembers the ids of the pieces that one tokenizer has met. Safe to share between threads and across fork.
class PieceCache {
 public:
  /// Appends the ids of a piece that is not in the cache. It must not use a PieceCache itself.
  using Miss = FunctionRef<void(std::string_view piece, Buffer<TokenId>& ids)>;

  static constexpr std::size_t kDefaultBudget = std::size_t{128} << 20;

  /// Bounds the tables of all caches in the process together; 0 turns caching off. A table that is being
  /// replaced comes on top of that for a moment, and each cache may always have its smallest table.
  static void set_budget(std::size_t bytes);

  PieceCache();
  PieceCache(const PieceCache&) = delete;
  PieceCache& operator=(const PieceCache&) = delete;
  ~PieceCache();

  /// Appends the ids of all pieces of a scanned window.
  void encode(const Window& window, Buffer<TokenId>& ids, Miss miss) const;

  /// Appends the ids of one piece, of any length.
  void encode(std::string_view piece, Buffer<TokenId>& ids, Miss miss) const;

 private:
  PieceTable& table() const;
  void replace(const PieceTable& full) const;

  mutable std::shared_ptr<PieceTable> table_;
  /// The same table, to be compared without a lock.
  mutable std::atomic<PieceTable*> current_;
};

}  // namespace tokenmill
