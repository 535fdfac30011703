#include "transport.h"

#include <fcntl.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <deque>
#include <optional>
#include <system_error>
#include <tuple>
#include <unordered_set>

#include "base/cache_root.h"
#include "base/stop_scope.h"
#include "base/utf8.h"
#include "conversions.h"
#include "io/io_lock.h"
#include "tokenmill/error.h"

namespace tokenmill::python {
namespace {

using Request = std::shared_ptr<RangeRequest>;

/// Set by each thread, again and again, while it waits for a server.
std::atomic<bool> is_server_awaited = false;

/// For a thread that waits for its helpers. Unless a server holds those up, they will soon be done.
void check_signals() {
  if (PyGILState_GetThisThreadState() == nullptr || !is_server_awaited.exchange(false)) return;
  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// All of it needs lock_io().
class PythonTransport final : public Transport {
 public:
  void start(std::span<const Request> requests) override {
    start_carrier();
    auto lock = lock_io();
    if (is_closed_) throw Error("the process is exiting");
    for (const Request& request : requests) {
      queue_.emplace_back(request, request.get());
      queued_.insert(request.get());
    }
    const int pipe = pipe_[1];
    lock.unlock();
    std::ignore = write(pipe, "", 1);
  }

  void wait(const Request& request, FunctionRef<bool()> has_ended) override {
    auto lock = lock_io();
    if (queued_.contains(request.get())) queue_.emplace_front(request, request.get());
    lock.unlock();
    // The carrier needs the GIL.
    std::optional<nb::gil_scoped_release> unlocked;
    if (PyGILState_Check() != 0) unlocked.emplace();
    const bool takes_signals = !WaitPoll::is_set() && PyGILState_GetThisThreadState() != nullptr;
    const std::function<void()> poll = signal_poll();
    while (!has_ended()) {
      is_server_awaited = true;
      if (takes_signals) poll();
    }
  }

  std::vector<Request> take(std::size_t most) {
    std::vector<Request> taken;
    const auto lock = lock_io();
    for (; !queue_.empty() && taken.size() < most; queue_.pop_front()) {
      if (queued_.erase(queue_.front().second) == 0) continue;
      if (Request request = queue_.front().first.lock()) taken.push_back(std::move(request));
    }
    return taken;
  }

  void close() {
    auto lock = lock_io();
    is_closed_ = true;
    lock.unlock();
    for (const Request& request : take(SIZE_MAX))
      request->end(RangeRequest::Outcome::failed, "the process is exiting");
  }

 private:
  /// Once in each process.
  void start_carrier() {
    auto lock = lock_io();
    if (carrier_depth_ == fork_depth() || is_closed_) return;
    queue_.clear();
    queued_.clear();
    if (pipe(pipe_.data()) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
    for (const int end : pipe_) {
      fcntl(end, F_SETFL, O_NONBLOCK);
      fcntl(end, F_SETFD, FD_CLOEXEC);
    }
    carrier_depth_ = fork_depth();
    const int readable = pipe_[0];
    lock.unlock();
    const nb::gil_scoped_acquire locked;
    try {
      nb::module_::import_("tokenmill._io.ranges").attr("start")(readable);
    } catch (const nb::python_error&) {
      // Ctrl-C during the import, most likely. Other threads may have queued requests meanwhile.
      for (const Request& request : take(SIZE_MAX))
        request->end(RangeRequest::Outcome::failed, "the thread that fetches ranges did not start");
      lock.lock();
      carrier_depth_.reset();
      throw;
    }
  }

  /// A weak pointer keeps its address from being used again, so that can stand for it.
  std::deque<std::pair<std::weak_ptr<RangeRequest>, const RangeRequest*>> queue_;
  /// A request that is waited for is in the queue twice.
  std::unordered_set<const RangeRequest*> queued_;
  std::array<int, 2> pipe_{-1, -1};
  std::optional<unsigned> carrier_depth_;
  bool is_closed_ = false;
};

/// Never destroyed, since threads may still use it when the process exits.
const std::shared_ptr<PythonTransport>& the_transport() {
  static const auto& transport = *new std::shared_ptr(std::make_shared<PythonTransport>());
  return transport;
}

}  // namespace

std::shared_ptr<Transport> python_transport() { return the_transport(); }

void bind_transport(nb::module_& module) {
  StopScope::check_signals = check_signals;
  using Outcome = RangeRequest::Outcome;
  nb::enum_<Outcome>(module, "RangeOutcome")
      .value("done", Outcome::done)
      .value("missing", Outcome::missing)
      .value("denied", Outcome::denied)
      .value("changed", Outcome::changed)
      .value("failed", Outcome::failed);
  nb::class_<RangeRequest>(module, "RangeRequest")
      .def_prop_ro("url", [](const RangeRequest& self) { return utf8::replace_invalid(self.url()); })
      .def_prop_ro("offset", &RangeRequest::offset)
      .def_prop_ro("size", &RangeRequest::size)
      .def_prop_ro("is_first", &RangeRequest::is_first)
      .def("count", &RangeRequest::count)
      .def("describe", &RangeRequest::describe)
      .def("write", [](RangeRequest& self, std::uint64_t offset,
                       const nb::bytes& bytes) { self.write(offset, {bytes.c_str(), bytes.size()}); })
      .def("end", &RangeRequest::end);
  module.def("take_range_requests", [](std::size_t most) { return the_transport()->take(most); });
  module.def("refuse_range_requests", [] { the_transport()->close(); });
  module.def("cache_root", cache_root);
}

}  // namespace tokenmill::python
