#include "store/upload/sent_files.h"

#include "base/file.h"
#include "store/remote/locations.h"
#include "store/upload/piece_file.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSentNote = ".tokenmill-sent";

}  // namespace

SentFiles SentFiles::of(const fs::path& dataset) {
  if (!is_partly_sent(dataset)) return {};
  const Json json = Json::parse(read_file(dataset / kSentNote));
  SentFiles sent{json.at("folder").as_string(), {}};
  for (const auto& [name, pieces] : json.at("files").as_object()) sent.files[name] = pieces_from(pieces);
  return sent;
}

void SentFiles::save(const fs::path& dataset) const {
  if (files.empty()) {
    fs::remove(dataset / kSentNote);
    return;
  }
  Json listed;
  for (const auto& [name, pieces] : files) listed.set(name, pieces_to_json(pieces));
  replace_file(dataset / kSentNote, Json::object({{"folder", folder}, {"files", listed}}).dump());
}

bool is_partly_sent(const fs::path& dataset) {
  std::error_code absent;
  return !is_url(dataset.native()) && fs::exists(dataset / kSentNote, absent);
}

bool has_unsent_files(const fs::path& dataset, const Manifest& manifest) try {
  const SentFiles sent = SentFiles::of(dataset);
  const Checksums listed = manifest.all_files();
  for (const auto& [name, checksum] : listed) {
    if (!sent.files.contains(name))
      stream_listed(files_at(dataset), dataset, name, listed, [](std::string_view /*block*/) {});
  }
  return true;
} catch (const DatasetError&) {
  return false;
}

bool are_pieces_held(const fs::path& work, const std::string& output) try {
  for (const fs::path& entry : fs::recursive_directory_iterator(work)) {
    if (entry.filename() != kSentNote) continue;
    const SentFiles sent = SentFiles::of(entry.parent_path());
    const Destination destination{output, sent.folder};
    for (const auto& [name, pieces] : sent.files) {
      if (!UploadStore::installed->holds(destination.url_of(name), pieces)) return false;
    }
  }
  return true;
} catch (const JsonError&) {
  return false;
}

}  // namespace tokenmill
