#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/json.h"
#include "records/byte_stream.h"

namespace tokenmill {

struct ZipMember {
  std::string name;
  std::unique_ptr<ByteStream> bytes;
};

/// Formats that Python's libraries read. Each is null in the native command. Any thread may call them.
struct LentReaders {
  /// The one file in the archive at a path or URL. Throws BadRecord.
  std::function<ZipMember(const std::string& location)> open_zip;
  /// The `configs` in the YAML of a dataset card. False if that is not valid.
  std::function<Json(std::string_view yaml)> read_configs;
};

/// Set once, before any use.
inline LentReaders& lent_readers() {
  static LentReaders readers;
  return readers;
}

}  // namespace tokenmill
