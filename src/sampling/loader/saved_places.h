#pragma once
// Each dataset's place in a saved state, with the settings that give the place its meaning.

#include <cstddef>

#include "base/json.h"
#include "sampling/loader/saved_state.h"

namespace tokenmill {

Json bookmark_to_json(const Bookmark& bookmark);
Bookmark bookmark_from(const Json& json);

Json place_to_json(const DatasetPlace& place, const Json& identity, const DatasetSettings& settings);

/// Reads a place, and gives the dataset the settings that it had. Throws std::invalid_argument if the call
/// asks for others.
DatasetPlace take_place(const Json& saved, const LoaderCall& call, std::size_t source,
                        LoaderSettings& settings);

/// Works out the places that a state of version 1 implies. Throws std::invalid_argument where there are none.
Json::Array places_of_version_1(const Json& state, const StepPosition& position, const LoaderCall& call);

}  // namespace tokenmill
