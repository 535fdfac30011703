#pragma once

#include <string>

#include "jinja/clock.h"

namespace tokenmill {

/// The one that holds a shard's output, and those of the other shards.
std::string folder_of_shards(const std::string& output);

/// Sets the clock to the time that all shards of the build `key` tell their chat template: that of the first
/// to ask. It is kept in a hidden file beside their outputs, which may be URLs. Where no such file can be
/// written, the clock stays as it is, and the merge compares the dates.
void agree_on_date(const std::string& output, const std::string& key, jinja::Clock& clock);

}  // namespace tokenmill
