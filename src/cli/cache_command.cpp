#include <fmt/format.h>

#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "options/references.h"
#include "pipeline/cache.h"
#include "store/metadata.h"
#include "tokenmill/error.h"

namespace tokenmill::cli {
namespace {

struct CacheEntry {
  Json json;
  /// The size, in the unit that suits the dataset.
  std::string content;
};

CacheEntry describe_entry(const std::filesystem::path& folder) {
  Json entry =
      Json::object({{"path", utf8::replace_invalid(folder.string())}, {"bytes", folder_bytes(folder)}});
  try {
    const Dataset dataset = Dataset::open(folder);
    const Manifest& manifest = manifest_of(dataset);
    entry.set("kind", manifest.kind);
    entry.set("rows", dataset.size());
    entry.set("tokens", dataset.tokens());
    if (manifest.tokenizer) entry.set("tokenizer", manifest.tokenizer->name);
    for_each_source(dataset, [&](const Source& source) {
      if (!entry.contains("first_input")) entry.set("first_input", utf8::replace_invalid(source.name));
    });
    return {entry, manifest.traits.row_type == RowType::sample
                       ? count_of(dataset.tokens(), "calibration token")
                       : count_of(dataset.size(), "row")};
  } catch (const DatasetError& error) {
    entry.set("fault", spelled_as_flags(error.what()));
  }
  return {entry, ""};
}

std::string line_for(const Json& entry, const std::string& content) {
  const std::string start = fmt::format("{}  {:>10}", printable(entry["path"].as_string()),
                                        format_bytes(entry["bytes"].as_count()));
  if (entry.contains("fault")) return start + "  damaged\n";
  const auto phrase = [&](const char* word, const char* key) {
    return entry.contains(key) ? word + printable(entry[key].as_string()) : "";
  };
  return fmt::format("{}  {}{}{}\n", start, content, phrase(" from ", "first_input"),
                     phrase(" with ", "tokenizer"));
}

class CacheCommand final : public Command {
  Help help() const override {
    return {"cache", "List or clear the datasets that were fetched, or built without an output.",
            "[list|clear]", "clear"};
  }

  std::vector<Flag> flags() override {
    return {
        {"action", "ACTION",
         "list shows the cached datasets and their sizes, and clear deletes them [default: list]",
         [this](const std::string& value) { clears_ = parse_choice(value, {"list", "clear"}) == 1; }},
        json_flag(json_),
    };
  }

  int run(const Plugins& /*plugins*/) override {
    if (clears_) say("freed", format_bytes(clear_cache()));
    Json::Array entries;
    for (const std::filesystem::path& folder : cached_datasets()) {
      const auto [entry, content] = describe_entry(folder);
      entries.push_back(entry);
      if (!json_) print(line_for(entry, content));
    }
    if (json_) {
      print(Json::object({{"path", utf8::replace_invalid(cache_folder().string())}, {"datasets", entries}})
                .dump(2) +
            "\n");
    }
    say("cache", count_of(entries.size(), "dataset") + " in " + printable(cache_folder().string()));
    return 0;
  }

  bool clears_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> cache_command() { return std::make_unique<CacheCommand>(); }

}  // namespace tokenmill::cli
