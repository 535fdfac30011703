// The `tokenmill` command that pip installs. Starting Python takes as long as a small job, so this loads the
// extension by itself and lets it run what needs no Python. All else goes to the script beside it.
// It links only the C library: a C++ library that suits the extension may be one that only Python finds.

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "entry.h"

namespace {

constexpr const char* kScript = "tokenmill-python";
/// Where an installer may have put the extension, seen from its folder of commands.
constexpr const char* kExtensionPlaces[] = {TOKENMILL_EXTENSION_PLACES};
/// What a shell gives for a command that it cannot find.
constexpr int kNotFound = 127;

struct Path {
  /// Empty if it is too long.
  Path(const char* folder, const char* name) {
    if (std::snprintf(text, sizeof text, "%s/%s", name[0] == '/' ? "" : folder, name) >= PATH_MAX)
      text[0] = 0;
  }
  bool exists() const { return access(text, F_OK) == 0; }

  char text[PATH_MAX];
};

/// Behind any links, such as those that pipx and uv make.
const char* own_folder() {
  char* const path = realpath(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), nullptr);
  if (path != nullptr) *std::strrchr(path, '/') = 0;
  return path;
}

/// Whether PYTHONPATH puts another copy of the package before the installed one.
bool is_shadowed() {
  const char* const given = std::getenv("PYTHONPATH");
  char* rest = given != nullptr && given[0] != 0 ? strdup(given) : nullptr;
  while (const char* folder = strsep(&rest, ":")) {
    if (Path(folder[0] != 0 ? folder : ".", "tokenmill/__init__.py").exists()) return true;
  }
  return false;
}

void try_without_python(const char* folder, int argc, char** argv) {
  for (const char* place : kExtensionPlaces) {
    const Path path(folder, place);
    if (!path.exists()) continue;
    void* const extension = dlopen(path.text, RTLD_LAZY);
    void* const entry = extension != nullptr ? dlsym(extension, "tokenmill_run_without_python") : nullptr;
    if (entry != nullptr) reinterpret_cast<decltype(&tokenmill_run_without_python)>(entry)(argc, argv);
    return;
  }
}

void try_with_python(const char* folder, int argc, char** argv) {
  Path script(folder, kScript);
  if (!script.exists()) return;
  argv[0] = script.text;
  // The script names its interpreter by a whole path, which is wrong once the environment has moved.
  if (Path(folder, "../pyvenv.cfg").exists()) {
    Path python(folder, "python");
    auto** const longer = static_cast<char**>(std::calloc(argc + 2, sizeof *argv));
    if (longer == nullptr) return;
    longer[0] = python.text;
    std::memcpy(longer + 1, argv, argc * sizeof *argv);
    execv(python.text, longer);
    std::free(longer);
  }
  execv(script.text, argv);
}

}  // namespace

int main(int argc, char** argv) {
  if (const char* folder = own_folder(); folder != nullptr && argc > 0) {
    if (!is_shadowed()) try_without_python(folder, argc, argv);
    try_with_python(folder, argc, argv);
  }
  std::fprintf(stderr,
               "error: cannot run %s, which belongs beside this command\n"
               "  Link to the command instead of copying it, or install tokenmill again.\n",
               kScript);
  return kNotFound;
}
