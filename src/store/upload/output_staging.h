#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "store/staging.h"

namespace tokenmill {

/// The folder that the work on an output lies beside: itself, or one in the cache for a URL.
std::filesystem::path local_place_of(const std::string& output);

/// The staging of an output that is a path or a URL. For a URL, datasets are uploaded as they are written.
class OutputStaging : public Staging {
 public:
  /// `inner` is the folder in a remote output that folder() is written for. Earlier work whose uploads the
  /// store no longer has is cleared.
  OutputStaging(std::string output, std::function<void()> poll, std::string_view inner = "");
  OutputStaging(const OutputStaging&) = delete;
  OutputStaging& operator=(const OutputStaging&) = delete;
  /// Work that is not kept is removed from the store too.
  ~OutputStaging();

  /// Puts folder() in the place of the output. For a URL, another folder of this staging may be named.
  void publish(const std::filesystem::path& finished = {});

 private:
  std::string location_;
  std::function<void()> on_poll_;
  bool is_published_ = false;
};

}  // namespace tokenmill
