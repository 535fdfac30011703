#include "media.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

#include "base/buffer.h"
#include "base/file.h"
#include "encoders/chat/media/transformers_processor.h"
#include "rows.h"
#include "tokenizer/engine.h"
#include "tokenmill/error.h"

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

class LentProcessor final : public chat::TransformersProcessor {
 public:
  LentProcessor(const Tokenizer& tokenizer, const std::map<std::string, std::string>& settings) {
    const nb::gil_scoped_acquire locked;
    nb::dict files;
    for (const auto& [name, bytes] : tokenizer.engine().files())
      files[name.c_str()] = nb::bytes(bytes.data(), bytes.size());
    expander_ = share(nb::module_::import_("tokenmill._chat.processors").attr("Expander")(files, settings));
  }

  std::string version() const override {
    const nb::gil_scoped_acquire locked;
    return nb::cast<std::string>(expander_->attr("version"));
  }

  std::array<std::string, 3> placeholders() const override {
    ThreadState::keep();
    const nb::gil_scoped_acquire locked;
    const auto [image, video, audio] =
        result_or_fault<std::string, std::string, std::string>(call("placeholders"));
    return {image, video, audio};
  }

  Reply process(std::string_view text, std::span<const chat::MediaItem* const> items) const override {
    using Edit = std::tuple<std::size_t, std::size_t, std::string>;
    ThreadState::keep();
    const nb::gil_scoped_acquire locked;
    nb::list media;
    for (const chat::MediaItem* item : items) {
      nb::list files;
      for (const MediaFile& file : item->files) files.append(file_tuple(file, file.bytes));
      media.append(nb::make_tuple(chat::kMediumNames[chat::index_of(item->medium)], files));
    }
    auto [edits, ids] = result_or_fault<std::vector<Edit>, std::vector<TokenId>>(call("expand", text, media));
    Reply reply{{}, std::move(ids)};
    for (auto& [begin, end, written] : edits) reply.edits.push_back({{begin, end}, std::move(written)});
    return reply;
  }

 private:
  /// What stops a build is shown as our own errors are, without a traceback.
  template <typename... Arguments>
  nb::object call(const char* method, const Arguments&... arguments) const try {
    return expander_->attr(method)(arguments...);
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::module_::import_("tokenmill._core").attr("Error"))) throw;
    const auto [cause, remedy] = nb::cast<std::tuple<std::string, std::string>>(error.value().attr("args"));
    throw Error(cause, remedy);
  }

  std::shared_ptr<nb::object> expander_;
};

}  // namespace

void lend_media_processors() {
  chat::TransformersProcessor::lend([](const Tokenizer& tokenizer, const auto& settings) {
    return std::make_unique<const LentProcessor>(tokenizer, settings);
  });
}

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
