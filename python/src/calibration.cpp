#include "calibration.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "calibration/calibrate.h"
#include "conversions.h"
#include "options/values.h"
#include "rows.h"

namespace tokenmill::python {
namespace {

using namespace nb::literals;
using namespace calibration;
using Path = std::filesystem::path;
using Ids = nb::ndarray<nb::numpy, std::int64_t, nb::ndim<1>>;

/// A failure becomes an Error, to which the caller adds the remedy. Ctrl-C passes.
template <typename... Arguments>
Path download(const char* function, const Arguments&... arguments) {
  const nb::gil_scoped_acquire locked;
  try {
    return nb::cast<Path>(nb::module_::import_("tokenmill._io.corpora").attr(function)(arguments...));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    const std::string message = nb::str(error.value()).c_str();
    throw Error(message.substr(0, message.find('\n')));
  }
}

template <typename Make>
Ids ids_of(Make make) {
  auto wide = std::make_unique<Buffer<std::int64_t>>();
  {
    const nb::gil_scoped_release unlocked;
    const TokenSet set = make();
    wide->commit(std::ranges::copy(set.ids, wide->prepare(set.ids.size())).out);
  }
  const nb::capsule owner(wide.get(), [](void* p) noexcept { delete static_cast<Buffer<std::int64_t>*>(p); });
  Buffer<std::int64_t>& owned = *wide.release();
  return {owned.data(), {owned.size()}, owner};
}

void make_request(Request* self, std::uint64_t samples, std::uint64_t length, Seed seed, bool strict) {
  new (self) Request{samples, length, std::move(seed), strict, 0, table_opener(), signal_poll()};
}

void make_sets(RecipeSets* self, const std::string& name, const std::string& variant,
               const Tokenizer& tokenizer, const Request& request, const std::optional<Path>& data_dir) {
  new (self) RecipeSets(find_recipe(name, variant), tokenizer, request, data_dir, corpus_downloaders());
}

Ids sample(const Inputs& inputs, const std::optional<Tokenizer>& tokenizer, const Request& request,
           const std::string& method, const std::optional<std::string>& join, const BuildOptions& reading) {
  const OwnData data{inputs.list, static_cast<Method>(parse_choice(method, {"stream", "documents"})), join,
                     reading};
  return ids_of([&] { return own_samples(data, tokenizer, request); });
}

}  // namespace

Downloaders corpus_downloaders() {
  return {[](const std::string& repository, const std::string& file) {
            return download("hub_file", repository, file);
          },
          [](const std::string& url, const std::string& sha256, const Path& target) {
            download("checked_file", url, sha256, target);
          }};
}

void bind_calibration(nb::module_& module) {
  nb::class_<Request>(module, "CalibrationRequest")
      .def("__init__", make_request, "samples"_a, "length"_a, "seed"_a, "strict"_a);
  nb::class_<RecipeSets>(module, "RecipeSets")
      .def("__init__", make_sets, "name"_a, "variant"_a, "tokenizer"_a, "request"_a, "data_dir"_a.none())
      .def("samples", [](const RecipeSets& self) { return ids_of([&] { return self.samples(); }); })
      .def("evaluation", [](const RecipeSets& self) { return ids_of([&] { return self.evaluation(); }); })
      .def("lacks_evaluation", &RecipeSets::lacks_evaluation);
  module.def("recipe_name", [](const std::string& name, const std::string& variant) {
    return std::string(find_recipe(name, variant).name);
  });
  module.def("own_samples", sample, "inputs"_a, "tokenizer"_a.none(), "request"_a, "method"_a,
             "join"_a.none(), "reading"_a);
}

}  // namespace tokenmill::python
