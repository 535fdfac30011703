#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tokenmill {

/// A file that is being uploaded in pieces. No reader sees it until they are joined.
struct Pieces {
  std::string id;
  /// The store's word for each piece that it has, in order.
  std::vector<std::string> receipts;
};

/// Writes files behind URLs. Each file appears whole or not at all. Any thread may call it. It retries what
/// may pass, and then throws Error.
class UploadStore {
 public:
  virtual ~UploadStore() = default;

  virtual void put(const std::filesystem::path& file, const std::string& url) = 0;
  virtual void write(std::string_view bytes, const std::string& url) = 0;
  /// On the server, where it can.
  virtual void copy(const std::string& from, const std::string& to, std::uint64_t bytes) = 0;
  virtual void remove(const std::string& url) = 0;
  /// Of the files at any depth, by their paths below the folder. Its name is never a glob.
  virtual std::map<std::string, std::uint64_t> sizes(const std::string& folder) = 0;

  /// A multiple of the size of a checksum's block. 0 for a store that takes only whole files, by commit().
  virtual std::uint64_t piece_bytes(const std::string& url) = 0;
  /// Returns the id.
  virtual std::string begin(const std::string& url) = 0;
  /// Returns the receipt. Numbers start at 0, and a piece may be sent again.
  virtual std::string send(const std::filesystem::path& piece, const std::string& url, const std::string& id,
                           std::size_t number) = 0;
  /// Whether join() can succeed. That may be called again after it has.
  virtual bool holds(const std::string& url, const Pieces& pieces) = 0;
  virtual void join(const std::string& url, const Pieces& pieces) = 0;
  /// The names and ids of the uploads below a folder that no listing of files shows.
  virtual std::vector<std::pair<std::string, std::string>> unfinished(const std::string& folder) = 0;
  virtual void abort(const std::string& url, const std::string& id) = 0;

  /// Makes all changes in one step. The names are paths below the folder.
  virtual void commit(const std::string& folder, const std::map<std::string, std::filesystem::path>& files,
                      const std::vector<std::string>& removed) = 0;

  /// Set once, before any use, by whatever installs the RemoteStore.
  static inline std::unique_ptr<UploadStore> installed;
};

}  // namespace tokenmill
