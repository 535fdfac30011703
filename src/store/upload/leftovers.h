#pragma once
// Which files at a remote output are tokenmill's, and the removal of those that no dataset needs.

#include <string>
#include <vector>

#include "store/remote/locations.h"
#include "store/upload/upload_mark.h"

namespace tokenmill {

/// The requests of one kind that an upload makes at once.
inline constexpr unsigned kMaxUploadRequests = 8;

/// The files of the datasets at `url`, and those of broken uploads, among those that are `present`. Throws
/// DatasetError if there are others.
std::vector<std::string> replaceable_files(const std::string& url, const FileSizes& present);

/// Throws unless `url` can be written to, and holds nothing else.
void check_remote_replaceable(const std::string& url);

/// Puts the mark's manifests in place, if it has any. Then removes its files and all hidden work, except what
/// a dataset lists, and last the mark itself.
void settle_upload(const std::string& url, const UploadMark& mark, const FileSizes& present);

/// Settles an upload that was stopped after it counted as done.
void finish_upload(const std::string& url);
/// Settles any upload. One that is not done cannot go on afterwards.
void discard_upload(const std::string& url);

void remove_remote_dataset(const std::string& url);

}  // namespace tokenmill
