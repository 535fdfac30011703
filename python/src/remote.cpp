#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "base/utf8.h"
#include "bindings.h"
#include "rows.h"
#include "store/remote/locations.h"
#include "store/remote/remote_store.h"
#include "store/row_source.h"
#include "tokenizer/loaders/locate.h"
#include "tokenmill/error.h"
#include "transport.h"

namespace tokenmill::python {
namespace {

/// The location of each split, by its name. Empty for a dataset.
std::map<std::string, std::string> splits_at(const std::string& location) {
  std::map<std::string, std::string> splits;
  for (const std::string& name : split_names_at(location)) splits[name] = location_in(location, name);
  return splits;
}

/// Calls `call` with the module that does the work. Its errors become the engine's, which have no traceback.
template <typename Call>
auto with_fsspec(Call call) {
  const nb::gil_scoped_acquire locked;
  try {
    return call(nb::module_::import_("tokenmill._io.remote"));
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::module_::import_("tokenmill").attr("Error"))) throw;
    throw Error(nb::str(error.value()).c_str());
  }
}

/// Calls a function of the module that parses URLs. Arguments of a command need not be UTF-8.
template <typename Result, typename... Texts>
Result with_urllib(const char* function, Texts... texts) {
  const nb::gil_scoped_acquire locked;
  return nb::cast<Result>(
      nb::module_::import_("tokenmill._io.urls").attr(function)(utf8::replace_invalid(texts)...));
}

RemoteFile remote_file_of(nb::handle entry) {
  return {nb::cast<std::string>(entry[0]), nb::cast<std::optional<std::uint64_t>>(entry[1]),
          nb::cast<std::string>(entry[2]), nb::cast<std::string>(entry[3])};
}

class FsspecStore final : public RemoteStore {
  using Module = const nb::module_&;

  std::string shown(std::string_view url) override { return with_urllib<std::string>("shown", url); }

  bool is_named_by_query(std::string_view url) override {
    return with_urllib<bool>("is_named_by_query", url);
  }

  std::string join(std::string_view folder, std::string_view name) override {
    return with_urllib<std::string>("join", folder, name);
  }

  std::optional<RemoteFile> find(const std::string& url) override {
    return with_fsspec([&](Module remote) {
      const nb::object entry = remote.attr("find")(url, SurveyScope::current());
      return entry.is_none() ? std::nullopt : std::optional(remote_file_of(entry));
    });
  }

  std::vector<RemoteFile> list(const std::string& url) override {
    return with_fsspec([&](Module remote) {
      std::vector<RemoteFile> files;
      const nb::object entries = remote.attr("list_files")(url, SurveyScope::current());
      for (const nb::handle entry : entries) files.push_back(remote_file_of(entry));
      return files;
    });
  }

  ReadAt open(const RemoteFile& file) override {
    const auto opened = with_fsspec([&](Module) {
      return share(nb::module_::import_("tokenmill._io.remote_file")
                       .attr("RemoteFile")(file.url, file.bytes, file.version));
    });
    return [opened](std::span<char> into, std::uint64_t offset) {
      return with_fsspec([&](Module) {
        const nb::object view = nb::steal(
            PyMemoryView_FromMemory(into.data(), static_cast<Py_ssize_t>(into.size()), PyBUF_WRITE));
        return nb::cast<std::size_t>(opened->attr("read_at")(view, offset));
      });
    };
  }

  std::shared_ptr<Transport> transport() override { return python_transport(); }

  bool has_changed(const RemoteFile& file) override {
    return with_fsspec(
        [&](Module remote) { return nb::cast<bool>(remote.attr("has_changed")(file.url, file.version)); });
  }

  void put(const std::filesystem::path& file, const std::string& url) override {
    with_fsspec([&](Module remote) { remote.attr("put")(file, url); });
  }

  void remove(const std::string& url) override {
    with_fsspec([&](Module remote) { remote.attr("remove")(url); });
  }
};

}  // namespace

void bind_remote(nb::module_& module) {
  RemoteStore::install(std::make_unique<FsspecStore>());
  bind_transport(module);
  module.def("is_dataset_at", is_dataset_at, nb::call_guard<nb::gil_scoped_release>());
  module.def("splits_at", splits_at, nb::call_guard<nb::gil_scoped_release>());
  module.def("is_url", is_url);
  module.def("shown_location", shown_location);
  module.def("without_credentials", nb::overload_cast<std::string_view>(without_credentials));
  module.def("is_hub_model_cached", is_hub_model_cached);
}

}  // namespace tokenmill::python
