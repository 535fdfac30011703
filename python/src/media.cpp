#include "media.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

#include "base/buffer.h"
#include "base/file.h"
#include "rows.h"

namespace tokenmill::python {
namespace {

nb::object media_module() { return nb::module_::import_("tokenmill._chat.media"); }

/// Keeps a worker's Python state until the thread ends. Python would else map and unmap a stack for each
/// call, and forget what a hook has put into a threading.local.
class ThreadState {
 public:
  static void keep() {
    if (PyGILState_GetThisThreadState() != nullptr) return;
    thread_local const ThreadState state;
  }

  ThreadState(const ThreadState&) = delete;
  ThreadState& operator=(const ThreadState&) = delete;

 private:
  ThreadState() : entry_(PyGILState_Ensure()), saved_(PyEval_SaveThread()) {}
  ~ThreadState() {
    if (!nb::is_alive()) return;
    PyEval_RestoreThread(saved_);
    PyGILState_Release(entry_);
  }

  PyGILState_STATE entry_;
  PyThreadState* saved_;
};

/// In Python, each system call would hand the GIL to another thread, which costs more than a header does.
/// Empty if the file cannot be read: Python then says why.
Buffer<char> start_of(const std::filesystem::path& path) try {
  constexpr std::size_t kUsualHeaderBytes = 64 << 10;
  Buffer<char> start;
  start.resize(kUsualHeaderBytes);
  start.resize(File::open(path).read_at({start.data(), start.size()}, 0));
  return start;
} catch (const std::filesystem::filesystem_error&) {
  return {};
}

/// Its type, its path and `bytes`.
nb::tuple file_tuple(const MediaFile& file, std::string_view bytes) {
  const std::string& path = file.path.native();
  return nb::make_tuple(file.type, nb::bytes(path.data(), path.size()),
                        nb::bytes(bytes.data(), bytes.size()));
}

/// A text in place of the result says what is wrong with the file.
template <typename... Members>
std::tuple<Members...> result_or_fault(const nb::object& reply) {
  if (nb::isinstance<nb::str>(reply)) throw std::invalid_argument(nb::cast<std::string>(reply));
  return nb::cast<std::tuple<Members...>>(reply);
}

}  // namespace

MediaHeader read_media_header(const MediaFile& file) {
  const Buffer<char> start =
      file.type == "image" && !file.path.empty() ? start_of(file.path) : Buffer<char>();
  ThreadState::keep();
  const nb::gil_scoped_acquire locked;
  const auto [height, width, is_turned, frames, rate] =
      result_or_fault<std::uint64_t, std::uint64_t, bool, std::uint64_t, double>(
          media_module().attr("read_header")(*file_tuple(file, start.empty() ? file.bytes : start.view())));
  return {height, width, is_turned, frames, rate};
}

std::pair<MediaHook, std::string> load_media_hook(nb::handle given) {
  const auto hook = share(media_module().attr("Hook")(given));
  const auto call = [hook](const std::string& type, const std::vector<MediaFile>& files, std::size_t index) {
    ThreadState::keep();
    const nb::gil_scoped_acquire locked;
    nb::list all;
    for (const MediaFile& file : files) all.append(file_tuple(file, file.bytes));
    auto [text, ids, grid] = result_or_fault<std::string, std::vector<TokenId>, std::vector<std::int64_t>>(
        (*hook)(type, all, index));
    return MediaExpansion{std::move(text), std::move(ids), std::move(grid)};
  };
  return {call, nb::cast<std::string>(hook->attr("identity"))};
}

}  // namespace tokenmill::python
