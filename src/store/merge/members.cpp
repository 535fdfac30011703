#include "store/merge/members.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "store/metadata.h"
#include "store/one_vocabulary.h"
#include "store/outputs.h"
#include "store/remote/remote_dataset.h"
#include "store/upload/rebuilt_parts.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

std::string shown_member(const Member& member) { return printable(shown_location(member.location)); }

std::string describe_columns(const Manifest& manifest) {
  std::string text;
  for (const Column& column : manifest.columns) {
    const bool numbers = column.layout == ColumnLayout::ragged || column.layout == ColumnLayout::fixed;
    text += fmt::format("{}{} ({})", text.empty() ? "" : ", ", quote(column.name),
                        numbers                               ? name_of(column.dtype)
                        : column.layout == ColumnLayout::text ? "text"
                                                              : "json");
  }
  return text;
}

std::string describe_tokenizer(const Manifest& manifest) {
  if (!manifest.tokenizer) return "none";
  return fmt::format("{} ({})", quote(manifest.tokenizer->name),
                     printable(manifest.tokenizer->fingerprint.substr(0, 8)));
}

std::string describe_added(const Manifest& manifest) {
  return fmt::format("[{}] text [{}]", fmt::join(manifest.added.prefix, " "),
                     fmt::join(manifest.added.suffix, " "));
}

/// One tokenizer has other files as a folder than as a tokenizer.json. What counts is that each id means the
/// same, and that text is normalized and split alike.
bool act_alike(const Tokenizer& one, const Tokenizer& other) {
  if (one.id_limit() != other.id_limit()) return false;
  for (TokenId id = 0; id < one.id_limit(); ++id) {
    if (one.id_to_token(id) != other.id_to_token(id)) return false;
  }
  constexpr std::string_view kProbe =
      "It's THE Caf\u00E9's cafe\u0301:  12345.678 \uFB01ne \uFF21\t\u4E2D\u6587 \U0001F642...\r\n\n  "
      "x_y(z) ";
  return one.encode(kProbe, false) == other.encode(kProbe, false);
}

std::string fingerprint_in(const Manifest& manifest) {
  return manifest.tokenizer ? manifest.tokenizer->fingerprint : "";
}

/// The location of one that is open lacks the credentials of its URL.
Tokenizer tokenizer_of_member(const Member& member) {
  const Dataset* const opened = member.opened ? member.opened->dataset() : nullptr;
  return (opened != nullptr ? *opened : Dataset::open(member.location)).tokenizer();
}

/// `accepted` has the fingerprints of the tokenizers that are known to be the first's.
void check_alike(const Member& first, const Member& other, std::set<std::string>& accepted) {
  const Manifest& a = first.manifest;
  const Manifest& b = other.manifest;
  const auto require = [&](bool alike, std::string_view what, auto describe) {
    if (alike) return;
    throw DatasetError(fmt::format("cannot merge unlike {}: {} has {}, but {} has {}", what,
                                   shown_member(first), describe(a), shown_member(other), describe(b)),
                       "Give both to `tokenmill build`, which encodes them anew.");
  };
  if (accepted.insert(fingerprint_in(b)).second) {
    require(a.tokenizer && b.tokenizer && act_alike(tokenizer_of_member(first), tokenizer_of_member(other)),
            "tokenizers", describe_tokenizer);
  }
  // Pairs name no tokenizer themselves, but may be the ids of datasets that do.
  if (!a.tokenizer && first.opened && other.opened && first.opened->dataset() != nullptr &&
      other.opened->dataset() != nullptr)
    check_one_vocabulary({*first.opened->dataset(), *other.opened->dataset()});
  require(a.columns == b.columns, "columns", describe_columns);
  require(a.kind == b.kind, "kinds of data", [](const Manifest& manifest) { return quote(manifest.kind); });
  require(describe_added(a) == describe_added(b), "added ids", describe_added);
  // The rows' paths and counts of tokens hold only under these.
  for (const char* option : {"media_dir", "media_settings"}) {
    const auto describe = [&](const Manifest& manifest) {
      return printable(manifest.build["options"][option].dump());
    };
    require(!has_media(a) || !has_media(b) || describe(a) == describe(b), option, describe);
  }
}

std::uint64_t index_of_shard(const Member& member) { return member.shard().at("index").as_count(); }

void check_one_build(const Member& shard, const Member& other) {
  const auto require = [&](bool holds, std::string_view fault, const char* remedy) {
    if (holds) return;
    throw DatasetError(fmt::format("{} and {} are not shards of one build: {}", shown_member(shard),
                                   shown_member(other), fault),
                       remedy);
  };
  require(!other.shard().is_null(), "the second is no shard", "Merge the shards by themselves first.");
  const char* const remedy = "Build all shards with the same command, or merge each build's by themselves.";
  require(shard.shard()["count"] == other.shard()["count"], "their counts of shards differ", remedy);
  require(
      shard.shard()["key"] == other.shard()["key"],
      shard.is_operation_shard() ? "their options or inputs differ" : "their options or tokenizers differ",
      remedy);
  require(shard.shard()["inputs"] == other.shard()["inputs"], "the names or sizes of their inputs differ",
          remedy);
}

/// As ranges, which is how a job array takes them. The shards must be in order.
std::vector<std::string> missing_shards(std::span<const Member> shards, std::uint64_t count) {
  std::vector<std::string> ranges;
  std::uint64_t next = 0;
  for (std::size_t i = 0; i <= shards.size(); ++i) {
    const std::uint64_t index = i < shards.size() ? index_of_shard(shards[i]) : count;
    if (index > next)
      ranges.push_back(index == next + 1 ? std::to_string(next) : fmt::format("{}-{}", next, index - 1));
    next = index + 1;
  }
  return ranges;
}

void order_shards(std::vector<Member>& members) {
  const auto shard =
      std::ranges::find_if(members, [](const Member& member) { return !member.shard().is_null(); });
  if (shard == members.end()) return;
  for (const Member& member : members) {
    check_one_build(*shard, member);
    if (member.view() != nullptr)
      throw DatasetError(shown_member(member) + " is a shard",
                         "Merge the shards, and take rows of the result.");
  }
  const std::uint64_t count = shard->shard().at("count").as_count();
  std::ranges::stable_sort(members, {}, index_of_shard);
  if (const auto twice = std::ranges::adjacent_find(members, {}, index_of_shard); twice != members.end()) {
    throw DatasetError(fmt::format("shard {}/{} is given twice: as {} and as {}", index_of_shard(*twice),
                                   count, shown_member(twice[0]), shown_member(twice[1])),
                       "Leave one out.");
  }
  if (const std::vector<std::string> missing = missing_shards(members, count); !missing.empty()) {
    throw DatasetError(
        fmt::format("of {}, these are missing: {}", count_of(count, "shard"), fmt::join(missing, ",")),
        fmt::format("Build each with ‹--shard I/{}›, and merge again.", count));
  }
}

void add_members(const std::string& location, std::vector<Member>& members) {
  if (std::optional<Manifest> manifest = manifest_at(location)) {
    follow_flagged_parts(location, *manifest);
    return members.push_back({location, *manifest, manifest->rows()});
  }
  const std::vector<std::string> inside = dataset_names(sizes_below(location));
  // A pair, or else the error that says what is amiss.
  if (inside.empty() || find_pair(location)) {
    const Dataset dataset = Dataset::open(location);
    return members.push_back({location, manifest_of(dataset), dataset.size()});
  }
  for (const std::string& name : inside) add_members(location_in(location, name), members);
}

}  // namespace

Member Member::of(std::shared_ptr<const RowSource> rows) {
  return {rows->name(), rows->manifest(), rows->size(), std::move(rows)};
}

std::shared_ptr<const RowSource> Member::open() const {
  if (opened) return opened;
  std::shared_ptr<const RowSource> found = rows_of(Dataset::open(location));
  if (found->size() != rows || found->manifest().dump() != manifest.dump()) {
    throw DatasetError(printable(shown_location(location)) + " was replaced while it was being read",
                       "Run the command again.");
  }
  return found;
}

const Dataset* Member::view() const {
  const Dataset* const dataset = opened ? opened->dataset() : nullptr;
  return dataset != nullptr && metadata_of(*dataset).is_view() ? dataset : nullptr;
}

void Member::read_file(const std::string& name, const Checksums& listed,
                       FunctionRef<void(std::string_view)> visit) const {
  const Dataset* const dataset = opened ? opened->dataset() : nullptr;
  try {
    stream_listed(dataset != nullptr ? files_of(*dataset) : files_at(location), location, name, listed,
                  visit);
  } catch (const DatasetError&) {
    if (dataset != nullptr && metadata_of(*dataset).is_remote()) metadata_of(*dataset).remote->confirm();
    throw;
  }
}

void refuse_pending_validation(const Member& member) {
  if (member.pending_validation().is_null()) return;
  throw DatasetError(shown_member(member) + " is a shard that still holds its build's validation share",
                     "Merge the shards, which splits that off, and take rows of the result.");
}

std::vector<std::string> dataset_names(const FileSizes& sizes) {
  std::vector<std::string> names;
  for (const auto& [path, bytes] : sizes) {
    const std::size_t slash = path.find('/');
    if (slash != path.npos && path.substr(slash + 1) == kManifestFile && !path.starts_with('.'))
      names.push_back(path.substr(0, slash));
  }
  std::ranges::sort(names);
  return names;
}

std::vector<Member> read_members(std::span<const DatasetName> datasets) {
  require(!datasets.empty(), "there are no datasets");
  std::vector<Member> members;
  for (const DatasetName& name : datasets) {
    const auto* const location = std::get_if<std::string>(&name);
    location != nullptr ? add_members(*location, members)
                        : members.push_back(Member::of(rows_of(std::get<Dataset>(name))));
  }
  order_shards(members);
  std::set<std::string> accepted{fingerprint_in(members.at(0).manifest)};
  for (const Member& member : members) check_alike(members[0], member, accepted);
  return members;
}

std::vector<SplitMembers> read_splits(std::span<const DatasetName> datasets, bool joins_folders) {
  std::vector<std::pair<std::string, std::vector<DatasetName>>> splits;
  const auto add = [&](const std::string& split, DatasetName name) {
    auto found = std::ranges::find(splits, split, [](const auto& each) { return each.first; });
    (found == splits.end() ? splits.emplace_back(split, 0) : *found).second.push_back(std::move(name));
  };
  std::string with_splits;
  for (const DatasetName& name : datasets) {
    const auto* const location = std::get_if<std::string>(&name);
    const auto names = location == nullptr ? std::vector<std::string>()
                       : joins_folders     ? splits_in(*location)
                                           : split_names_at(*location);
    if (names.empty() || are_shards(*location, names)) {
      add("", name);
      continue;
    }
    with_splits = *location;
    for (const std::string& split : names) add(split, location_in(*location, split));
  }
  std::vector<SplitMembers> result;
  for (const auto& [split, names] : splits) {
    if (split.empty() && splits.size() > 1) {
      throw DatasetError(
          printable(shown_location(with_splits)) + " is a folder of splits, but another input is not",
          "Name one of its splits.");
    }
    result.push_back({split, read_members(names)});
  }
  require(!result.empty(), "there are no datasets");
  return result;
}

}  // namespace tokenmill
