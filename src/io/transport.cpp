#include "io/transport.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/stop_scope.h"
#include "io/io_lock.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

thread_local const std::function<void()>* wait_poll = nullptr;

}  // namespace

RangeRequest::RangeRequest(std::string url, std::uint64_t offset, std::uint64_t size, bool is_first,
                           std::shared_ptr<Traffic> traffic)
    : url_(std::move(url)),
      offset_(offset),
      size_(size),
      is_first_(is_first),
      fork_depth_(fork_depth()),
      traffic_(std::move(traffic)),
      memory_(size) {}

void RangeRequest::count(bool is_repeat) const noexcept {
  ++traffic_->requests;
  if (is_repeat) ++traffic_->repeated_requests;
}

bool RangeRequest::describe(std::uint64_t file_size, std::string_view version) {
  if (file_size_) return file_size_ == file_size && version_ == version;
  file_size_ = file_size;
  version_ = version;
  return true;
}

void RangeRequest::write(std::uint64_t offset, std::string_view bytes) {
  traffic_->bytes += bytes.size();
  const std::uint64_t next = offset_ + filled_;
  if (outcome() != Outcome::pending || offset > next || next - offset >= bytes.size()) return;
  bytes = bytes.substr(next - offset, size_ - filled_);
  std::memcpy(memory_.data() + filled_, bytes.data(), bytes.size());
  filled_ += bytes.size();
}

void RangeRequest::end(Outcome outcome, std::string message) {
  if (this->outcome() != Outcome::pending) return;
  const bool is_whole = file_size_ && offset_ + filled_ >= std::min(offset_ + size_, *file_size_);
  if (outcome == Outcome::done && !is_whole) {
    outcome = Outcome::failed;
    message = "a range of a remote file came only in part";
  }
  message_ = std::move(message);
  ended_at_ = Clock::now();
  {
    const auto lock = lock_io();
    outcome_.store(outcome, std::memory_order_release);
  }
  request_ended().notify_all();
}

bool RangeRequest::is_orphan() const { return outcome() == Outcome::pending && fork_depth_ != fork_depth(); }

bool RangeRequest::fill_locally(FunctionRef<bool(std::span<char>)> fill) {
  if (!fill({memory_.data(), size_})) return false;
  filled_ = size_;
  file_size_ = offset_ + size_;
  end(Outcome::done);
  return true;
}

void await(Transport& transport, const std::shared_ptr<RangeRequest>& request) {
  const auto has_ended = [&] { return request->outcome() != RangeRequest::Outcome::pending; };
  if (has_ended()) return;
  transport.wait(request, [&] {
    auto lock = lock_io();
    if (request_ended().wait_for(lock, std::chrono::milliseconds(50), has_ended)) return true;
    lock.unlock();
    if (WaitPoll::is_set()) (*wait_poll)();
    if (StopScope::is_stopped()) throw Error("a wait for a server was given up, since its job has failed");
    return false;
  });
}

WaitPoll::WaitPoll(const std::function<void()>& poll) noexcept : outer_(std::exchange(wait_poll, &poll)) {}

WaitPoll::~WaitPoll() { wait_poll = outer_; }

bool WaitPoll::is_set() noexcept { return wait_poll != nullptr && *wait_poll; }

}  // namespace tokenmill
