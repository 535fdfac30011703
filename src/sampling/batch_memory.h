#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

#include "base/pages.h"
#include "tokenmill/loader.h"

namespace tokenmill {

/// Memory for arrays, which comes back here when their holder lets go: fresh pages would cost more than
/// filling them does. Threads may share one.
class BatchMemory {
 public:
  /// Adds an array to the batch, and returns its uninitialized numbers.
  template <typename T>
  T* add(Batch& batch, std::string name, std::vector<std::size_t> shape) const {
    return static_cast<T*>(add(batch, std::move(name), dtype_of<T>(), std::move(shape)));
  }

 private:
  struct Spares {
    /// Only ever tried, so that a forked process cannot wait for a thread that it lacks.
    std::mutex mutex;
    std::vector<Pages> blocks;

    Pages take(std::size_t bytes);
    void give(Pages block) noexcept;
  };

  template <typename T>
  static constexpr Dtype dtype_of() {
    if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Dtype::float32 : Dtype::float64;
    if constexpr (sizeof(T) < 4) return sizeof(T) == 1 ? Dtype::uint8 : Dtype::int16;
    return sizeof(T) == 4 ? Dtype::int32 : Dtype::int64;
  }

  void* add(Batch& batch, std::string name, Dtype dtype, std::vector<std::size_t> shape) const;

  std::shared_ptr<Spares> spares_ = std::make_shared<Spares>();
};

}  // namespace tokenmill
