#include "cli/split_files.h"

#include <array>
#include <stdexcept>

#include "base/printable.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "sampling/splits.h"
#include "store/staging.h"

namespace tokenmill::cli {

namespace fs = std::filesystem;

void write_whole(const fs::path& path, FunctionRef<void(const File&)> write) {
  const fs::path place = resolve_output(path);
  defer_interrupts();
  const Staging staging(place, check_interrupt);
  const File file = File::create(staging.scratch() / place.filename().concat(".part"));
  write(file);
  rename_path(file.path(), place);
}

void write_split(const fs::path& path, std::uint64_t size, FunctionRef<std::string(const File&)> write) {
  const std::string shown = printable(path.string());
  if (size == 0) {
    say("skipped",
        shown + ": the split is empty" + (fs::exists(path) ? "; the file there is an older one" : ""));
    return;
  }
  std::string written;
  write_whole(path, [&](const File& file) { written = write(file); });
  say("wrote", shown + " (" + written + ")");
}

void write_row_splits(const fs::path& folder, std::string_view extension, std::string_view split,
                      const Dataset& dataset,
                      FunctionRef<void(std::uint64_t, std::uint64_t, const File&)> write) {
  if (folder.empty() || folder == "-")
    throw std::invalid_argument("--split needs a folder to write into (-o)");
  constexpr std::array kNames{"train", "validation", "test"};
  const Splits splits = core_splits(split, dataset.size());
  for (const char* name : kNames) check_sparing((folder / name).concat(extension), dataset);
  for (std::size_t i = 0; i < splits.size(); ++i) {
    const RowRange range = splits[i].value_or(RowRange());
    write_split((folder / kNames[i]).concat(extension), range.size(), [&](const File& file) {
      write(range.first, range.end, file);
      return count_of(range.size(), "document");
    });
  }
}

}  // namespace tokenmill::cli
