#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "base/file.h"
#include "io/transport.h"
#include "store/dataset_reader.h"

namespace tokenmill {

/// Serves a local folder as an object store would, and counts the bytes that are asked for.
class MockRanges final : public Transport, public std::enable_shared_from_this<MockRanges> {
 public:
  Dataset open(const std::filesystem::path& folder) { return open_by_ranges(folder, shared_from_this()); }

  std::atomic<std::uint64_t> bytes = 0;

 private:
  void start(std::span<const std::shared_ptr<RangeRequest>> requests) override {
    for (const auto& request : requests) {
      if (const std::optional<File> file = File::open_if_present(request->url())) {
        std::string range(request->size(), '\0');
        range.resize(file->read_at(range, request->offset()));
        bytes += range.size();
        request->describe(file->size(), "1");
        request->write(request->offset(), range);
        request->end(RangeRequest::Outcome::done);
      }
      request->end(RangeRequest::Outcome::missing);
    }
  }
  void wait(const std::shared_ptr<RangeRequest>& /*request*/, FunctionRef<bool()> has_ended) override {
    while (!has_ended()) {
    }
  }
};

}  // namespace tokenmill
