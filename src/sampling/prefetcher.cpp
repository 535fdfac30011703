#include "sampling/prefetcher.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "base/threads.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kBytesAhead = std::uint64_t{64} << 20;
constexpr std::uint64_t kMaxAhead = 8;

}  // namespace

struct Prefetcher::Queue {
  struct Slot {
    bool ready = false;
    std::optional<Batch> batch;
    std::exception_ptr failure;
  };

  Queue(const Make& maker, std::uint64_t depth, std::uint64_t first)
      : make(maker), slots(depth), taken(first), claimed(first) {}

  ~Queue() {
    {
      const std::lock_guard lock(mutex);
      ended = true;
    }
    has_room.notify_all();
  }

  bool can_claim() const { return !ended && claimed < taken + slots.size(); }

  void make_one(std::unique_lock<std::mutex>& lock) {
    const std::uint64_t number = claimed++;
    lock.unlock();
    Slot made;
    try {
      made.batch = make(number);
    } catch (...) {
      made.failure = std::current_exception();
    }
    made.ready = true;
    lock.lock();
    ended |= !made.batch;
    slots[number % slots.size()] = std::move(made);
    if (number == taken) has_next.notify_one();
  }

  void work() {
    std::unique_lock lock(mutex);
    while (true) {
      has_room.wait(lock, [this] { return ended || can_claim(); });
      if (ended) return;
      make_one(lock);
    }
  }

  Slot take(const std::function<void()>& poll) {
    std::unique_lock lock(mutex);
    Slot& slot = slots[taken % slots.size()];
    while (!slot.ready) {
      // Going to sleep and waking would take about as long as making a batch. But a later one may
      // wait for a server long after this one is ready.
      if (can_claim() && (!poll || claimed == taken)) {
        make_one(lock);
      } else if (!poll) {
        has_next.wait(lock);
      } else if (has_next.wait_for(lock, std::chrono::milliseconds(50)) == std::cv_status::timeout) {
        lock.unlock();
        poll();
        lock.lock();
      }
    }
    ++taken;
    if (claimed - taken <= slots.size() / 2) has_room.notify_all();
    return std::exchange(slot, {});
  }

  const Make& make;
  std::mutex mutex;
  std::condition_variable has_room;
  std::condition_variable has_next;
  std::vector<Slot> slots;
  std::uint64_t taken;
  std::uint64_t claimed;
  bool ended = false;
  /// Last, so that they are joined first.
  std::vector<std::jthread> workers;
};

Prefetcher::Prefetcher(Make make, std::optional<unsigned> threads, std::uint64_t batch_bytes,
                       std::function<void()> poll)
    : make_(std::move(make)),
      poll_(std::move(poll)),
      threads_(threads ? *threads : std::clamp(default_threads() - 1, 1U, 2U)),
      // The threads sleep until half of the batches are taken, and should then all have one to make.
      depth_(std::max(std::min(kBytesAhead / (batch_bytes + 1), kMaxAhead), std::uint64_t{threads_} * 2)),
      process_(getpid()) {}

Prefetcher::~Prefetcher() { abandon_if_forked(); }

std::unique_ptr<Prefetcher::Queue> Prefetcher::start() const {
  auto queue = std::make_unique<Queue>(make_, depth_, taken_);
  for (unsigned i = 0; i < threads_; ++i) queue->workers.emplace_back(&Queue::work, queue.get());
  return queue;
}

void Prefetcher::abandon_if_forked() noexcept {
  // The threads stayed in the parent, where they may hold the lock: the queue can be neither used nor freed.
  const pid_t process = getpid();
  if (std::exchange(process_, process) != process) std::ignore = queue_.release();
}

std::optional<Batch> Prefetcher::next() {
  abandon_if_forked();
  if (!queue_) queue_ = start();
  Queue::Slot slot = queue_->take(poll_);
  ++taken_;
  if (slot.failure) std::rethrow_exception(slot.failure);
  return std::move(slot.batch);
}

}  // namespace tokenmill
