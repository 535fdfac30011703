#include "cli/cli.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdio>
#include <cstdlib>

#include "../launcher/entry.h"
#include "bindings.h"
#include "calibration.h"
#include "chat.h"
#include "cli/needs_plugins.h"
#include "export.h"
#include "media.h"
#include "rows.h"
#include "tokenmill/error.h"

namespace tokenmill::python {
namespace {

/// The command line prints an error's message, to which a traceback would add nothing.
template <typename Call>
auto without_traceback(Call call) {
  const nb::gil_scoped_acquire locked;
  try {
    return call();
  } catch (const nb::python_error& error) {
    throw Error(nb::str(error.value()).c_str());
  }
}

SentenceSplitter load_sentence_splitter(const std::string& language, bool keep_newlines) {
  const auto split = without_traceback([&] {
    return share(
        nb::module_::import_("tokenmill._build.sentences").attr("load_splitter")(language, keep_newlines));
  });
  return [split](std::string_view text) {
    return without_traceback([&] { return nb::cast<std::vector<std::string>>((*split)(text)); });
  };
}

int run_cli(const std::vector<nb::bytes>& arguments) {
  std::vector<std::string> words;
  words.reserve(arguments.size());
  for (const nb::bytes& argument : arguments) words.emplace_back(argument.c_str(), argument.size());
  const auto download = [](const std::string& id, const std::string& revision) {
    return without_traceback([&] { return hub_downloader()(id, revision); });
  };
  const auto jinja_fallback = [](const std::string& request) {
    return without_traceback([&] { return render_with_jinja2(request); });
  };
  const auto convert = [](const std::string& request) {
    return without_traceback([&] { return convert_template(request); });
  };
  const auto read_media = [](const MediaFile& file) {
    try {
      return read_media_header(file);
    } catch (const nb::python_error&) {
      return without_traceback([]() -> MediaHeader { throw; });
    }
  };
  // A hook is the user's own code, so its tracebacks stay.
  const auto load_hook = [](const std::string& name) {
    return without_traceback([&] { return load_media_hook(nb::cast(name)); });
  };
  const auto load_writer = [] { return without_traceback(load_table_writer); };
  const nb::gil_scoped_release unlocked;
  return cli::run(words, {download, table_opener(), load_sentence_splitter, corpus_downloaders(),
                          jinja_fallback, convert, read_media, load_hook, load_writer});
}

}  // namespace

void bind_cli(nb::module_& module) { module.def("run_cli", run_cli); }

}  // namespace tokenmill::python

void tokenmill_run_without_python(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (tokenmill::cli::needs_plugins(arguments)) return;
  const int status = tokenmill::cli::run(arguments, {});
  std::fflush(nullptr);
  std::_Exit(status);
}
