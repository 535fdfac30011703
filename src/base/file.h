#pragma once
// Every write, sync and rename of the library goes through this file.
// Failures throw std::filesystem::filesystem_error.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tokenmill {

/// Throws the error that errno describes.
[[noreturn]] void throw_file_error(const char* action, const std::filesystem::path& path);

/// An open file or folder. Threads may share one for the calls that take an offset.
class File {
 public:
  /// For reading. Opening a named pipe does not wait for its writer.
  static File open(const std::filesystem::path& path);
  static std::optional<File> open_if_present(const std::filesystem::path& path);
  /// For reading and writing; an existing file is emptied.
  static File create(const std::filesystem::path& path);
  /// Nothing if the file exists, or its folder does not. Of several processes that try, one gets it.
  static std::optional<File> create_if_absent(const std::filesystem::path& path);
  /// For writing to what is there already: a device or a named pipe.
  static File open_sink(const std::filesystem::path& path);
  /// Opens or creates a file without changing it.
  static File touch(const std::filesystem::path& path);
  /// A handle of its own on a descriptor, such as standard input's.
  static File duplicate(int descriptor, const std::filesystem::path& name);

  File() = default;
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// Opens a file in this folder for reading, even if the folder has been renamed since.
  File open_inside(const std::filesystem::path& name) const;

  /// Fills `into` unless the file ends first, and returns the count.
  std::size_t read_at(std::span<char> into, std::uint64_t offset) const;
  /// Whether read_some() would return at once, after waiting up to the given time.
  bool wait_readable(int milliseconds) const;
  /// Returns 0 at the end only.
  std::size_t read_some(std::span<char> into) const;

  void write_at(std::string_view bytes, std::uint64_t offset) const;
  void write(std::string_view bytes) const;
  /// Asks the kernel to start writing a range to the disk, so that sync() has little left to wait for.
  /// A size of 0 means up to the end.
  void start_write_back(std::uint64_t offset = 0, std::uint64_t size = 0) const noexcept;
  void sync() const;
  void truncate(std::uint64_t size) const;

  std::uint64_t size() const;
  /// Whether path() still leads to this file.
  bool is_in_place() const;
  int descriptor() const noexcept { return descriptor_; }
  const std::filesystem::path& path() const noexcept { return path_; }

 private:
  File(int descriptor, std::filesystem::path path, const char* action);

  int descriptor_ = -1;
  std::filesystem::path path_;
};

/// The whole content of a file.
std::string read_file(const std::filesystem::path& path);

/// Writes a file beside `path`, syncs it and renames it, so that `path` is never seen half written.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

void rename_path(const std::filesystem::path& from, const std::filesystem::path& to);

/// Gives a file a second name, or a synced copy where the file system has no hard links.
void link_or_copy(const std::filesystem::path& from, const std::filesystem::path& to);

/// Whether something is mounted there, be it a folder of the same file system.
bool is_mount_point(const std::filesystem::path& folder);

/// Swaps two paths in one step. Returns false, with nothing changed, where the file system cannot.
bool exchange_paths(const std::filesystem::path& first, const std::filesystem::path& second);

/// For tests. The hook is called before each step that changes a file, and returns the errno that the step
/// shall fail with, or 0.
void set_fault_hook(int (*hook)());

/// The bytes of numbers, as they are stored.
template <typename T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace tokenmill
