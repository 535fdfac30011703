#include "store/rewrite/row_counts.h"

#include "store/merge/shard_steps.h"

namespace tokenmill {
namespace {

void set_unless_empty(Json& object, std::string_view name, const auto& map) {
  if (!map.empty()) object.set(name, Json::Object(map.begin(), map.end()));
}

}  // namespace

void RowCounts::add(const RowCounts& later) {
  records.add(later.records);
  rows.add(later.rows);
  for (const auto& [reason, count] : later.edited) edited[reason] += count;
  for (const auto& [reason, more] : later.examples) add_examples(examples[reason], more);
}

void RowCounts::describe(Json& step) const {
  step.set("dropped", rows.to_json()["dropped"]);
  set_unless_empty(step, "edited", edited);
  set_unless_empty(step, "counts", rows.counts);
  set_unless_empty(step, "examples", examples);
}

void RowCounts::add_to(Json& checkpoint) const {
  checkpoint.set("records", records.to_json());
  checkpoint.set("rows", rows.to_json());
  set_unless_empty(checkpoint, "edited", edited);
  set_unless_empty(checkpoint, "examples", examples);
}

RowCounts RowCounts::from_json(const Json& checkpoint) {
  RowCounts counts;
  counts.records = RecordCounts::from_json(checkpoint.at("records"));
  counts.rows = RecordCounts::from_json(checkpoint.at("rows"));
  for (const auto& [reason, count] : members_of(checkpoint["edited"]))
    counts.edited[reason] = count.as_count();
  for (const auto& [reason, list] : members_of(checkpoint["examples"]))
    counts.examples[reason] = list.as_array();
  return counts;
}

}  // namespace tokenmill
