#pragma once

#include <cstddef>
#include <functional>

namespace tokenmill {

/// The cores that this process may use, by its CPU affinity and its control groups' quotas.
unsigned default_threads();

/// Runs task(0) to task(count - 1), handed out in order, on the calling thread and up to `threads` - 1 new
/// ones. `poll`, if set, is called on the calling thread between its tasks. The first exception stops the
/// handing out and is rethrown. No thread outlives the call, so the process may fork afterwards.
void parallel_for(std::size_t count, unsigned threads, const std::function<void(std::size_t)>& task,
                  const std::function<void()>& poll = {});

}  // namespace tokenmill
