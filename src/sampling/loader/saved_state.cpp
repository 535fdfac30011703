#include "sampling/loader/saved_state.h"

#include <algorithm>
#include <stdexcept>

#include "base/printable.h"
#include "sampling/loader/saved_places.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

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

std::string difference_in_data(const Json::Array& saved, const Json::Array& own) {
  if (saved.size() != own.size())
    return "a mix of " + std::to_string(saved.size()) + ", but this loader's is of " +
           std::to_string(own.size());
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (const std::string differs = difference(saved[i], own[i]); !differs.empty())
      return "dataset " + std::to_string(i) + " had " + differs;
  }
  return {};
}

Json options_to_save(const LoaderSettings& settings) {
  Json options = order_options(settings);
  const auto& each = settings.datasets;
  const bool is_by_tokens = settings.weight_by == WeightBy::tokens;
  // Version 1 has one overflow for the whole mix, and weights are shares of windows or else of rows.
  if (settings.version == 1) {
    const bool are_alike =
        std::ranges::count(each, each[0].overflow, &DatasetSettings::overflow) == std::ssize(each);
    options.set("overflow", are_alike ? Json(name_of(*each[0].overflow)) : Json("one for each dataset"));
  }
  if (each.size() > 1 && (settings.version != 1 || is_by_tokens != (settings.layout == BatchLayout::windows)))
    options.set("weight_by", is_by_tokens ? "tokens" : "rows");
  return options;
}

void check_options(const Json& saved, const Json& own) {
  if (const std::string differs = difference(saved, own); !differs.empty())
    throw std::invalid_argument("the state was saved with " + differs);
}

/// The settings that the call had when the state was saved.
LoaderSettings settings_for(const Json& saved, const LoaderCall& call) {
  const std::int64_t version = saved.at("version").as_integer();
  if (version == kStateVersion) return call.settings;
  if (version != 1)
    throw std::invalid_argument("the state has the unknown version " + std::to_string(version));
  LoaderOptions options = call.options;
  if (options.layout == BatchLayout::automatic && saved.at("options")["layout"] == Json("windows"))
    options.layout = BatchLayout::windows;
  return resolve_settings(options, call.mix, 1);
}

/// The state's mix is the call's.
void resume_same_mix(const Json& saved, const LoaderCall& call, RestoredState& restored) {
  const StepPosition& now = restored.schedule.now();
  if (restored.settings.version == 1) {
    restored.places = {{now.epoch, now.sample, bookmark_from(saved.at("bookmark"))}};
    return;
  }
  if (saved.contains("start")) restored.settings.first_epoch = restored.schedule.start().epoch;
  const Json::Array& places = saved.at("places").as_array();
  if (places.size() < call.mix.size()) throw JsonError("it lacks a dataset's place");
  for (std::size_t source = 0; source < call.mix.size(); ++source)
    restored.places.push_back(take_place(places[source], call, source, restored.settings));
  restored.retired.assign(places.begin() + std::ssize(call.mix), places.end());
}

void resume_other_mix(const Json& saved, const LoaderCall& call, RestoredState& restored) {
  restored.settings = call.settings;
  Json options = saved.at("options").as_object();
  options.erase("weight_by");
  options.erase("overflow");
  check_options(options, order_options(call.settings));
  if (call.settings.group_by_length)
    throw std::invalid_argument(
        "under group_by_length, no dataset has a place of its own, so the mix cannot change");

  Json::Array places = saved.at("version") == Json(1)
                           ? places_of_version_1(saved, restored.schedule.now(), call)
                           : saved.at("places").as_array();
  std::uint64_t unused_key = 0;
  for (const Json& place : places) unused_key = std::max(unused_key, place.at("shuffle_key").as_count() + 1);
  for (std::size_t source = 0; source < call.mix.size(); ++source) {
    const auto found = std::ranges::find_if(places, [&](const Json& place) {
      return place.at("fingerprint") == call.identities[source]["fingerprint"];
    });
    if (found == places.end()) {
      restored.settings.datasets[source].shuffle_key = unused_key++;
      restored.places.emplace_back();
      continue;
    }
    restored.places.push_back(take_place(*found, call, source, restored.settings));
    places.erase(found);
  }
  restored.retired = std::move(places);
  restored.schedule.restart();
  const StepPosition& start = restored.schedule.start();
  if (start.step != 0 || start.epoch != 0) restored.settings.first_epoch = start.epoch;
}

}  // namespace

Json::Array identities_of(const Sources& sources) {
  Json::Array identities;
  for (std::size_t source = 0; source < sources.mix().size(); ++source)
    identities.push_back(sources.identity(source));
  return identities;
}

std::string save_state(const Batcher& batcher, const StepSchedule& schedule, const Json::Array& identities,
                       const Json::Array& retired) {
  const LoaderSettings& settings = batcher.settings();
  const std::vector<DatasetPlace> places =
      batcher.sampler().places_at(schedule.now().epoch, schedule.now().sample);
  Json state = schedule.save();
  if (settings.version == 1) {
    state.set("bookmark", bookmark_to_json(places[0].bookmark));
  } else {
    Json::Array saved;
    for (std::size_t source = 0; source < identities.size(); ++source) {
      saved.push_back(place_to_json(places[draws_rows_together(settings) ? 0 : source], identities[source],
                                    settings.datasets[source]));
    }
    saved.insert(saved.end(), retired.begin(), retired.end());
    state.set("places", std::move(saved));
  }
  state.set("data", identities);
  state.set("options", options_to_save(settings));
  state.set("version", settings.version);
  return state.dump();
}

RestoredState restore_state(std::string_view state, bool strict, const LoaderCall& call,
                            const StepSchedule& schedule) try {
  const Json saved = Json::parse(state);
  RestoredState restored{settings_for(saved, call), schedule, {}, {}};
  const Json::Array own_data = restored.settings.layout == call.settings.layout
                                   ? call.identities
                                   : identities_of(Sources(call.mix, restored.settings));
  const std::string other_data = difference_in_data(saved.at("data").as_array(), own_data);
  if (strict && !other_data.empty()) {
    throw DatasetError(
        "the state was saved for other data: " + other_data,
        "Give the loader the same data and weights, or pass strict=False to go on with these.");
  }
  const Json options = options_to_save(restored.settings);
  const bool is_same_mix = other_data.empty() && saved.at("options")["weight_by"] == options["weight_by"];
  if (strict || is_same_mix) check_options(saved.at("options"), options);
  restored.schedule = schedule.restored(saved, *(is_same_mix ? restored.settings : call.settings).drop_last);
  (is_same_mix ? resume_same_mix : resume_other_mix)(saved, call, restored);
  return restored;
} catch (const JsonError& error) {
  throw std::invalid_argument(std::string("this is not a loader's state: ") + error.what());
}

}  // namespace tokenmill
