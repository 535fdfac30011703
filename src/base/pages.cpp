#include "base/pages.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <new>
#include <utility>

namespace tokenmill {
namespace {

constexpr std::align_val_t kCacheLine{64};

bool is_mapped([[maybe_unused]] std::size_t size) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return false;  // The sanitizers see overruns and reuse only in heap blocks.
#else
  return size >= kHugePageBytes;
#endif
}

std::size_t round_to_huge_pages(std::size_t size) {
  return (size + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
}

void* map_aligned(std::size_t size) {
  void* raw =
      mmap(nullptr, size + kHugePageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (raw == MAP_FAILED) throw std::bad_alloc();
  const auto address = reinterpret_cast<std::uintptr_t>(raw);
  const std::size_t head = round_to_huge_pages(address) - address;
  char* start = static_cast<char*>(raw) + head;
  if (head != 0) munmap(raw, head);
  munmap(start + size, kHugePageBytes - head);
#ifdef MADV_HUGEPAGE
  madvise(start, size, MADV_HUGEPAGE);
#endif
  return start;
}

}  // namespace

Pages::Pages(std::size_t size, Fill fill) : size_(size) {
  if (is_mapped(size)) {
    size_ = round_to_huge_pages(size);
    data_ = map_aligned(size_);
  } else {
    data_ = ::operator new(size, kCacheLine);
    if (fill == Fill::zeros) std::memset(data_, 0, size);
  }
}

Pages::Pages(Pages&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}

Pages& Pages::operator=(Pages&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

Pages::~Pages() {
  if (is_mapped(size_)) {
    munmap(data_, size_);
  } else {
    ::operator delete(data_, kCacheLine);
  }
}

void Pages::grow(std::size_t size, std::size_t keep) {
  Pages larger(size);
#ifdef MREMAP_FIXED
  // Moving the pages needs neither a copy nor memory for both blocks at once.
  if (is_mapped(size_) &&
      mremap(data_, size_, larger.size_, MREMAP_MAYMOVE | MREMAP_FIXED, larger.data_) != MAP_FAILED) {
    data_ = std::exchange(larger.data_, nullptr);
    size_ = std::exchange(larger.size_, 0);
    return;
  }
#endif
  if (keep != 0) std::memcpy(larger.data_, data_, keep);
  *this = std::move(larger);
}

}  // namespace tokenmill
