#pragma once
// The environment, read as huggingface_hub's constants.py reads it. A cached model loads without Python.

#include <filesystem>

namespace tokenmill {

std::filesystem::path hub_cache_folder();
bool is_hub_offline();

}  // namespace tokenmill
