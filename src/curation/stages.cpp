#include "curation/stages.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "base/file.h"

namespace tokenmill::curation {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kHeartbeat = 2s;
/// A claim that has not changed for this long is a dead shard's. A wrong guess only costs work done twice.
constexpr auto kPatience = 10s;
constexpr auto kMaxPause = 2s;

void put_mark(const WorkFolder& files, const std::string& name, const std::filesystem::path& scratch,
              std::string_view content = "\n") {
  File::create(scratch / "mark").write(content);
  files.put(name, scratch / "mark");
}

/// One shard's part in one stage.
class StageRun {
 public:
  StageRun(const Stage& stage, Shard shard, const Work& work, const Preparation& preparation)
      : stage_(stage), shard_(shard), work_(work), preparation_(preparation) {}

  void run() {
    look_for_finished();
    const std::size_t first = stage_.tasks * shard_.index / shard_.count;
    const std::size_t end = stage_.tasks * (shard_.index + 1) / shard_.count;
    for (std::size_t task = first; task < end; ++task) try_task(task);
    // Shards that help out start at different tasks, so that they seldom meet.
    for (auto pause = 20ms; look_for_finished() < stage_.tasks;) {
      const std::size_t start = random_() % stage_.tasks;
      bool has_worked = false;
      for (std::size_t i = 0; i < stage_.tasks && !has_worked; ++i)
        has_worked = try_task((start + i) % stage_.tasks);
      if (has_worked) continue;
      for (const auto until = Clock::now() + pause; Clock::now() < until; std::this_thread::sleep_for(10ms))
        work_.poll();
      pause = std::min<std::chrono::milliseconds>(2 * pause, kMaxPause);
    }
  }

 private:
  struct Seen {
    std::string claim;
    Clock::time_point since;
  };

  std::string name_of(std::string_view folder, std::size_t task) const {
    return fmt::format("{}/{}/{}", folder, stage_.name, task);
  }
  std::optional<std::string> read_mark(std::string_view folder, std::size_t task) const {
    return read_location(location_in(work_.files.location(), name_of(folder, task)));
  }

  std::size_t look_for_finished() {
    const FileSizes marks = work_.files.list("done/" + stage_.name);
    for (std::size_t task = 0; task < stage_.tasks; ++task)
      is_done_[task] = is_done_[task] || marks.contains(std::to_string(task));
    finished_ = std::ranges::count(is_done_, true);
    show(0);
    return finished_;
  }

  void show(double share_of_task) const {
    work_.progress((static_cast<double>(finished_) + share_of_task) / static_cast<double>(stage_.tasks));
  }

  bool is_free(std::size_t task) {
    if (shard_.count == 1) return true;
    Seen& seen = seen_[task];
    if (!seen.claim.empty() && Clock::now() - seen.since < kPatience) return false;
    if (read_mark("done", task)) return false;
    const std::optional<std::string> claim = read_mark("claims", task);
    // The lock on a shard's output shows that its earlier run is over.
    if (!claim || *claim == seen.claim || claim->starts_with(fmt::format("{} ", shard_.index))) return true;
    seen = {*claim, Clock::now()};
    return false;
  }

  bool try_task(std::size_t task) {
    if (is_done_[task] || !is_free(task)) return false;
    Clock::time_point due;
    Work work = work_;
    work.poll = [&] {
      work_.poll();
      if (shard_.count == 1 || Clock::now() < due) return;
      due = Clock::now() + kHeartbeat;
      put_mark(work_.files, name_of("claims", task), work_.scratch,
               fmt::format("{} {}\n", shard_.index, random_()));
    };
    work.progress = [&](double share) {
      show(share);
      work.poll();
    };
    work.poll();
    stage_.run(task, work);
    put_mark(work_.files, name_of("done", task), work_.scratch);
    is_done_[task] = true;
    ++finished_;
    preparation_.keep_scratch();
    return true;
  }

  const Stage& stage_;
  Shard shard_;
  const Work& work_;
  const Preparation& preparation_;
  std::vector<bool> is_done_ = std::vector<bool>(stage_.tasks);
  std::size_t finished_ = 0;
  std::map<std::size_t, Seen> seen_;
  std::random_device random_;
};

}  // namespace

void run_stages(std::span<const Stage> stages, Shard shard, const Work& work,
                const Preparation& preparation) {
  double total = 0;
  for (const Stage& stage : stages) total += stage.weight;
  double done = 0;
  for (const Stage& stage : stages) {
    Work own = work;
    own.progress = [&](double share) { preparation.progress((done + share * stage.weight) / total); };
    if (stage.tasks != 0) StageRun(stage, shard, own, preparation).run();
    done += stage.weight;
  }
}

void leave_work_folder(const WorkFolder& files, Shard shard, const std::filesystem::path& scratch) {
  put_mark(files, fmt::format("written/{}", shard.index), scratch);
  if (files.list("written").size() >= shard.count) files.remove_all();
}

}  // namespace tokenmill::curation
