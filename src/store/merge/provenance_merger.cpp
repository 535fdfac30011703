#include "store/merge/provenance_merger.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/printable.h"
#include "store/dataset_writer.h"
#include "store/merge/shard_steps.h"
#include "store/merge/shared_input.h"
#include "tokenmill/error.h"

namespace tokenmill {

std::vector<ProvenanceMerger::Shift> ProvenanceMerger::add(const Member& member) {
  const Checksums listed = member.manifest.all_files();
  // The first place of a reason stays. A shard's own may lack lines, so the shifted ones must come before it.
  const bool is_shard = !member.shard().is_null() && !member.is_operation_shard();
  const RecordCounts record_counts = RecordCounts::from_json(member.manifest.records);
  if (is_shard && !record_counts.date.empty() && !record_counts_.date.empty() &&
      record_counts.date != record_counts_.date) {
    throw DatasetError(fmt::format("the shards told their chat template two dates, {} and {}",
                                   quote(record_counts_.date), quote(record_counts.date)),
                       "Build them into one folder, where they agree on a date, or fix the template's date "
                       "with ‹--template-variable›.");
  }
  if (!is_shard) record_counts_.add(record_counts);
  std::vector<Shift> shifts;
  for (const Part& part : member.manifest.parts) {
    const std::filesystem::path folder = part.folder;
    std::string text;
    std::uint64_t to_shift = 0;
    // All shards of an operation list the same sources, those of its inputs.
    const bool has_known_sources = member.is_operation_shard()
                                       ? member.shard()["index"] != Json(0)
                                       : !shifts.empty() && member.manifest.build.contains(kSameSources);
    if (!has_known_sources) {
      member.read_file(folder / kSourcesFile, listed, [&](std::string_view block) { text += block; });
      std::vector<Source> sources = parse_sources(std::exchange(text, {}));
      if (!sources.empty() && sources[0].slice) to_shift = sources[0].slice->dropped;
      last_shift_ = add_sources(std::move(sources));
    }
    const std::uint64_t lines = shifts.emplace_back(last_shift_).lines;
    member.read_file(folder / kDroppedFile, listed, [&](std::string_view block) {
      for (; lines != 0 && to_shift != 0; --to_shift) {
        const std::size_t end = block.find('\n');
        text += block.substr(0, end);
        if (end == std::string_view::npos) return;
        shift_dropped(std::exchange(text, {}), lines);
        block.remove_prefix(end + 1);
      }
      write_dropped_(block);
    });
  }
  if (is_shard) record_counts_.add(record_counts);
  return shifts.empty() ? std::vector{Shift{sources_.size()}} : shifts;
}

ProvenanceMerger::Shift ProvenanceMerger::add_sources(std::vector<Source> sources) {
  Shift shift{sources_.size()};
  for (Source& source : sources) {
    const bool goes_on =
        &source == sources.data() && source.slice && open_ && open_->end == source.slice->begin;
    if (!goes_on) check_one_version(std::exchange(open_slices_, {}));
    open_slices_.push_back(source);
    std::optional<Slice> slice = std::exchange(source.slice, std::nullopt);
    if (goes_on && slice && open_) {
      shift = {sources_.size() - 1, open_->lines};
      slice->lines += open_->lines;
      sources_.back().records += source.records;
      if (sources_.back().signature != source.signature) sources_.back().signature.clear();
    } else {
      sources_.push_back(std::move(source));
    }
    open_ = slice;
  }
  if (sources_.size() > kMaxSources) throw DatasetError("the datasets have too many sources to be merged");
  return shift;
}

void ProvenanceMerger::shift_dropped(std::string_view line, std::uint64_t shift) try {
  const Json entry = Json::parse(line);
  const std::string& file = entry.at("file").as_string();
  const std::string& reason = entry.at("reason").as_string();
  const std::uint64_t number = entry.at("line").as_count() + shift;
  std::string shifted;
  append_dropped_line(file, number, reason, entry["cause"].string_or(""), shifted);
  record_counts_.dropped.try_emplace(reason, RecordCounts::Dropped{0, file + ":" + std::to_string(number)});
  write_dropped_(shifted);
} catch (const JsonError& error) {
  throw DatasetError(fmt::format("a shard's {} is damaged: {}", kDroppedFile, error.what()), kDamageRemedy);
}

Manifest ProvenanceMerger::finish(std::span<const Member> members) {
  check_one_version(open_slices_);
  Manifest manifest = members[0].manifest;
  const Json options = std::exchange(manifest.build, Json::object())["options"];
  Json shared = options;
  for (const auto& [name, value] : members_of(options)) {
    for (const Member& member : members) {
      if (member.manifest.build["options"][name] != value) shared.erase(name);
    }
  }
  manifest.build.set("options", std::move(shared));
  for (const Member& member : members.subspan(1)) {
    if (member.is_operation_shard()) {
      add_shard_step(manifest.history, member.manifest.history);
    } else {
      std::ranges::copy(member.manifest.history, std::back_inserter(manifest.history));
    }
  }
  if (members[0].is_operation_shard()) finish_shard_steps(manifest.history, members[0].shard()["key"]);
  manifest.records = record_counts_.read() == 0 ? Json() : record_counts_.to_json();
  manifest.parts.clear();
  manifest.files.clear();
  manifest.numbered.clear();
  if (manifest.tokenizer) manifest.tokenizer->folder = kTokenizerFolder;
  return manifest;
}

void describe_merge(std::span<const Member> members, std::span<const Source> sources, Manifest& manifest) {
  manifest.build.set("merged", members.size());
  const Json& first = members[0].manifest.build;
  if (!first.contains("shard") || members[0].is_operation_shard()) return;
  manifest.build.set("key", first["shard"]["key"]);
  for (const char* files : {"passed_over", "strays"}) {
    if (first.contains(files)) manifest.build.set(files, first[files]);
  }
  RecordCounts record_counts = RecordCounts::from_json(manifest.records);
  record_counts.counts.erase("files_without_records");
  record_counts.count("files_without_records", std::ranges::count(sources, 0U, &Source::records));
  const Json& share = first["options"]["max_bad_share"];
  std::uint64_t bytes = 0;
  for (const Source& source : sources) bytes += source.bytes;
  record_counts.check(sources.empty() ? members[0].location : sources[0].name, sources.size(), bytes,
                      share.is_null() ? std::nullopt : std::optional(share.as_number()));
  manifest.records = record_counts.to_json();
}

}  // namespace tokenmill
