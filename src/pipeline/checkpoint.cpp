#include "pipeline/checkpoint.h"

#include "base/text.h"
#include "store/checkpoint_file.h"

namespace tokenmill {

void Checkpoint::save(const Staging& staging) const {
  Json json = Json::object({{"key", key},
                            {"input", input},
                            {"records", records},
                            {"bytes", bytes},
                            {"account", record_counts.to_json()},
                            {"files", files}});
  if (position) {
    json.set("position", Json::object({{"offset", position->offset},
                                       {"line", position->line},
                                       {"stamp", position->signature},
                                       {"hashed", position->hashed},
                                       {"hasher", to_hex(position->hasher)}}));
  }
  save_checkpoint(staging, json);
}

std::optional<Checkpoint> Checkpoint::load(const Staging& staging) try {
  const Json json = load_checkpoint(staging);
  if (json.is_null()) return std::nullopt;
  std::optional<Position> position;
  if (const Json& place = json["position"]; !place.is_null()) {
    position = {place.at("offset").as_count(), place.at("line").as_count(), place.at("stamp").as_string(),
                static_cast<std::uint64_t>(place.at("hashed").as_integer()),
                from_hex(place.at("hasher").as_string())};
  }
  return Checkpoint{json.at("key").as_string(),
                    json.at("input").as_count(),
                    position,
                    json.at("records").as_count(),
                    json.at("bytes").as_count(),
                    RecordCounts::from_json(json.at("account")),
                    json.at("files")};
} catch (const JsonError&) {
  return std::nullopt;
}

}  // namespace tokenmill
