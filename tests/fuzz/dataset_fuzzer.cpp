// Any files either open as a dataset or a pair whose rows can all be read and copied, or are refused.

#include "base/hash.h"
#include "encoders/file_log.h"
#include "fuzz_files.h"
#include "mock_ranges.h"
#include "pipeline/media_log.h"
#include "store/upload/sent_files.h"
#include "store/upload/upload_mark.h"
#include "store/verify.h"
#include "tokenmill/error.h"
#include "transform/selection.h"

using namespace tokenmill;

namespace {

void read_rows(const Dataset& dataset) {
  for (std::uint64_t row = 0; row < dataset.size(); ++row) {
    for (std::size_t column = 0; column < dataset.columns().size(); ++column)
      hash64(dataset.cell(row, column).bytes());
    dataset.origin(row);
    dataset.ids(row);
  }
}

void attempt(FunctionRef<void()> step) try { step(); } catch (const Error&) {
  return;
} catch (const std::filesystem::filesystem_error&) {
  return;
}

/// What a build leaves for the next: the pieces that it has uploaded, and the media files that it has read.
void read_notes(const std::filesystem::path& folder) try {
  if (std::filesystem::exists(folder / kMediaLog)) are_as_logged(folder / kMediaLog, [] {});
  SentFiles::of(folder).save(folder);
} catch (const JsonError&) {
  return;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const ScratchFolder folder;
  unpack_files(data, size, folder);
  for (const std::filesystem::path& path : {folder.path(), folder.path() / "input_ids"}) {
    attempt([&] { verify(path, 3, [] {}); });
    attempt([&] { read_rows(Dataset::open(path)); });
    attempt([&] { read_rows(std::make_shared<MockRanges>()->open(path)); });
  }
  attempt([&] { manifest_text_at(folder.path()); });
  attempt([&] { read_notes(folder.path()); });
  // Only an operation reads the history and the dropped records.
  attempt([&] {
    const ScratchFolder output;
    const DatasetName inputs[] = {folder.path().string()};
    publish_selection(inputs, output.path() / "rest", {.first_row = 1}, {.threads = 1});
  });
  return 0;
}
