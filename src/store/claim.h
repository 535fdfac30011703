#pragma once

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>

#include "base/file.h"

namespace tokenmill {

/// The sole use of a folder, among all processes on all machines that share it. It needs no file lock, since
/// those may not reach other machines: each holder creates the next numbered file in the folder, which only
/// one can, and touches that file for as long as it lives.
class Claim {
 public:
  /// Creates the folder if need be. Null if its holder is alive. A holder that was killed on another machine
  /// takes ten seconds to tell, during which `poll` is called.
  static std::unique_ptr<Claim> take(const std::filesystem::path& folder, const std::function<void()>& poll);

  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  /// Leaves the folder to the next holder.
  ~Claim();

  /// Whether a folder's entry of this name is a claim's own.
  static bool is_own_file(std::string_view name);

  const std::filesystem::path& folder() const noexcept { return folder_; }
  /// False once another process has taken this one for dead.
  bool is_held() const;
  /// Removes the folder with all that is in it, unless the claim is lost.
  void remove_folder() noexcept;

 private:
  Claim(std::filesystem::path folder, unsigned number, File file);
  void stop_heartbeat() noexcept;

  std::filesystem::path folder_;
  unsigned number_;
  File file_;
  std::mutex mutex_;
  std::condition_variable stop_signal_;
  bool stopped_ = false;
  std::thread heartbeat_;
};

}  // namespace tokenmill
