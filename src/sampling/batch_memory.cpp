#include "sampling/batch_memory.h"

#include <algorithm>
#include <new>

namespace tokenmill {
namespace {

constexpr std::size_t kMaxSpares = 64;

}  // namespace

Pages BatchMemory::Spares::take(std::size_t bytes) {
  if (const std::unique_lock lock(mutex, std::try_to_lock); lock) {
    blocks.reserve(kMaxSpares);
    // The latest is the likeliest to be in the processor's cache.
    const auto found = std::find_if(blocks.rbegin(), blocks.rend(), [bytes](const Pages& block) {
      return block.size() >= bytes && block.size() / 2 <= bytes;
    });
    if (found != blocks.rend()) {
      Pages block = std::move(*found);
      blocks.erase(found.base() - 1);
      return block;
    }
  }
  return Pages(bytes);
}

void BatchMemory::Spares::give(Pages block) noexcept {
  const std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) return;
  if (blocks.size() == kMaxSpares) blocks.erase(blocks.begin());
  if (blocks.size() < blocks.capacity()) blocks.push_back(std::move(block));
}

void* BatchMemory::add(Batch& batch, std::string name, Dtype dtype, std::vector<std::size_t> shape) const {
  std::size_t bytes = size_of(dtype);
  for (const std::size_t side : shape) {
    if (__builtin_mul_overflow(bytes, side, &bytes) || bytes > std::size_t{1} << 48) throw std::bad_alloc();
  }
  struct Loan {
    Loan(Pages taken, const std::shared_ptr<Spares>& from) : block(std::move(taken)), lender(from) {}
    ~Loan() {
      if (const auto spares = lender.lock()) spares->give(std::move(block));
    }
    Pages block;
    std::weak_ptr<Spares> lender;
  };
  const auto loan = std::make_shared<Loan>(spares_->take(std::max<std::size_t>(bytes, 1)), spares_);
  batch.arrays.push_back({std::move(name), dtype, std::move(shape), {loan, loan->block.data()}});
  return loan->block.data();
}

}  // namespace tokenmill
