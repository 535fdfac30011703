#include "tokenmill/tokenizer.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "tokenizer/engine.h"

namespace tokenmill::python {
namespace {

using namespace nb::literals;

template <typename T>
using Vector = nb::ndarray<nb::numpy, const T, nb::ndim<1>>;

Tokenizer load(const std::filesystem::path& name, const std::optional<std::string>& revision, bool use_fast) {
  const TokenizerOptions options{revision.value_or(""), use_fast, hub_downloader()};
  const nb::gil_scoped_release unlocked;
  return Tokenizer::load(name.string(), options);
}

TokenRows encode_batch(const Tokenizer& self, const std::vector<std::string_view>& texts,
                       bool add_special_tokens, unsigned threads) {
  const nb::gil_scoped_release unlocked;
  return self.encode_batch(texts, {add_special_tokens, threads, [] {
                                     const nb::gil_scoped_acquire locked;
                                     if (PyErr_CheckSignals() != 0) throw nb::python_error();
                                   }});
}

Vector<TokenId> row(const TokenRows& rows, std::ptrdiff_t index) {
  const std::size_t at = index < 0 ? rows.size() + index : index;
  if (at >= rows.size()) throw nb::index_error("row index out of range");
  return {rows[at].data(), {rows[at].size()}};
}

nb::list trace(const Tokenizer& self, std::string_view text) {
  std::vector<TracedToken> tokens = self.engine().trace(text);
  self.engine().post_processor().trim_offsets(tokens);
  nb::list result;
  for (const TracedToken& token : tokens) {
    result.append(nb::make_tuple(token.id, nb::make_tuple(token.begin, token.end), token.word, token.text));
  }
  return result;
}

}  // namespace

HubDownloader hub_downloader() {
  return [](const std::string& id, const std::string& revision) {
    const nb::gil_scoped_acquire locked;
    return nb::cast<std::filesystem::path>(
        nb::module_::import_("tokenmill._hub").attr("download")(id, revision));
  };
}

void bind_tokenizer(nb::module_& module) {
  nb::class_<TokenRows>(module, "TokenRows", "Ragged rows of ids over one buffer.")
      .def("__len__", &TokenRows::size)
      .def("__getitem__", row, nb::rv_policy::reference_internal)
      .def_prop_ro(
          "ids", [](const TokenRows& rows) { return Vector<TokenId>(rows.ids.get(), {rows.offsets.back()}); })
      .def_prop_ro("offsets", [](const TokenRows& rows) {
        return Vector<std::uint64_t>(rows.offsets.data(), {rows.offsets.size()});
      });

  nb::class_<Tokenizer>(module, "Tokenizer")
      .def_static("load", load, "name"_a, "revision"_a = nb::none(), "use_fast"_a = true)
      .def("encode", &Tokenizer::encode, "text"_a, "add_special_tokens"_a = true,
           nb::call_guard<nb::gil_scoped_release>())
      .def("encode_batch", encode_batch, "texts"_a, "add_special_tokens"_a = true, "threads"_a = 0)
      .def(
          "decode",
          [](const Tokenizer& self, const std::vector<TokenId>& ids, bool skip_special_tokens) {
            return self.decode(ids, skip_special_tokens);
          },
          "ids"_a, "skip_special_tokens"_a = false, nb::call_guard<nb::gil_scoped_release>())
      .def("_trace", trace);
}

}  // namespace tokenmill::python
