#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/read_at.h"

namespace tokenmill {

class Transport;

struct RemoteFile {
  std::string url;
  /// Not every web server tells it.
  std::optional<std::uint64_t> bytes;
  /// Differs after any write. Empty if unknown.
  std::string version;
  /// In a listing: its path below the folder that was listed.
  std::string name;
};

/// While it lives, this thread's look-ups may share answers with earlier ones of the same survey. So the
/// inputs of a build come from one commit of the hub, which is asked for once.
class SurveyScope {
 public:
  explicit SurveyScope(std::uint64_t survey);
  SurveyScope(const SurveyScope&) = delete;
  SurveyScope& operator=(const SurveyScope&) = delete;
  ~SurveyScope();

  static std::uint64_t new_survey();
  /// 0 outside of any.
  static std::uint64_t current();

 private:
  std::uint64_t outer_;
};

/// Files behind URLs. Any thread may call it. It retries what may pass, and then throws Error.
class RemoteStore {
 public:
  virtual ~RemoteStore() = default;

  /// These three serve the functions of url.h, and ask no server.
  virtual std::string shown(std::string_view url) = 0;
  virtual bool is_named_by_query(std::string_view url) = 0;
  virtual std::string join(std::string_view folder, std::string_view name) = 0;

  /// Nothing if there is no such file.
  virtual std::optional<RemoteFile> find(const std::string& url) = 0;
  /// The files at any depth below a folder, or those that a glob yields.
  virtual std::vector<RemoteFile> list(const std::string& url) = 0;
  virtual ReadAt open(const RemoteFile& file) = 0;
  /// For the ranges of datasets.
  virtual std::shared_ptr<Transport> transport() = 0;
  /// Whether what was read of it may be of another version.
  virtual bool has_changed(const RemoteFile& file) = 0;
  virtual void put(const std::filesystem::path& file, const std::string& url) = 0;
  virtual void remove(const std::string& url) = 0;

  /// Null if the process has no store.
  static RemoteStore* installed();
  /// Throws Error if the process has no store, naming `url`.
  static RemoteStore& serving(std::string_view url);
  /// Called once, before any use. It is process-wide, as the file system is, so that whatever opens a dataset
  /// takes a URL.
  static void install(std::unique_ptr<RemoteStore> store);
};

}  // namespace tokenmill
