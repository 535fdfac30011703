#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace tokenmill {

class PieceTable;

/// Remembers the ids of the pieces that one tokenizer has met. Safe to share between threads and across fork.
class PieceCache {
 public:
  static constexpr std::size_t kDefaultBudget = std::size_t{128} << 20;

  /// Bounds the tables of all caches in the process together; 0 turns caching off. A table that is being
  /// replaced comes on top of that for a moment, and each cache may always have its smallest table.
  static void set_budget(std::size_t bytes);
  static bool is_on();

  PieceCache();
  PieceCache(const PieceCache&) = delete;
  PieceCache& operator=(const PieceCache&) = delete;
  ~PieceCache();

  /// The current table, which lives until this thread asks any cache for its table again.
  PieceTable& table() const;

 private:
  void replace(const PieceTable& full) const;

  mutable std::shared_ptr<PieceTable> table_;
  /// The same table, to be compared without a lock.
  mutable std::atomic<PieceTable*> current_;
};

}  // namespace tokenmill
