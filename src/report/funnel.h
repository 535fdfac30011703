#pragma once
// A dataset's history: how many rows each operation left, and why the others went.

#include <string>
#include <vector>

#include "report/inspection.h"
#include "store/manifest.h"

namespace tokenmill {

/// The members of an object of counts by reason, from the highest count down.
Json::Object commonest_first(const Json& counts);

/// One for each operation.
std::vector<Fact> history_facts(const Manifest& manifest);

/// A bar for each operation, and then examples for each reason. Empty if there has been none.
std::string funnel_markup(const Manifest& manifest);

}  // namespace tokenmill
