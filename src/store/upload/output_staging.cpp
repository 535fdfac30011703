#include "store/upload/output_staging.h"

#include "store/remote/mirror.h"
#include "store/upload/leftovers.h"
#include "store/upload/sent_files.h"
#include "store/upload/upload.h"

namespace tokenmill {

std::filesystem::path local_place_of(const std::string& output) {
  // Not the place of the dataset's copy, whose lock an operation on that dataset would wait for.
  return is_url(output) ? mirror_of(output).concat("-upload") : resolve_output(output);
}

OutputStaging::OutputStaging(std::string output, std::function<void()> poll, std::string_view inner)
    : Staging(local_place_of(output), poll), location_(std::move(output)), on_poll_(std::move(poll)) {
  if (!is_url(location_)) return;
  // A server that does not answer now is no reason to lose earlier work.
  keep(holds_work());
  finish_upload(location_);
  send_to(Destination{location_, std::string(inner)});
  if (!are_pieces_held(scratch(), location_) ||
      (is_partly_sent(folder()) && SentFiles::of(folder()).folder != inner))
    clear();
  keep(false);
}

OutputStaging::~OutputStaging() {
  try {
    if (is_url(location_) && !is_kept() && !is_published_) discard_upload(location_);
  } catch (const std::exception&) {
    return;  // The next upload cleans up, and the first error is the one to report.
  }
}

void OutputStaging::publish(const std::filesystem::path& finished) {
  if (!is_url(location_)) return publish_as(local_place_of(location_));
  keep(true);
  upload_dataset(finished.empty() ? folder() : finished, location_, [this] {
    on_poll_();
    check_held();
  });
  is_published_ = true;
  keep(false);
}

}  // namespace tokenmill
