#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "store/rewrite/rewrite.h"
#include "store/staging.h"

namespace tokenmill {

inline constexpr std::string_view kTrainSplit = "train";
inline constexpr std::string_view kValidationSplit = "validation";

struct ValidationShare {
  double fraction;
  std::uint32_t seed;

  /// As a build's options and the manifest's history have it.
  Json to_json() const { return Json::object({{"share", fraction}, {"seed", seed}}); }
};

/// Where the whole dataset waits while it is split, so that a stop there loses none of it.
inline std::filesystem::path unsplit_folder(const Staging& staging) { return staging.scratch() / "whole"; }

/// Turns a staged dataset into a folder of two. It takes the one in unsplit_folder() if there is any, so the
/// caller clears the staging if that is stale. The validation records are those that ms-swift would draw from
/// the kept ones. Rows keep their order, and those of one record stay together.
/// Throws DatasetError if no record would be left to train on.
void split_off_validation(Staging& staging, ValidationShare share, const RewriteOptions& options);

}  // namespace tokenmill
