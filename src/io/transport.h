#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "io/request_memory.h"

namespace tokenmill {

class RangeRequest;

/// Carries requests to a server, many at once. It repeats what is slow or fails for a while, and ends each
/// request in the end. Any thread may call it.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Need not wait. A request that nobody else holds any more may be left out.
  virtual void start(std::span<const std::shared_ptr<RangeRequest>> requests) = 0;
  /// Calls `has_ended`, which waits for a moment, until it is true. The request goes before any others.
  virtual void wait(const std::shared_ptr<RangeRequest>& request, FunctionRef<bool()> has_ended) = 0;
};

/// What one open dataset has asked of its server.
struct Traffic {
  std::atomic<std::uint64_t> requests = 0;
  /// Those of them that repeat a slow or failed one.
  std::atomic<std::uint64_t> repeated_requests = 0;
  std::atomic<std::uint64_t> bytes = 0;
};

/// One range of a file. The transport fills it in, on one thread at a time; others look once it has ended.
class RangeRequest {
 public:
  enum class Outcome : std::uint8_t { pending, done, missing, denied, changed, failed };
  using Clock = std::chrono::steady_clock;

  /// `is_first` says that the file's size is unknown, so that the range may go past its end, and that its
  /// latest version is wanted.
  RangeRequest(std::string url, std::uint64_t offset, std::uint64_t size, bool is_first,
               std::shared_ptr<Traffic> traffic);

  const std::string& url() const noexcept { return url_; }
  std::uint64_t offset() const noexcept { return offset_; }
  std::uint64_t size() const noexcept { return size_; }
  bool is_first() const noexcept { return is_first_; }

  /// Call it for each try.
  void count(bool is_repeat) const noexcept;
  /// Call it for each reply, before its bytes. False if an earlier reply was of another version.
  bool describe(std::uint64_t file_size, std::string_view version);
  /// Takes bytes from that place in the file. They may repeat earlier ones, but must leave no gap.
  void write(std::uint64_t offset, std::string_view bytes);
  /// `message` names the file. Only the first call counts.
  void end(Outcome outcome, std::string message = {});

  Outcome outcome() const noexcept { return outcome_.load(std::memory_order_acquire); }
  /// Whether it was left pending by a fork.
  bool is_orphan() const;
  const std::string& message() const noexcept { return message_; }
  std::string_view bytes() const noexcept { return {memory_.data(), filled_}; }
  std::uint64_t file_size() const noexcept { return file_size_.value_or(0); }
  /// Empty if the server does not say.
  const std::string& version() const noexcept { return version_; }
  Clock::time_point ended_at() const noexcept { return ended_at_; }

  /// Ends it without a server, if `fill` says that it has written the whole range.
  bool fill_locally(FunctionRef<bool(std::span<char>)> fill);

 private:
  std::string url_;
  std::uint64_t offset_;
  std::uint64_t size_;
  bool is_first_;
  unsigned fork_depth_;
  std::shared_ptr<Traffic> traffic_;
  RequestMemory memory_;
  std::uint64_t filled_ = 0;
  std::optional<std::uint64_t> file_size_;
  std::string version_;
  std::string message_;
  Clock::time_point ended_at_;
  std::atomic<Outcome> outcome_ = Outcome::pending;
};

/// Returns once the request has ended, however that is.
void await(Transport& transport, const std::shared_ptr<RangeRequest>& request);

/// While it lives, this thread calls `poll` as it waits for replies. That may throw to stop the wait.
class WaitPoll {
 public:
  explicit WaitPoll(const std::function<void()>& poll) noexcept;
  WaitPoll(const WaitPoll&) = delete;
  WaitPoll& operator=(const WaitPoll&) = delete;
  ~WaitPoll();

  static bool is_set() noexcept;

 private:
  const std::function<void()>* outer_;
};

}  // namespace tokenmill
