#pragma once

#include <cstddef>
#include <span>

#include "sampling/batch_memory.h"
#include "sampling/loader/sampler.h"

namespace tokenmill {

/// Samples as the sequences of a batch. Where there are none, it is one sequence of padding.
Samples sequences_of(Samples samples, const LoaderSettings& options);

/// The width of the ids of such sequences.
std::size_t width_of(const Samples& sequences, const Sources& sources, const LoaderSettings& options);

/// Gathers the sequences' columns, and adds masks and positions.
Batch collate(const Samples& sequences, const Sources& sources, const LoaderSettings& options,
              const BatchMemory& memory);

}  // namespace tokenmill
