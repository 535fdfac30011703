#include "store/merge/ledger.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "store/dataset_writer.h"
#include "store/merge/shared_input.h"
#include "tokenmill/error.h"

namespace tokenmill {

std::vector<Ledger::Shift> Ledger::add(const Member& member) {
  const Checksums listed = member.manifest.all_files();
  // The first place of a reason stays. A shard's own may lack lines, so the shifted ones must come before it.
  const bool is_shard = !member.shard().is_null();
  const Account account = Account::from_json(member.manifest.records);
  if (is_shard && !account.date.empty() && !account_.date.empty() && account.date != account_.date) {
    throw DatasetError(fmt::format("the shards told their chat template two dates, {} and {}",
                                   quote(account_.date), quote(account.date)),
                       "Build them into one folder, where they agree on a date, or fix the template's date "
                       "with --template-variable.");
  }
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
    const bool goes_on =
        &source == sources.data() && source.slice && open_ && open_->end == source.slice->begin;
    if (!goes_on) check_one_version(std::exchange(open_slices_, {}));
    open_slices_.push_back(source);
    std::optional<Slice> slice = std::exchange(source.slice, std::nullopt);
    if (goes_on && slice && open_) {
      shift = {sources_.size() - 1, open_->lines};
      shift_dropped(dropped, slice->dropped, shift.lines);
      slice->lines += open_->lines;
      sources_.back().records += source.records;
      if (sources_.back().stamp != source.stamp) sources_.back().stamp.clear();
    } else {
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
  check_one_version(open_slices_);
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
    std::uint64_t bytes = 0;
    for (const Source& source : sources_) bytes += source.bytes;
    account_.check(sources_.at(0).name, sources_.size(), bytes,
                   share.is_null() ? std::nullopt : std::optional(share.as_number()));
  }
  manifest.records = account_.read() == 0 ? Json() : account_.to_json();
  manifest.parts.clear();
  manifest.files.clear();
  manifest.numbered.clear();
  return manifest;
}

}  // namespace tokenmill
