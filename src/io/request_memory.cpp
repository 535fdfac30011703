#include "io/request_memory.h"

#include <array>
#include <bit>

#include "io/io_lock.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kMaxSlots = 16;
constexpr std::uint64_t kSlotAlignment = 4096;

unsigned slots_for(std::uint64_t size) {
  const std::uint64_t blocks = (size + kSlotAlignment - 1) / kSlotAlignment;
  const std::uint64_t slots = blocks == 0 ? 0 : kHugePageBytes / kSlotAlignment / blocks;
  return slots < 2 || slots > kMaxSlots ? 0 : static_cast<unsigned>(slots);
}

}  // namespace

/// By their count of slots. A page that has a free one comes before those that are full.
struct SharedPages {
  static std::list<RequestMemory::SharedPage>& with(unsigned slots) {
    static auto& pages = *new std::array<std::list<RequestMemory::SharedPage>, kMaxSlots + 1>;
    return pages[slots];
  }
};

RequestMemory::RequestMemory(std::uint64_t size) : slots_in_page_(slots_for(size)) {
  if (slots_in_page_ == 0) {
    own_ = Pages(size);
    data_ = static_cast<char*>(own_.data());
    return;
  }
  const auto is_full = [this](const SharedPage& page) { return page.taken == (1U << slots_in_page_) - 1; };
  const auto lock = lock_request_memory();
  auto& pages = SharedPages::with(slots_in_page_);
  if (pages.empty() || is_full(pages.front())) pages.push_front({Pages(kHugePageBytes)});
  page_ = pages.begin();
  slot_ = static_cast<unsigned>(std::countr_one(page_->taken));
  page_->taken |= 1U << slot_;
  if (is_full(*page_)) pages.splice(pages.end(), pages, page_);
  data_ = static_cast<char*>(page_->memory.data()) +
          slot_ * (kHugePageBytes / kSlotAlignment / slots_in_page_) * kSlotAlignment;
}

RequestMemory::~RequestMemory() {
  if (slots_in_page_ == 0) return;
  const auto lock = lock_request_memory();
  auto& pages = SharedPages::with(slots_in_page_);
  page_->taken &= ~(1U << slot_);
  page_->taken == 0 ? void(pages.erase(page_)) : pages.splice(pages.begin(), pages, page_);
}

std::uint64_t RequestMemory::cost_of(std::uint64_t size) noexcept {
  const unsigned slots = slots_for(size);
  return slots == 0 ? size : kHugePageBytes / slots;
}

}  // namespace tokenmill
