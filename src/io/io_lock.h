#pragma once
// One lock guards all requests and extents. A fork takes it, so the child finds them in order.

#include <condition_variable>
#include <mutex>

namespace tokenmill {

/// Nothing may call a Transport, or wait for a reply, while it holds this.
std::unique_lock<std::mutex> lock_io();

/// For RequestMemory, which is also made and freed under the other lock.
std::unique_lock<std::mutex> lock_request_memory();

/// Notified whenever a request ends.
std::condition_variable& request_ended();

/// How many forks lie between this process and the first one to read. A child gets no replies for its parent.
unsigned fork_depth();

}  // namespace tokenmill
