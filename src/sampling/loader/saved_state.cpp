#include "sampling/loader/saved_state.h"

#include <stdexcept>

#include "base/printable.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// Goes up with any change to the order of samples.
constexpr std::int64_t kVersion = 1;

/// Shows both values of the first member that differs, or is empty. Checkpoints may reorder members.
std::string difference(const Json& saved, const Json& own) {
  for (const Json* side : {&own, &saved}) {
    for (const auto& [name, value] : side->as_object()) {
      if (saved[name] == own[name]) continue;
      return printable(name + " " + saved[name].dump() + ", but this loader has " + own[name].dump());
    }
  }
  return {};
}

void check_data(const Json::Array& saved, const Json::Array& own) {
  const std::string remedy = "Give the loader the same data, or start afresh without the state.";
  if (saved.size() != own.size()) {
    throw DatasetError("the state was saved for other data: a mix of " + std::to_string(saved.size()) +
                           ", but this loader's is of " + std::to_string(own.size()),
                       remedy);
  }
  for (std::size_t i = 0; i < own.size(); ++i) {
    const std::string differs = difference(saved[i], own[i]);
    if (differs.empty()) continue;
    throw DatasetError("the state was saved for other data: dataset " + std::to_string(i) + " had " + differs,
                       remedy);
  }
}

}  // namespace

std::string save_state(const Json& identity, const Timeline& timeline, const Sampler& sampler) {
  Json state = timeline.save();
  const auto [chunk, first_sample] = sampler.bookmark(timeline.now().epoch, timeline.now().sample);
  state.set("bookmark", Json::object({{"chunk", chunk}, {"sample", first_sample}}));
  for (const auto& [name, value] : identity.as_object()) state.set(name, value);
  state.set("version", kVersion);
  return state.dump();
}

void restore_state(std::string_view state, const Json& identity, Timeline& timeline, const Sampler& sampler) {
  try {
    const Json saved = Json::parse(state);
    if (saved.at("version").as_integer() != kVersion) {
      throw std::invalid_argument("the state has the unknown version " + saved["version"].dump());
    }
    check_data(saved.at("data").as_array(), identity["data"].as_array());
    if (const std::string differs = difference(saved.at("options"), identity["options"]); !differs.empty()) {
      throw std::invalid_argument("the state was saved with " + differs);
    }
    const Bookmark bookmark{saved.at("bookmark").at("chunk").as_count(),
                            saved.at("bookmark").at("sample").as_count()};
    timeline = timeline.restored(saved);
    sampler.remember(timeline.now().epoch, bookmark);
  } catch (const JsonError& error) {
    throw std::invalid_argument(std::string("this is not a loader's state: ") + error.what());
  }
}

}  // namespace tokenmill
