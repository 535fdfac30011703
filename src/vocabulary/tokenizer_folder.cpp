#include "vocabulary/tokenizer_folder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "base/printable.h"
#include "base/require.h"
#include "store/manifest.h"
#include "store/outputs.h"
#include "tokenizer/engine.h"
#include "tokenizer/saving/saved_files.h"

namespace tokenmill::vocabulary {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFolderKind = "tokenizer";

void check_holds_nothing_else(const fs::path& output) {
  const auto refuse_output = [&] {
    throw DatasetError(printable(output.string()) + " exists and is not a tokenizer that tokenmill trained",
                       "It is never overwritten: choose another output, or remove it yourself.");
  };
  const bool has_manifest = is_dataset_folder(output);
  if (has_manifest && Json::parse(read_file(output / kManifestFile))["kind"] != Json(kFolderKind))
    refuse_output();
  try {
    check_replaceable(output);
  } catch (const DatasetError&) {
    if (has_manifest) throw;
    refuse_output();
  }
}

fs::path checked_output(const fs::path& given, const Recipe& recipe) {
  require(!given.empty(), "‹--output› is empty");
  fs::path output = resolve_output(given);
  check_holds_nothing_else(output);
  if (!recipe.base) return output;
  std::error_code absent;
  const fs::path base = fs::canonical(recipe.base->name(), absent);
  if (base == output || base.parent_path() == output) {
    throw DatasetError("the output would replace its own base, " + printable(recipe.base->name()),
                       "Choose another output.");
  }
  return output;
}

/// A line for each token that the base lacks, with the base's ids for its text.
std::string describe_new_tokens(const Tokenizer& tokenizer, const Tokenizer& base) {
  const TokenizerEngine& old = base.engine();
  const ModelSpec& model = tokenizer.engine().model()->spec();
  const std::size_t first = old.id_limit();
  std::vector<const Merge*> made_by(model.vocabulary.id_limit() - first);
  for (std::size_t rank = old.model()->spec().merges.size(); rank < model.merges.size(); ++rank)
    made_by[model.merges[rank].result - first] = &model.merges[rank];

  std::vector<std::vector<TokenId>> old_ids(made_by.size());
  std::string lines;
  for (std::size_t i = 0; i < made_by.size(); ++i) {
    const auto id = static_cast<TokenId>(first + i);
    const std::string_view token = model.vocabulary.token(id).value_or("");
    Buffer<TokenId> ids;
    if (made_by[i] != nullptr) {
      for (const TokenId part : {made_by[i]->left, made_by[i]->right})
        part < first ? ids.push_back(part) : ids.append(old_ids[part - first]);
    } else if (tokenizer.engine().added_tokens().find(id) != nullptr) {
      old.encode(token, ids, {.follows_token = true});
    } else {
      old.model()->encode(token, ids, nullptr);
    }
    old_ids[i].assign(ids.begin(), ids.end());
    lines += fmt::format(R"({{"id": {}, "token": {}, "old_ids": [{}]}})"
                         "\n",
                         id, Json(token).dump(), fmt::join(old_ids[i], ", "));
  }
  return lines;
}

}  // namespace

TokenizerFolder::TokenizerFolder(const fs::path& output, const Recipe& recipe, std::function<void()> poll)
    : recipe_(recipe), output_(checked_output(output, recipe)), staging_(output_, std::move(poll)) {
  staging_.clear();
}

void TokenizerFolder::list_dropped(std::string_view lines) {
  if (lines.empty()) return;
  if (!dropped_) dropped_ = File::create(staging_.folder() / kDroppedFile);
  dropped_->write(lines);
  dropped_hash_.update(lines);
}

void TokenizerFolder::publish(const Tokenizer& tokenizer, const Json& summary) {
  std::map<std::string, std::string> files = saved_files(tokenizer.engine());
  if (recipe_.extends) files[std::string(kNewTokensFile)] = describe_new_tokens(tokenizer, *recipe_.base);
  Json hashes;
  for (const auto& [name, content] : files) {
    replace_file(staging_.folder() / name, content);
    hashes.set(name, hash128(content));
  }
  if (dropped_) {
    dropped_->sync();
    hashes.set(kDroppedFile, dropped_hash_.hex());
  }
  const Json manifest = Json::object({{"format", "tokenmill"},
                                      {"version", 1},
                                      {"kind", kFolderKind},
                                      {"files", hashes},
                                      {"training", summary}});
  replace_file(staging_.folder() / kManifestFile, with_checksum(manifest));
  // Something may have been put there while the training ran.
  check_holds_nothing_else(output_);
  staging_.publish_as(output_);
}

}  // namespace tokenmill::vocabulary
