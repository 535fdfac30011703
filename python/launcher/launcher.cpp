// The `tokenmill` command that pip installs. Starting Python takes as long as a small job, so this loads the
// extension by itself and lets it run what needs no Python. All else goes to the script beside it.
// It links only the C library: a C++ library that suits the extension may be one that only Python finds.

#include <dlfcn.h>
#include <libgen.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "entry.h"

namespace {

constexpr const char* kScript = "tokenmill-python";
/// Where an installer may have put the package, seen from its folder of commands.
constexpr const char* kPackagePlaces[] = {TOKENMILL_PACKAGE_PLACES};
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

/// The folder where the command was installed, or null. pipx links to that place, and uv may link from there
/// into its cache, so it is the last one along the links that has the script.
const char* installed_folder(const char* command) {
  char* const copy = strdup(command);
  char* const folder = copy != nullptr ? realpath(dirname(copy), nullptr) : nullptr;
  std::free(copy);
  if (folder == nullptr) return nullptr;
  char target[PATH_MAX] = {};
  const char* const further = readlink(command, target, sizeof target - 1) > 0
                                  ? installed_folder(Path(folder, target).text)
                                  : nullptr;
  if (further == nullptr && Path(folder, kScript).exists()) return folder;
  std::free(folder);
  return further;
}

bool is_same_file(const Path& one, const Path& other) {
  struct stat first{};
  struct stat second{};
  return stat(one.text, &first) == 0 && stat(other.text, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

/// Whether PYTHONPATH puts another copy of the package before this one.
bool is_shadowed(const Path& package) {
  const char* const given = std::getenv("PYTHONPATH");
  char* rest = given != nullptr && given[0] != 0 ? strdup(given) : nullptr;
  while (const char* folder = strsep(&rest, ":")) {
    const Path found(folder[0] != 0 ? folder : ".", "tokenmill");
    if (Path(found.text, "__init__.py").exists()) return !is_same_file(found, package);
  }
  return false;
}

void try_without_python(const char* folder, int argc, char** argv) {
  for (const char* place : kPackagePlaces) {
    const Path package(folder, place);
    const Path path(package.text, TOKENMILL_EXTENSION);
    if (!path.exists()) continue;
    if (is_shadowed(package)) return;
    void* const extension = dlopen(path.text, RTLD_LAZY);
    void* const entry = extension != nullptr ? dlsym(extension, "tokenmill_run_without_python") : nullptr;
    if (entry != nullptr) reinterpret_cast<decltype(&tokenmill_run_without_python)>(entry)(argc, argv);
    return;
  }
}

void try_with_python(const char* folder, int argc, char** argv) {
  Path script(folder, kScript);
  argv[0] = script.text;
  // The script names its interpreter by a whole path, which is wrong once the environment has moved.
  if (Path(folder, "../pyvenv.cfg").exists()) {
    Path python(folder, "python");
    auto** const longer = static_cast<char**>(std::calloc(argc + 2, sizeof *argv));
    if (longer == nullptr) return;
    longer[0] = python.text;
    for (int i = 0; i < argc; ++i) longer[i + 1] = argv[i];
    execv(python.text, longer);
    std::free(static_cast<void*>(longer));
  }
  execv(script.text, argv);
}

}  // namespace

int main(int argc, char** argv) {
  const char* const folder = installed_folder(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
  if (folder != nullptr && argc > 0) {
    try_without_python(folder, argc, argv);
    try_with_python(folder, argc, argv);
  }
  std::fprintf(stderr,
               "error: cannot run %s, which belongs beside this command\n"
               "  Link to the command instead of copying it, or install tokenmill again.\n",
               kScript);
  return kNotFound;
}
