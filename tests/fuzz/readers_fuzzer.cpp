// The first byte picks the format and the options, and the second the chunk size. The rest is the file,
// after a byte for the encoding and the dialect if the first has its top bit.
// The records must be valid UTF-8, and the same in small chunks as in one.

#include <algorithm>
#include <cstdlib>

#include "base/utf8.h"
#include "records/compression.h"
#include "records/read_all.h"
#include "scratch_folder.h"
#include "tokenmill/error.h"

using namespace tokenmill;

namespace {

/// libbz2 withholds the output of the call that meets damage, so the size of the reads decides how many
/// records come before that fault.
bool agree(std::span<const std::string> one, std::span<const std::string> other, Compression compression) {
  const auto ends_damaged = [](auto events) {
    return !events.empty() && events.back().ends_with("!damaged_file");
  };
  if (compression != Compression::bzip2 || !ends_damaged(one) || !ends_damaged(other))
    return std::ranges::equal(one, other);
  const std::size_t shared = std::min(one.size(), other.size()) - 1;
  return std::ranges::equal(one.first(shared), other.first(shared));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const ScratchFolder folder;
  const std::size_t start = size != 0 && (data[0] & 128) != 0 ? 3 : 2;
  if (size < start) return 0;
  const std::string_view bytes(reinterpret_cast<const char*>(data) + start, size - start);
  const std::string path = folder.write("input", bytes);
  ReadOptions options;
  options.fields = {{"text"}, {"a", false}, {"a.0.b", false}};
  options.format = static_cast<InputFormat>(data[0] & 15);
  if (start == 3) {
    constexpr const char* kEncodings[] = {"",          "utf-16le", "utf-32be",    "windows-1252",
                                          "shift_jis", "gb18030",  "iso-2022-jp", "windows-1258"};
    options.encoding = kEncodings[data[2] & 7];
    if ((data[2] & 24) != 0) options.header_line = data[2] >> 3 & 3;
    if ((data[2] & 32) != 0) options.skip_initial_space = (data[2] & 64) != 0;
  }
  options.separator = (data[0] & 16) == 0 ? "" : options.format == InputFormat::text ? "\n-\n" : ";";
  options.replace_invalid = (data[0] & 32) != 0;
  options.skip_bad = true;
  options.max_record_bytes = 40;
  if ((data[0] & 64) != 0) options.max_record_bytes = 1 << 16;
  options.max_window_bytes = 1 << 23;
  options.max_page_bytes = 1 << 16;
  // A path into a column would leave the file to pyarrow.
  if (bytes.starts_with("PAR1")) options.fields[2].name = "b";
  try {
    const Reading whole(path, options);
    if (!std::ranges::all_of(whole.events, utf8::is_valid)) std::abort();
    options.chunk_bytes = 1 + data[1];
    const Reading in_chunks(path, options);
    const auto has_large = [](const Reading& reading) {
      return std::ranges::any_of(reading.events,
                                 [](const std::string& event) { return event.ends_with("!too_large"); });
    };
    // A record that passes the limit and is never closed is too large in one reading, and cut off or damaged
    // in the other.
    if (!agree(in_chunks.events, whole.events, compression_of(bytes)) && !has_large(whole) &&
        !has_large(in_chunks))
      std::abort();
  } catch (const DataError&) {
    return 0;
  }
  return 0;
}
