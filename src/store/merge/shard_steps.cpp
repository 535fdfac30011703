#include "store/merge/shard_steps.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "base/printable.h"
#include "store/manifest.h"
#include "store/outputs.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

std::string work_folder_prefix() { return std::string(kHiddenPrefix).append("work-"); }

void check_has_step(const Json::Array& history) {
  if (history.empty()) throw DatasetError("a shard of an operation has no history", kDamageRemedy);
}

}  // namespace

void add_examples(Json::Array& examples, const Json::Array& later) {
  for (const Json& example : later) {
    if (examples.size() < kMaxExamples) examples.push_back(example);
  }
}

const Json::Object& members_of(const Json& value) {
  static const Json::Object none;
  return value.is_object() ? value.as_object() : none;
}

std::string work_folder_name(std::string_view key, std::uint64_t shards) {
  return work_folder_prefix().append(key).append("-").append(std::to_string(shards));
}

bool is_work_folder(std::string_view name) { return name.starts_with(work_folder_prefix()); }

void add_shard_step(Json::Array& history, const Json::Array& later) try {
  check_has_step(history);
  check_has_step(later);
  Json& step = history.back();
  const Json& more = later.back();
  for (const char* name : {"rows_in", "rows_out", "tokens_out"})
    step.set(name, step.at(name).as_count() + more.at(name).as_count());
  for (const char* name : {"dropped", "edited", "counts"}) {
    std::map<std::string, std::uint64_t> sums;
    for (const Json* each : {&std::as_const(step), &more}) {
      for (const auto& [key, count] : members_of((*each)[name])) sums[key] += count.as_count();
    }
    if (!sums.empty()) step.set(name, Json::Object(sums.begin(), sums.end()));
  }
  std::map<std::string, Json::Array> examples;
  for (const Json* each : {&std::as_const(step), &more}) {
    for (const auto& [reason, list] : members_of((*each)["examples"]))
      add_examples(examples[reason], list.as_array());
  }
  if (!examples.empty()) step.set("examples", Json::Object(examples.begin(), examples.end()));
} catch (const JsonError& error) {
  throw DatasetError(std::string("the history of a shard is damaged: ") + error.what(), kDamageRemedy);
}

void finish_shard_steps(Json::Array& history, const Json& key) {
  check_has_step(history);
  Json& step = history.back();
  step.set("key", key);
  if (step["rows_out"] != Json(0) || members_of(step["dropped"]).empty()) return;
  throw DatasetError("no row is left in any shard: " + printable(step["dropped"].dump()),
                     "Nothing was written.");
}

}  // namespace tokenmill
