#pragma once

#include <cstdint>
#include <list>

#include "base/pages.h"

namespace tokenmill {

/// Room for one reply. Large ones share huge pages: faulting in small pages took a quarter of a reader's
/// time.
class RequestMemory {
 public:
  explicit RequestMemory(std::uint64_t size);
  RequestMemory(const RequestMemory&) = delete;
  RequestMemory& operator=(const RequestMemory&) = delete;
  ~RequestMemory();

  /// How much it takes for that size.
  static std::uint64_t cost_of(std::uint64_t size) noexcept;

  char* data() const noexcept { return data_; }

 private:
  friend struct SharedPages;
  struct SharedPage {
    Pages memory;
    /// One bit for each of its equal slots.
    std::uint32_t taken = 0;
  };

  Pages own_;
  /// 0 if it has its own memory.
  unsigned slots_in_page_;
  unsigned slot_ = 0;
  std::list<SharedPage>::iterator page_;
  char* data_;
};

}  // namespace tokenmill
