#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tokenmill {

struct RemoteFile {
  std::string url;
  /// Not every web server tells it.
  std::optional<std::uint64_t> bytes;
  /// Differs after any write. Empty if unknown.
  std::string version;
  /// In a listing: its path below the folder that was listed.
  std::string name;
};

/// Fills `into` unless the file ends first, and returns the count.
using ReadAt = std::function<std::size_t(std::span<char> into, std::uint64_t offset)>;

/// Files behind URLs. Any thread may call it. It retries what may pass, and then throws Error.
class RemoteStore {
 public:
  virtual ~RemoteStore() = default;

  /// Nothing if there is no such file.
  virtual std::optional<RemoteFile> find(const std::string& url) = 0;
  /// The files at any depth below a folder, or those that a glob yields.
  virtual std::vector<RemoteFile> list(const std::string& url) = 0;
  virtual ReadAt open(const RemoteFile& file) = 0;
  virtual void put(const std::filesystem::path& file, const std::string& url) = 0;
  virtual void remove(const std::string& url) = 0;

  /// Throws Error if the process has no store, naming `url`.
  static RemoteStore& serving(std::string_view url);
  /// Called once, before any use. It is process-wide, as the file system is, so that whatever opens a dataset
  /// takes a URL.
  static void install(std::unique_ptr<RemoteStore> store);
};

}  // namespace tokenmill
