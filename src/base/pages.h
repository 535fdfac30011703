#pragma once

#include <cstddef>

namespace tokenmill {

inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

/// An owned block of memory, aligned to a cache line. Large blocks come straight from the kernel, in huge
/// pages where it has them: fresh memory fills about five times as fast, and prefetches miss the TLB less.
class Pages {
 public:
  enum class Fill { anything, zeros };

  Pages() = default;
  /// May round the size up. Throws std::bad_alloc.
  explicit Pages(std::size_t size, Fill fill = Fill::anything);
  Pages(Pages&& other) noexcept;
  Pages& operator=(Pages&& other) noexcept;
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  /// Enlarges the block to at least `size` bytes, keeping the first `keep`. The address may change.
  void grow(std::size_t size, std::size_t keep);

  void* data() const noexcept { return data_; }
  std::size_t size() const noexcept { return size_; }

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace tokenmill
