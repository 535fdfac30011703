#include "media.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

#include "rows.h"

namespace tokenmill::python {
namespace {

nb::object media_module() { return nb::module_::import_("tokenmill._media"); }

/// Its type, its path and its bytes.
nb::tuple file_tuple(const MediaFile& file) {
  const std::string& path = file.path.native();
  return nb::make_tuple(file.type, nb::bytes(path.data(), path.size()),
                        nb::bytes(file.bytes.data(), file.bytes.size()));
}

/// A text in place of the result says what is wrong with the file.
template <typename... Members>
std::tuple<Members...> result_or_fault(const nb::object& reply) {
  if (nb::isinstance<nb::str>(reply)) throw std::invalid_argument(nb::cast<std::string>(reply));
  return nb::cast<std::tuple<Members...>>(reply);
}

}  // namespace

MediaHeader read_media_header(const MediaFile& file) {
  const nb::gil_scoped_acquire locked;
  const auto [height, width, is_turned, frames, rate] =
      result_or_fault<std::uint64_t, std::uint64_t, bool, std::uint64_t, double>(
          media_module().attr("read_header")(*file_tuple(file)));
  return {height, width, is_turned, frames, rate};
}

std::pair<MediaHook, std::string> load_media_hook(nb::handle given) {
  const auto hook = share(media_module().attr("Hook")(given));
  const auto call = [hook](const std::string& type, const std::vector<MediaFile>& files, std::size_t index) {
    const nb::gil_scoped_acquire locked;
    nb::list all;
    for (const MediaFile& file : files) all.append(file_tuple(file));
    auto [text, ids, grid] = result_or_fault<std::string, std::vector<TokenId>, std::vector<std::int64_t>>(
        (*hook)(type, all, index));
    return MediaExpansion{std::move(text), std::move(ids), std::move(grid)};
  };
  return {call, nb::cast<std::string>(hook->attr("identity"))};
}

}  // namespace tokenmill::python
