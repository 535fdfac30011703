#include "store/claim.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <fstream>
#include <optional>
#include <random>

namespace tokenmill {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::string_view kClaimPrefix = "claim-";
constexpr auto kHeartbeat = 200ms;
/// A holder that is silent for this long counts as dead.
constexpr auto kMaxSilence = 10s;
/// A heartbeat this old needs no watching, however the machines' clocks differ.
constexpr auto kMaxHeartbeatAge = 10min;

fs::path claim_file(const fs::path& folder, unsigned number) {
  return folder / fmt::format("{}{}", kClaimPrefix, number);
}

/// Names the processes among which a process id has one meaning. Empty if the system does not say.
std::string process_space() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code error;
  const std::string space = fs::read_symlink("/proc/self/ns/pid", error);
  return boot.empty() || error ? "" : boot + space;
}

bool has_ended_here(const fs::path& claim) {
  std::string space;
  pid_t process = 0;
  std::ifstream(claim) >> space >> process;
  return process > 0 && space == process_space() && kill(process, 0) != 0 && errno == ESRCH;
}

/// The file is opened anew each time, which makes an NFS client ask its server.
std::optional<std::chrono::nanoseconds> last_heartbeat(const fs::path& claim) {
  const std::optional<File> file = File::open_if_present(claim);
  struct stat status{};
  if (!file || fstat(file->descriptor(), &status) != 0) return std::nullopt;
  return 1s * status.st_mtim.tv_sec + 1ns * status.st_mtim.tv_nsec;
}

bool is_alive(const fs::path& claim, const std::function<void()>& poll) {
  const auto deadline = std::chrono::steady_clock::now() + kMaxSilence;
  const auto first = last_heartbeat(claim);
  for (auto beat = first; beat && !has_ended_here(claim); beat = last_heartbeat(claim)) {
    if (std::chrono::system_clock::now().time_since_epoch() - *beat > kMaxHeartbeatAge) return false;
    if (beat != first) return true;
    if (std::chrono::steady_clock::now() > deadline) return false;
    if (poll) poll();
    std::this_thread::sleep_for(10ms);
  }
  return false;
}

}  // namespace

std::unique_ptr<Claim> Claim::take(const fs::path& folder, const std::function<void()>& poll) {
  while (true) {
    constexpr mode_t kAllRights = 0777;
    if (mkdir(folder.c_str(), kAllRights) != 0 && errno != EEXIST) throw_file_error("cannot create", folder);
    unsigned number = 0;
    std::optional<File> last;
    for (; std::optional<File> found = File::open_if_present(claim_file(folder, number)); ++number)
      last.swap(found);
    if (last && is_alive(last->path(), poll)) return nullptr;
    std::optional<File> own = File::create_if_absent(claim_file(folder, number));
    if (!own) continue;
    if (!last || last->is_in_place())
      return std::unique_ptr<Claim>(new Claim(folder, number, std::move(*own)));
    // The folder was removed meanwhile, and this is another one.
    fs::remove(own->path());
  }
}

Claim::Claim(fs::path folder, unsigned number, File file)
    : folder_(std::move(folder)), number_(number), file_(std::move(file)) {
  // Without it, as on a full disk, the heartbeat alone tells.
  const std::string holder = fmt::format("{} {}\n", process_space(), getpid());
  [[maybe_unused]] const auto written = write(file_.descriptor(), holder.data(), holder.size());
  heartbeat_ = std::thread([this] {
    std::unique_lock lock(mutex_);
    while (!stop_signal_.wait_for(lock, kHeartbeat, [this] { return stopped_; }))
      futimens(file_.descriptor(), nullptr);
  });
}

Claim::~Claim() {
  stop_heartbeat();
  // A heartbeat of 1970 lets the next holder in at once.
  const std::array<timespec, 2> epoch{};
  if (file_.descriptor() >= 0) futimens(file_.descriptor(), epoch.data());
}

void Claim::stop_heartbeat() noexcept {
  if (!heartbeat_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  stop_signal_.notify_one();
  heartbeat_.join();
}

bool Claim::is_own_file(std::string_view name) { return name.starts_with(kClaimPrefix); }

bool Claim::is_held() const {
  return file_.is_in_place() && access(claim_file(folder_, number_ + 1).c_str(), F_OK) != 0;
}

void Claim::remove_folder() noexcept try {
  if (!is_held()) return;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    // Another user's files may have to stay, but no longer under this folder's name.
    if (std::error_code denied; !is_own_file(entry.path().filename().native())) fs::remove_all(entry, denied);
  }
  // The numbered files must all go at once, or two newcomers could each find a free number.
  const fs::path emptied = fmt::format("{}.{:x}", folder_.native(), std::random_device()());
  stop_heartbeat();
  fs::rename(folder_, emptied);
  file_ = {};
  fs::remove_all(emptied);
} catch (const std::exception&) {
  return;  // The next holder removes what is left.
}

}  // namespace tokenmill
