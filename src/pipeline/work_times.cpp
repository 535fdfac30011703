#include "pipeline/work_times.h"

#include <cstdlib>

#include "base/file.h"
#include "base/json.h"

namespace tokenmill {

void WorkTimes::report() const {
  const char* path = std::getenv("TOKENMILL_WORK_TIMES");
  if (path == nullptr) return;
  const auto seconds = [&](Part part) { return static_cast<double>(nanoseconds_[part]) / 1e9; };
  File::create(path).write(Json::object({{"reading in turn", seconds(reading_in_turn)},
                                         {"writing in turn", seconds(writing_in_turn)},
                                         {"in parallel", seconds(in_parallel)}})
                               .dump());
}

}  // namespace tokenmill
