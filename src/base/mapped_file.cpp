#include "base/mapped_file.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <utility>

namespace tokenmill {
namespace {

/// Set while this thread tries pages. The model keeps the signal handler from allocating.
[[gnu::tls_model("initial-exec")]] thread_local sigjmp_buf* page_trial = nullptr;
struct sigaction earlier_bus_action;

/// How many more trials this thread makes before it looks whether the handler is still in place.
[[gnu::tls_model("initial-exec")]] thread_local unsigned trials_left = 0;

void on_bus_error(int signal) {
  if (page_trial != nullptr) siglongjmp(*page_trial, 1);
  // The earlier handler may hand the signal back.
  static std::atomic<bool> is_passed_on = false;
  is_passed_on.exchange(true) ? void(std::signal(signal, SIG_DFL))
                              : void(sigaction(signal, &earlier_bus_action, nullptr));
  std::raise(signal);
}

/// Others put their own handlers in place, as each worker of a PyTorch DataLoader does.
[[gnu::noinline]] void catch_bus_errors() {
  [[maybe_unused]] static const int kAtFork = pthread_atfork(nullptr, nullptr, [] { trials_left = 0; });
  trials_left = 4096;
  struct sigaction action{};
  struct sigaction before{};
  action.sa_handler = on_bus_error;
  action.sa_flags = SA_NODEFER;
  sigaction(SIGBUS, &action, &before);
  if (before.sa_handler != on_bus_error) earlier_bus_action = before;
}

void touch_pages(std::string_view part) {
  constexpr std::size_t kSmallestPage = 4096;
  const volatile char* const bytes = part.data();
  for (std::size_t at = 0; at < part.size(); at += kSmallestPage) bytes[at];
  if (!part.empty()) bytes[part.size() - 1];
}

}  // namespace

MappedFile::MappedFile(const File& file) {
  const std::uint64_t size = file.size();
  if (size == 0) return;
  void* data = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (data == MAP_FAILED) throw_file_error("cannot map", file.path());
  bytes_ = {static_cast<const char*>(data), size};
}

MappedFile::MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, "")) {}

MappedFile& MappedFile::operator=(MappedFile&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

bool MappedFile::is_readable(std::string_view part, std::string_view other) noexcept {
  return survives([&] {
    touch_pages(part);
    touch_pages(other);
  });
}

bool MappedFile::survives(FunctionRef<void()> read) noexcept {
  if (trials_left == 0) catch_bus_errors();
  --trials_left;
  sigjmp_buf trial;
  if (sigsetjmp(trial, 0) != 0) {
    page_trial = nullptr;
    return false;
  }
  page_trial = &trial;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  read();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  page_trial = nullptr;
  return true;
}

void MappedFile::release(std::string_view part) noexcept {
  if (part.empty()) return;
  static const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(part.data()) % page;
  madvise(const_cast<char*>(part.data()) - lead, lead + part.size(), MADV_DONTNEED);
}

}  // namespace tokenmill
