#include "store/checkpoint_file.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/file.h"
#include "store/manifest.h"

namespace tokenmill {
namespace {

std::filesystem::path checkpoint_in(const Staging& staging) { return staging.scratch() / "checkpoint.json"; }

}  // namespace

void save_checkpoint(const Staging& staging, const Json& state) {
  staging.check_held();
  replace_file(checkpoint_in(staging), with_checksum(state));
}

Json load_checkpoint(const Staging& staging) try {
  const std::string text =
      std::filesystem::exists(checkpoint_in(staging)) ? read_file(checkpoint_in(staging)) : "";
  return matches_checksum(text) ? Json::parse(text) : Json();
} catch (const JsonError&) {
  return {};
}

void remove_checkpoint(const Staging& staging) {
  if (std::filesystem::remove(checkpoint_in(staging))) File::open(staging.scratch()).sync();
}

CheckpointTimer::CheckpointTimer(std::optional<Seconds> interval) : interval_(interval) {
  const char* seconds = std::getenv("TOKENMILL_CHECKPOINT_SECONDS");
  if (!interval_ && seconds != nullptr) interval_ = Seconds(std::strtod(seconds, nullptr));
}

bool CheckpointTimer::is_due() const {
  const Seconds interval = interval_.value_or(std::clamp<Seconds>(last_ - start_, Seconds(2), Seconds(30)));
  return std::chrono::steady_clock::now() - last_ >= interval;
}

}  // namespace tokenmill
