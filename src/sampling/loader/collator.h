#pragma once

#include <cstddef>
#include <span>

#include "sampling/batch_memory.h"
#include "sampling/loader/sampler.h"

namespace tokenmill {

/// Samples as the lines of a batch. Where there are none, it is one line of padding.
Samples lines_of(Samples samples, const LoaderSettings& options);

/// The width of the ids of such lines.
std::size_t width_of(const Samples& lines, const Sources& sources, const LoaderSettings& options);

/// Gathers the lines' columns, and adds masks and positions.
Batch collate(const Samples& lines, const Sources& sources, const LoaderSettings& options,
              const BatchMemory& memory);

}  // namespace tokenmill
