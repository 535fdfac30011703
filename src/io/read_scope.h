#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace tokenmill {

/// While it lives, the cells that this thread reads from a remote dataset lie in memory, and are valid only
/// that long. Without one they are valid as long as the dataset, and so are kept on the disk until then.
/// It costs a local dataset nothing.
class ReadScope {
 public:
  ReadScope() noexcept;
  ReadScope(const ReadScope&) = delete;
  ReadScope& operator=(const ReadScope&) = delete;
  ~ReadScope();

  /// The innermost, or null.
  static ReadScope* current() noexcept;

  void keep(std::shared_ptr<const void> memory);
  /// For cells that must outlive the scope: they are valid as long as the result.
  std::vector<std::shared_ptr<const void>> take() noexcept { return std::move(kept_); }

 private:
  ReadScope* outer_;
  std::vector<std::shared_ptr<const void>> kept_;
};

}  // namespace tokenmill
