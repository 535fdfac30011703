#pragma once

#include <string>

namespace tokenmill {

/// The date that all shards of the build `key` tell their chat template: that of the first to ask, which is
/// `now` for that one. It is kept in a hidden file beside their outputs, which may be URLs.
std::string agree_on_date(const std::string& output, const std::string& key, const std::string& now);

}  // namespace tokenmill
