#include "sampling/loader/saved_places.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "base/printable.h"
#include "sampling/loader/turns.h"

namespace tokenmill {
namespace {

std::optional<Overflow> overflow_from(const Json& json) {
  if (json.is_null()) return std::nullopt;
  for (const Overflow overflow : {Overflow::split, Overflow::cut, Overflow::drop, Overflow::crop}) {
    if (json == Json(name_of(overflow))) return overflow;
  }
  throw JsonError("it has the unknown overflow " + printable(json.dump()));
}

Json overflow_to_json(std::optional<Overflow> overflow) {
  return overflow ? Json(name_of(*overflow)) : Json();
}

/// Whether each sample of a version 1 mix was one draw, a window or a row.
bool had_one_draw_in_each_sample(const Json& state, const LoaderCall& call) {
  const LoaderSettings& settings = call.settings;
  if (settings.layout == BatchLayout::windows) return true;
  if (settings.groups_rows()) return false;
  const std::optional<Overflow> overflow = overflow_from(state.at("options").at("overflow"));
  if (!settings.length || overflow == Overflow::crop) return true;
  const auto lost_no_row = [&](const Json& data) {
    const auto found = std::ranges::find(call.identities, data["fingerprint"],
                                         [](const Json& own) { return own["fingerprint"]; });
    return found != call.identities.end() && !has_targets(call.mix[found - call.identities.begin()].dataset);
  };
  return overflow == Overflow::cut && std::ranges::all_of(state.at("data").as_array(), lost_no_row);
}

std::vector<DatasetPlace> places_in_version_1_mix(const Json& state, const StepPosition& position,
                                                  const LoaderCall& call) {
  if (!had_one_draw_in_each_sample(state, call)) {
    throw std::invalid_argument(
        "the state has version 1, where the datasets of this mix have no places of their own\n"
        "  It resumes with its own datasets and weights. To change those, start a new loader with another "
        "seed.");
  }
  std::vector<double> weights;
  std::vector<std::uint64_t> units;
  std::uint64_t size = 0;
  for (const Json& data : state.at("data").as_array()) {
    weights.push_back(Json::parse(data.at("weight").as_string()).as_number());
    size += units.emplace_back(
        count_units(data.at("rows").as_count(), data.at("tokens").as_count(), call.settings));
    if (units.back() == 0 || !std::isfinite(weights.back()) || weights.back() <= 0)
      throw JsonError("its mix is damaged");
  }
  const Turns turns(weights);
  std::vector<DatasetPlace> places;
  for (std::size_t source = 0; source < units.size(); ++source) {
    const std::uint64_t draws =
        turns.taken_by(source, position.epoch * size + std::min(position.sample, size));
    places.push_back({draws / units[source], draws % units[source]});
  }
  return places;
}

}  // namespace

Json bookmark_to_json(const Bookmark& bookmark) {
  return Json::object({{"chunk", bookmark.chunk}, {"sample", bookmark.first_sample}});
}

Bookmark bookmark_from(const Json& json) {
  return {json.at("chunk").as_count(), json.at("sample").as_count()};
}

Json place_to_json(const DatasetPlace& place, const Json& identity, const DatasetSettings& settings) {
  return Json::object({{"fingerprint", identity.at("fingerprint")},
                       {"pass", place.pass},
                       {"sample", place.sample},
                       {"bookmark", bookmark_to_json(place.bookmark)},
                       {"shuffle_key", settings.shuffle_key},
                       {"overflow", overflow_to_json(settings.overflow)},
                       {"inherits_overflow", settings.inherits_overflow},
                       {"avoids_lone_token", settings.avoids_lone_token}});
}

DatasetPlace take_place(const Json& saved, const LoaderCall& call, std::size_t source,
                        LoaderSettings& settings) {
  DatasetSettings& own = settings.datasets[source];
  // A dataset that had no overflow had no long row either, so any overflow gives it the same samples.
  const std::optional<Overflow> overflow = overflow_from(saved.at("overflow"));
  if (overflow && overflow != own.overflow) {
    if (!saved.at("inherits_overflow").as_bool() || given_overflow(call.options, source)) {
      throw std::invalid_argument(fmt::format(
          "the state was saved with overflow {}, but this loader has {} for {}", saved["overflow"].dump(),
          overflow_to_json(own.overflow).dump(), printable(call.mix[source].dataset.path().string())));
    }
    LoaderOptions options = call.options;
    options.layout = settings.layout;
    options.isolate_rows = settings.isolate_rows;
    options.overflow = overflow;
    options.overflow_by_dataset.clear();
    own = resolve_settings(options, std::span(call.mix).subspan(source, 1)).datasets[0];
    own.inherits_overflow = true;
  }
  own.shuffle_key = saved.at("shuffle_key").as_count();
  own.avoids_lone_token = saved.at("avoids_lone_token").as_bool();
  return {saved.at("pass").as_count(), saved.at("sample").as_count(), bookmark_from(saved.at("bookmark"))};
}

Json::Array places_of_version_1(const Json& state, const StepPosition& position, const LoaderCall& call) {
  const Json::Array& data = state.at("data").as_array();
  const std::vector<DatasetPlace> places =
      data.size() == 1
          ? std::vector{DatasetPlace{position.epoch, position.sample, bookmark_from(state.at("bookmark"))}}
          : places_in_version_1_mix(state, position, call);
  Json::Array saved;
  for (std::size_t source = 0; source < data.size(); ++source) {
    saved.push_back(place_to_json(places[source], data[source],
                                  {.overflow = overflow_from(state.at("options").at("overflow")),
                                   .inherits_overflow = true,
                                   .shuffle_key = source}));
  }
  return saved;
}

}  // namespace tokenmill
