#include "store/rewrite/rewrite.h"

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/hash.h"
#include "base/printable.h"
#include "base/require.h"
#include "store/checkpoint_file.h"
#include "store/metadata.h"
#include "store/remote/locations.h"
#include "store/rewrite/rewrite_run.h"
#include "store/upload/sent_files.h"
#include "store/verify.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

/// Raised whenever the same decisions come to give other files.
constexpr int kRewriteRevision = 1;

std::string fingerprint_of(const Member& member, const std::function<void()>& poll) {
  for (const Part& part : member.manifest.parts) {
    // Opening a dataset has made this check.
    if (part.folder == "." || member.opened) continue;
    const std::string inner = location_in(member.location, part.folder);
    if (const auto own = read_location(location_in(inner, kManifestFile))) check_as_merged(inner, *own, part);
  }
  // A manifest lists the checksums of all files.
  if (!member.manifest.parts.empty())
    return hash128(member.manifest.dump() +
                   (member.view() != nullptr ? metadata_of(*member.view()).view_id : ""));
  return member.open()->fingerprint(poll);
}

}  // namespace

Rewrite::Rewrite(Operation& operation, RewriteOptions options)
    : operation_(&operation), options_(std::move(options)) {
  const Member& first = plan().inputs.at(0);
  std::vector<Column> columns = first.manifest.columns;
  Manifest added;
  for (const auto& [column, role] : plan().new_columns) {
    require(is_column_name(column.name), quote(column.name) + " cannot be a column's name");
    require(std::ranges::count(columns, column.name, &Column::name) == 0,
            printable(shown_location(first.location)) + " has a column " + quote(column.name) + " already");
    columns.push_back(column);
    added.columns.push_back(column);
    added.roles.push_back(role);
  }
  const std::function<void()> poll = [this] { options_.poll(); };
  Json identity =
      Json::array({kRewriteRevision, plan().name, plan().options, added.dump(), plan().inputs.size()});
  for (const Member& member : plan().inputs) identity.push_back(fingerprint_of(member, poll));
  for (const auto& side : plan().side_inputs) identity.push_back(side->fingerprint(poll));
  key_ = whole_key_ = hash128(identity.dump());
  if (const auto& shard = plan().shard)
    key_ = hash128(Json::array({key_, shard->index, shard->count}).dump());
}

bool Rewrite::has_made(const std::string& location, std::size_t later_steps) const try {
  const std::optional<Manifest> found = manifest_at(location);
  if (!found || found->history.size() <= later_steps ||
      found->history[found->history.size() - 1 - later_steps]["key"] != Json(key_))
    return false;
  // A merge in place has the history of its parts, and adds no step of its own.
  if (found->parts.size() != 1 || found->parts[0].folder != ".") return false;
  if (is_url(location)) return !first_missing(*found, sizes_below(location));
  if (is_partly_sent(location)) return has_unsent_files(location, *found);
  return is_fit_for_reuse(Dataset::open(location), [this] { options_.poll(); });
} catch (const DatasetError&) {
  return false;
}

void Rewrite::fill(Staging& staging) const {
  staging.keep(!fs::is_empty(staging.folder()));
  if (!has_made(staging.folder())) run_rewrite(*operation_, *this, staging);
  // From here on the manifest does the checkpoint's job.
  staging.keep(true);
  remove_checkpoint(staging);
}

}  // namespace tokenmill
