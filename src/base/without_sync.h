#pragma once

namespace tokenmill {

/// While one lives, its thread does not wait for the disk. For files that are checked before every use, and
/// can be made again.
class WithoutSync {
 public:
  WithoutSync() { ++scopes_; }
  WithoutSync(const WithoutSync&) = delete;
  WithoutSync& operator=(const WithoutSync&) = delete;
  ~WithoutSync() { --scopes_; }

  static bool holds() noexcept { return scopes_ != 0; }

 private:
  static inline thread_local unsigned scopes_ = 0;
};

}  // namespace tokenmill
