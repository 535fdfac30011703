#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "store/upload/upload_store.h"
#include "tokenmill/error.h"

namespace tokenmill::python {
namespace {

/// Calls a function of the module that does the work. Its errors become the engine's, which have no
/// traceback.
template <typename Result = void, typename... Arguments>
Result call_uploads(const char* function, const Arguments&... arguments) {
  const nb::gil_scoped_acquire locked;
  try {
    const nb::object result = nb::module_::import_("tokenmill._io.uploads").attr(function)(arguments...);
    if constexpr (!std::is_void_v<Result>) return nb::cast<Result>(result);
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::module_::import_("tokenmill").attr("Error"))) throw;
    throw Error(nb::str(error.value()).c_str());
  }
}

class FsspecUploads final : public UploadStore {
  using Path = std::filesystem::path;
  using Text = const std::string&;

  void put(const Path& file, Text url) override { call_uploads("put", file, url); }
  void write(std::string_view bytes, Text url) override { call_uploads("write", std::string(bytes), url); }
  void copy(Text from, Text to, std::uint64_t bytes) override { call_uploads("copy", from, to, bytes); }
  void remove(Text url) override { call_uploads("remove", url); }
  std::map<std::string, std::uint64_t> sizes(Text folder) override {
    return call_uploads<std::map<std::string, std::uint64_t>>("sizes", folder);
  }

  std::uint64_t piece_bytes(Text url) override { return call_uploads<std::uint64_t>("piece_bytes", url); }
  std::string begin(Text url) override { return call_uploads<std::string>("begin", url); }
  std::string send(const Path& piece, Text url, Text id, std::size_t number) override {
    return call_uploads<std::string>("send", piece, url, id, number);
  }
  bool holds(Text url, const Pieces& pieces) override {
    return call_uploads<bool>("holds", url, pieces.id, pieces.receipts);
  }
  void join(Text url, const Pieces& pieces) override {
    call_uploads("join", url, pieces.id, pieces.receipts);
  }
  std::vector<std::pair<std::string, std::string>> unfinished(Text folder) override {
    return call_uploads<std::vector<std::pair<std::string, std::string>>>("unfinished", folder);
  }
  void abort(Text url, Text id) override { call_uploads("abort", url, id); }

  void commit(Text folder, const std::map<std::string, Path>& files,
              const std::vector<std::string>& removed) override {
    call_uploads("commit", folder, files, removed);
  }
};

}  // namespace

void lend_uploads() { UploadStore::installed = std::make_unique<FsspecUploads>(); }

}  // namespace tokenmill::python
