#include "pipeline/new_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "base/printable.h"
#include "base/utf8.h"
#include "pipeline/build_key.h"
#include "records/fingerprint.h"
#include "store/remote/locations.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

/// The first is a hash of the inputs' folder names. The others say only what becomes of a bad record, and the
/// first of those may come with any new input.
constexpr std::array<std::string_view, 6> kOptionsOfPart{
    "partitions", "bad_records", "max_bad_share", "replace_invalid", "max_record_size", "memory"};

/// In words; empty if there is none.
std::string difference_of(const Manifest& found, const Manifest& wanted) {
  if (found.kind != wanted.kind) return "holds " + quote(found.kind) + " data";
  if (!found.tokenizer || found.tokenizer->fingerprint != wanted.tokenizer.value().fingerprint)
    return "was built with another tokenizer" +
           (found.tokenizer ? ", " + quote(found.tokenizer->name, 200) : "");
  if (found.build.contains("revision") && found.build["revision"] != wanted.build["revision"])
    return "was built by another release of tokenmill, whose rows may differ";
  const Json& old_options = found.build["options"];
  const Json& new_options = wanted.build["options"];
  bool is_explained = false;
  for (const Json* options : {&new_options, &old_options}) {
    for (const auto& [name, value] : options->as_object()) {
      if (old_options[name] == new_options[name]) continue;
      is_explained = std::ranges::count(kOptionsOfPart, name) != 0;
      if (is_explained) continue;
      return fmt::format("was built with {} {}, not {}", printable(name), printable(old_options[name].dump()),
                         printable(new_options[name].dump()));
    }
  }
  const bool is_alike = is_explained && found.columns == wanted.columns &&
                        found.added.prefix == wanted.added.prefix &&
                        found.added.suffix == wanted.added.suffix;
  return is_alike ? "" : "was built in another way";
}

class KnownSources {
 public:
  KnownSources(const std::string& location, const Manifest& manifest) {
    const Checksums listed = manifest.all_files();
    for (const Part& part : manifest.parts) {
      const std::string file = (fs::path(part.folder) / kSourcesFile).lexically_normal();
      for (Source& source : parse_sources(read_listed(location, file, listed))) {
        sizes_.insert(source.bytes);
        digests_.insert(source.digest);
        by_file_name_.emplace(input_file_name(source.name), std::move(source));
      }
    }
  }

  bool has(const Input& input, const std::function<void()>& poll) const {
    const auto [first, end] = by_file_name_.equal_range(input_file_name(input.name));
    const Source* earlier = nullptr;
    for (auto each = first; each != end; ++each) {
      if (!names_file(each->second.name, input.name)) continue;
      if (has_content(input, each->second, poll)) return true;
      // A file that was still empty has given no row to take back.
      if (each->second.bytes != 0) earlier = &each->second;
    }
    if (!input.is_remote()) {
      // Equal files in two partitions give other rows.
      if (earlier == nullptr && input.partition.empty() && sizes_.contains(input.bytes) &&
          digests_.contains(hash_input(input, kWholeInput, poll).hex()))
        return true;
      for (auto each = first; earlier == nullptr && each != end; ++each) {
        if (!input.partition.empty() && is_in_same_partition(each->second, input) &&
            has_content(input, each->second, poll))
          return true;
        if (has_grown_from(input, each->second, poll)) earlier = &each->second;
      }
    }
    if (earlier == nullptr) return false;
    if (earlier->digest.empty() && earlier->bytes == input.bytes) {
      throw DataError(
          input.name, 0,
          "the dataset was built from this file, which has been touched since, and has no hash of it",
          "If its records are the same, name only the new inputs. Otherwise build without ‹--append›.");
    }
    throw DataError(
        input.name, 0,
        fmt::format("the dataset was built from {}, and this is not that file as it was then",
                    quote(earlier->name, 200)),
        "Rows cannot be taken back: build without ‹--append›, or put the new records alone into a "
        "file of another name.");
  }

 private:
  /// A relative name that leads nowhere from here may have been given in another folder.
  static bool names_file(const std::string& stored, const std::string& given) {
    if (stored == utf8::replace_invalid(given)) return true;
    if (is_url(stored) || is_url(given)) return false;
    std::error_code absent;
    if (fs::exists(stored, absent)) return fs::equivalent(stored, given, absent);
    const fs::path name = fs::path(stored).lexically_normal();
    return name.is_relative() &&
           fs::absolute(given).lexically_normal().native().ends_with("/" + name.native());
  }

  static bool is_in_same_partition(const Source& source, const Input& input) {
    const auto folders_with_keys = [](const std::string& name) {
      std::vector<fs::path> folders;
      std::ranges::copy_if(fs::path(name).parent_path(), std::back_inserter(folders),
                           [](const fs::path& each) { return each.native().find('=') != std::string::npos; });
      return folders;
    };
    return folders_with_keys(source.name) == folders_with_keys(input.name);
  }

  static bool has_grown_from(const Input& input, const Source& source, const std::function<void()>& poll) {
    return input.kind == Input::Kind::file && source.records != 0 && source.bytes < input.bytes &&
           hash_input(input, source.bytes, poll).hex() == source.digest;
  }

  std::multimap<std::string, Source> by_file_name_;
  std::set<std::uint64_t> sizes_;
  std::set<std::string> digests_;
};

}  // namespace

void check_same_build(const std::string& location, const Manifest& found, const Manifest& wanted) {
  const std::string shown = printable(shown_location(location));
  if (!found.build.contains("key") || found.build.contains("shard")) {
    throw DatasetError(shown + " is not the result of one build, so nothing can be appended to it",
                       "Append to the dataset that it was made from, and run the later steps again. Or build "
                       "the new inputs on their own, and `tokenmill merge` the two.");
  }
  if (found.build["key"] == wanted.build["key"]) return;
  if (const std::string difference = difference_of(found, wanted); !difference.empty()) {
    throw DatasetError(
        shown + " " + difference,
        "Append with the tokenizer and the options that `tokenmill inspect` shows, or build all "
        "inputs anew without ‹--append›.");
  }
}

std::vector<Input> new_inputs(const std::string& location, const Manifest& found, std::vector<Input> inputs,
                              const std::function<void()>& poll) {
  const KnownSources known(location, found);
  std::erase_if(inputs, [&](const Input& input) {
    poll();
    return input.can_be_read_twice() && known.has(input, poll);
  });
  // A build of these alone would fail. They are listed with the next part.
  const auto is_empty = [](const Input& input) {
    return input.kind == Input::Kind::file && input.bytes == 0;
  };
  if (std::ranges::all_of(inputs, is_empty)) inputs.clear();
  return inputs;
}

}  // namespace tokenmill
