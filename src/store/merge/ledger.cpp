#include "store/merge/ledger.h"

#include <algorithm>

#include "base/printable.h"
#include "store/dataset_writer.h"
#include "store/remote/url.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// What of a stamp is the same on every machine: each file's size and time of writing, or a remote version.
/// Empty if that is not known, as for each machine's own copy of a remote dataset.
std::string version_of(const Source& source) {
  if (source.stamp.find('-') == std::string::npos) return source.stamp;
  if (is_url(source.name)) return "";
  std::string version;
  std::size_t field = 0;
  for (const char c : source.stamp) {
    if (field < 2) version += c;
    field = c == ';' ? 0 : field + (c == '-' ? 1 : 0);
  }
  return version;
}

/// `seen` is the version that earlier shards had of this source, if any knew it.
void check_same_version(const Source& source, std::string& seen) {
  const std::string version = version_of(source);
  if (seen.empty()) seen = version;
  if (version.empty() || version == seen) return;
  throw DatasetError("the shards were built from two versions of " + printable(source.name) +
                         ", so records could be lost or doubled",
                     "Run all shards again. Copies of an input must keep its modification time.");
}

}  // namespace

std::vector<Ledger::Shift> Ledger::add(const Member& member) {
  const Checksums listed = member.manifest.all_files();
  // The first place of a reason stays. A shard's own may lack lines, so the shifted ones must come before it.
  const bool is_shard = !member.shard().is_null();
  const Account account = Account::from_json(member.manifest.records);
  if (!is_shard) account_.add(account);
  std::vector<Shift> shifts;
  for (const Part& part : member.manifest.parts) {
    const auto read = [&](std::string_view name) {
      return read_listed(member.location, std::filesystem::path(part.folder) / name, listed);
    };
    shifts.push_back(add_part(parse_sources(read(kSourcesFile)), read(kDroppedFile)));
  }
  if (is_shard) account_.add(account);
  return shifts.empty() ? std::vector{Shift{sources_.size()}} : shifts;
}

Ledger::Shift Ledger::add_part(std::vector<Source> sources, std::string_view dropped) {
  Shift shift{sources_.size()};
  for (Source& source : sources) {
    std::optional<Slice> slice = std::exchange(source.slice, std::nullopt);
    if (&source == sources.data() && slice && open_ && open_->end == slice->begin) {
      check_same_version(source, open_version_);
      shift = {sources_.size() - 1, open_->lines};
      shift_dropped(dropped, slice->dropped, shift.lines);
      slice->lines += open_->lines;
      sources_.back().records += source.records;
      if (sources_.back().stamp != source.stamp) sources_.back().stamp.clear();
    } else {
      open_version_ = version_of(source);
      sources_.push_back(std::move(source));
    }
    open_ = slice;
  }
  if (sources_.size() > kMostSources) throw DatasetError("the datasets have too many sources to be merged");
  write_dropped_(dropped);
  return shift;
}

void Ledger::shift_dropped(std::string_view& lines, std::uint64_t count, std::uint64_t shift) {
  std::string shifted;
  for (; shift != 0 && count != 0 && !lines.empty(); --count) {
    const std::size_t size = std::min(lines.find('\n'), lines.size() - 1) + 1;
    const Json entry = Json::parse(lines.substr(0, size));
    lines.remove_prefix(size);
    const std::string& file = entry.at("file").as_string();
    const std::string& reason = entry.at("reason").as_string();
    const std::uint64_t line = entry.at("line").as_count() + shift;
    append_dropped_line(file, line, reason, entry["cause"].string_or(""), shifted);
    account_.dropped.try_emplace(reason, Account::Dropped{0, file + ":" + std::to_string(line)});
  }
  write_dropped_(shifted);
}

Manifest Ledger::finish(std::span<const Member> members) {
  Manifest manifest = members[0].manifest;
  const Json first = std::exchange(manifest.build, Json::object({{"merged", members.size()}}));
  const auto has_same_options = [&](const Member& member) {
    return member.manifest.build["options"] == first["options"];
  };
  if (std::ranges::all_of(members, has_same_options)) manifest.build.set("options", first["options"]);
  if (first.contains("shard")) {
    manifest.build.set("key", first["shard"]["key"]);
    for (const char* files : {"passed_over", "strays"}) {
      if (first.contains(files)) manifest.build.set(files, first[files]);
    }
    account_.counts.erase("files_without_records");
    account_.count("files_without_records", std::ranges::count(sources_, 0U, &Source::records));
    const Json& share = first["options"]["max_bad_share"];
    account_.check(sources_.at(0).name, sources_.size(),
                   share.is_null() ? std::nullopt : std::optional(share.as_number()));
  }
  manifest.records = account_.read() == 0 ? Json() : account_.to_json();
  manifest.parts.clear();
  manifest.files.clear();
  manifest.numbered.clear();
  return manifest;
}

}  // namespace tokenmill
