#include "pipeline/scheduler.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/stop_scope.h"
#include "pipeline/work_times.h"
#include "records/formats.h"

namespace tokenmill {
namespace {

using namespace std::chrono_literals;

/// Each holds a descriptor and a decompressor.
constexpr std::size_t kMaxOpenInputs = 32;

/// Unwinds a reader or an encoder once another thread has failed.
class Stopped : public std::exception {};

class Scheduler {
 public:
  explicit Scheduler(const Schedule& schedule)
      : schedule_(schedule),
        turns_(schedule.threads),
        next_input_(schedule.first_input),
        end_input_(schedule.inputs.size()) {}

  void run() {
    {
      std::vector<std::jthread> workers;
      guarded([&] {
        while (workers.size() < schedule_.threads)
          workers.emplace_back([this] {
            const StopScope scope(stopped_);
            guarded([this] { work(); });
          });
        serve();
      });
    }
    if (failure_) std::rethrow_exception(failure_);
    times_.report();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// An input that has been opened and is not yet all written.
  class Lane final : public ReadControl {
   public:
    Lane(Scheduler& scheduler, std::size_t number) : input(number), scheduler_(scheduler) {}

    void check_stop() override { scheduler_.check_stop(); }
    void wait_for_turn() override {
      Lock lock(scheduler_.mutex_);
      scheduler_.wait(scheduler_.changed_, lock, [&] {
        return this == &scheduler_.lanes_.front() && chunks.size() == readers() &&
               scheduler_.large_writes_ == 0;
      });
    }
    void run_on_calling_thread(const std::function<void()>& task) override { scheduler_.hand_over(task); }

    /// The workers that are in the reader or waiting for it.
    std::size_t readers() const { return tickets - served; }
    /// The last bytes are left to the reader, which must see the end itself.
    bool has_block() const { return ahead.begin + scheduler_.schedule_.reading.chunk_bytes < ahead.end; }
    void offer(RecordReader::Range range) { ahead = {std::max(range.begin, ahead.begin), range.end}; }

    std::size_t input;
    std::shared_ptr<RecordReader> reader;
    /// Workers take their turns at the reader in the order of their tickets.
    std::size_t tickets = 0;
    std::size_t served = 0;
    /// What can be read ahead, and no worker has taken.
    RecordReader::Range ahead;
    /// The workers that have taken a block of it, and not yet had their turn.
    std::size_t blocks_out = 0;
    bool has_work_for_all = false;
    bool ended = false;
    /// In order; null while being read or encoded.
    std::deque<std::unique_ptr<EncodedChunk>> chunks;

   private:
    Scheduler& scheduler_;
  };

  struct Turn {
    std::size_t ticket;
    /// Set if the worker is to read ahead, from `block` on.
    std::shared_ptr<const RecordReader> reader{};
    std::uint64_t block = 0;
  };

  template <typename Task>
  void guarded(const Task& task) {
    try {
      task();
    } catch (...) {
      const Lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      stopped_ = true;
      for (std::condition_variable& turn : turns_) turn.notify_all();
      for_idle_.notify_all();
      changed_.notify_all();
      for_caller_.notify_all();
    }
  }

  void check_stop() const {
    if (stopped_.load(std::memory_order_relaxed)) throw Stopped();
  }

  template <typename Ready>
  void wait(std::condition_variable& signal, Lock& lock, Ready ready) {
    signal.wait(lock, [&] { return stopped_ || ready(); });
    check_stop();
  }

  std::condition_variable& signal_of(std::size_t ticket) { return turns_[ticket % turns_.size()]; }

  /// Buffers that one large record has blown up are not kept.
  std::size_t max_kept_bytes() const {
    return std::max(std::size_t{4} << 20, 16 * schedule_.reading.chunk_bytes);
  }

  bool finished() const { return lanes_.empty() && next_input_ >= end_input_; }

  /// The calling thread only polls and runs errands, so it answers Ctrl-C whatever the workers are doing.
  void serve() {
    for (auto next_poll = std::chrono::steady_clock::now();;) {
      Lock lock(mutex_);
      for_caller_.wait_until(lock, next_poll, [&] { return stopped_ || finished() || errand_ != nullptr; });
      if (stopped_ || finished()) return;
      const std::function<void()>* errand = errand_;
      in_errand_ = errand != nullptr;
      lock.unlock();
      if (errand != nullptr) run_errand(*errand);
      if (std::chrono::steady_clock::now() < next_poll) continue;
      schedule_.poll();
      next_poll = std::chrono::steady_clock::now() + 50ms;
    }
  }

  void run_errand(const std::function<void()>& errand) {
    guarded(errand);
    const Lock lock(mutex_);
    errand_ = nullptr;
    in_errand_ = false;
    changed_.notify_all();
  }

  void hand_over(const std::function<void()>& task) {
    Lock lock(mutex_);
    wait(changed_, lock, [&] { return errand_ == nullptr; });
    errand_ = &task;
    for_caller_.notify_all();
    // The task borrows from this thread's stack, so even a stop must wait for it.
    changed_.wait(lock, [&] { return errand_ != &task || (stopped_ && !in_errand_); });
    check_stop();
  }

  /// A file in one compressed piece feeds only a few threads. The others must work far ahead, in later files.
  bool has_room_to_wait() const {
    const bool waits_for_reader =
        !lanes_.empty() && !lanes_.front().ended && lanes_.front().chunks.size() < schedule_.threads;
    return backlog_ < schedule_.backlog_bytes + (waits_for_reader ? schedule_.later_input_bytes : 0);
  }

  /// The earliest lane that can be read now, which may be a new one.
  Lane* choose_lane() {
    const bool has_room = has_room_to_wait();
    for (Lane* lane : open_) {
      const bool needed = lane == &lanes_.front() && lane->chunks.size() < schedule_.threads;
      const bool is_free = lane->readers() == 0 || lane->has_block() || lane->has_work_for_all;
      if (is_free && lane->input < end_input_ && (has_room || needed)) return lane;
    }
    if (next_input_ >= end_input_ || !has_room || open_.size() == kMaxOpenInputs) return nullptr;
    return open_.emplace_back(&lanes_.emplace_back(*this, next_input_++));
  }

  void work() {
    ChunkEncoder encoder(
        schedule_.encoder, schedule_.reading.skip_bad, schedule_.threads, [this] { check_stop(); },
        schedule_.spill);
    const Schedule::Step step = schedule_.make_step ? schedule_.make_step([this] { check_stop(); }) : nullptr;
    Chunk chunk;
    for (Lock lock(mutex_);;) {
      Lane* lane = nullptr;
      wait(for_idle_, lock, [&] { return finished() || (lane = choose_lane()) != nullptr; });
      for_idle_.notify_one();
      if (lane == nullptr) return;
      const Turn turn = take_turn(*lane);
      std::unique_ptr<EncodedChunk>& slot = lane->chunks.emplace_back();
      std::unique_ptr<EncodedChunk> result = take_spare();
      lock.unlock();

      const std::size_t input = lane->input;
      try {
        result->is_void = !read(*lane, turn, chunk);
        if (chunk.fault && chunk.fault->fault.suspect)
          result->damage = std::make_shared<BadRecord>(chunk.fault->fault);
        times_.count(WorkTimes::in_parallel, [&] {
          if (result->is_void) return;
          step ? step(chunk, schedule_.inputs[input], *result)
               : encoder.encode(chunk, schedule_.inputs[input], input, *result);
        });
      } catch (...) {
        result->error = std::current_exception();
      }
      chunk.parser.reset();
      if (chunk.bytes.capacity() > max_kept_bytes()) chunk.bytes = {};

      lock.lock();
      check_stop();
      if (result->error) end_input_ = std::min(end_input_, input);
      backlog_ += result->memory();
      slot = std::move(result);
      while (!writing_ && is_next_ready() && !stopped_) write_next(lock);
      if (!chunk.errand) continue;
      lock.unlock();
      times_.count(WorkTimes::in_parallel, std::exchange(chunk.errand, nullptr));
      lock.lock();
    }
  }

  Turn take_turn(Lane& lane) const {
    if (!lane.has_block()) return {lane.tickets++};
    const std::uint64_t block =
        std::exchange(lane.ahead.begin, lane.ahead.begin + schedule_.reading.chunk_bytes);
    ++lane.blocks_out;
    return {lane.tickets++, lane.reader, block};
  }

  /// False if the turn brings nothing, as when the input has ended before it.
  bool read(Lane& lane, const Turn& turn, Chunk& chunk) {
    chunk.spans.clear();
    chunk.block.reset();
    chunk.fault.reset();
    chunk.next.reset();
    chunk.source.reset();
    chunk.has_work_for_all = false;
    if (turn.reader)
      times_.count(WorkTimes::in_parallel, [&] { turn.reader->read_ahead(turn.block, chunk); });

    Lock lock(mutex_);
    wait(signal_of(turn.ticket), lock, [&] { return lane.served == turn.ticket; });
    lane.blocks_out -= turn.reader ? 1 : 0;
    if (!turn.reader && has_blocks_by_now(lane)) {
      pass_turn(lane);
      return false;
    }
    const bool is_open = !lane.ended;
    std::shared_ptr<RecordReader> reader = lane.reader;
    lock.unlock();
    if (is_open) {
      times_.count(WorkTimes::reading_in_turn, [&] {
        if (!reader) reader = open(lane);
        reader->read(chunk);
      });
    }
    const RecordReader::Range ahead =
        is_open && !chunk.source ? reader->bytes_ahead() : RecordReader::Range();

    lock.lock();
    lane.offer(ahead);
    lane.has_work_for_all = chunk.has_work_for_all;
    lane.ended = !is_open || chunk.source.has_value();
    lane.reader = lane.ended ? nullptr : reader;
    if (lane.ended) std::erase(open_, &lane);
    pass_turn(lane);
    lock.unlock();  // Before the reader is destroyed.
    return is_open;
  }

  /// Errands may have made bytes ready since the turn was taken. Reading those in turn would hold others up.
  static bool has_blocks_by_now(Lane& lane) {
    if (lane.reader) lane.offer(lane.reader->bytes_ahead());
    return lane.has_block() || lane.blocks_out != 0;
  }

  void pass_turn(Lane& lane) {
    signal_of(++lane.served).notify_all();
    for_idle_.notify_one();
    changed_.notify_all();
  }

  std::unique_ptr<RecordReader> open(Lane& lane) const {
    const bool resumes = lane.input == schedule_.first_input && schedule_.resume;
    return open_reader(schedule_.inputs[lane.input], schedule_.reading, lane,
                       resumes ? &*schedule_.resume : nullptr);
  }

  bool is_next_ready() const {
    return !lanes_.empty() && !lanes_.front().chunks.empty() && lanes_.front().chunks.front();
  }

  void write_next(Lock& lock) {
    writing_ = true;
    Lane& lane = lanes_.front();
    std::unique_ptr<EncodedChunk> chunk = std::move(lane.chunks.front());
    lock.unlock();
    if (chunk->error) std::rethrow_exception(chunk->error);
    if (chunk->damage) stop_at_damage(lane.input, chunk->damage);
    const std::size_t memory = chunk->memory();
    if (!chunk->is_void)
      times_.count(WorkTimes::writing_in_turn, [&] { schedule_.write(lane.input, *chunk); });

    lock.lock();
    lane.chunks.pop_front();
    if (lane.ended && lane.chunks.empty()) lanes_.pop_front();
    writing_ = false;
    const bool is_large = memory > max_kept_bytes();
    large_writes_ += is_large ? 1 : 0;
    lock.unlock();
    if (!chunk->is_void && schedule_.after_write)
      times_.count(WorkTimes::in_parallel, [&] { schedule_.after_write(*chunk); });
    chunk->clear();
    if (is_large) chunk.reset();

    lock.lock();
    backlog_ -= memory;
    large_writes_ -= is_large ? 1 : 0;
    if (chunk && spares_.size() < 2 * schedule_.threads) spares_.push_back(std::move(chunk));
    for_idle_.notify_one();
    changed_.notify_all();
    if (finished()) for_caller_.notify_all();
  }

  [[noreturn]] void stop_at_damage(std::size_t input, const std::shared_ptr<const BadRecord>& damage) const {
    if (schedule_.go_back) schedule_.go_back(input, damage);
    throw DataError(
        schedule_.inputs[input].name, 0,
        std::string(damage->what()) + ", so the records that were read from it may be corrupt",
        "Copy or download it again, or leave it out. Only a build from files can skip such damage.");
  }

  std::unique_ptr<EncodedChunk> take_spare() {
    if (spares_.empty()) return std::make_unique<EncodedChunk>();
    std::unique_ptr<EncodedChunk> spare = std::move(spares_.back());
    spares_.pop_back();
    return spare;
  }

  const Schedule& schedule_;
  std::mutex mutex_;
  /// A chunk wakes only the workers that it concerns, or each would cost in proportion to their count.
  /// These are by ticket.
  std::vector<std::condition_variable> turns_;
  /// One idle worker is woken, and wakes the next if it finds work or the end.
  std::condition_variable for_idle_;
  /// For the rare waits: errands and large records.
  std::condition_variable changed_;
  std::condition_variable for_caller_;
  std::atomic<bool> stopped_ = false;
  std::exception_ptr failure_;
  WorkTimes times_;

  std::deque<Lane> lanes_;
  /// The lanes that have more to read, in order.
  std::vector<Lane*> open_;
  std::size_t next_input_;
  /// An error lowers this to its input: nothing from there on needs to be read any more.
  std::size_t end_input_;
  std::size_t backlog_ = 0;
  bool writing_ = false;
  /// The large chunks that have had their turn, and are still in memory.
  std::size_t large_writes_ = 0;
  std::vector<std::unique_ptr<EncodedChunk>> spares_;

  const std::function<void()>* errand_ = nullptr;
  bool in_errand_ = false;
};

}  // namespace

void run_schedule(const Schedule& schedule) { Scheduler(schedule).run(); }

}  // namespace tokenmill
