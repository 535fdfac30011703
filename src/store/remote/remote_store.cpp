#include "store/remote/remote_store.h"

#include <atomic>
#include <utility>

#include "base/printable.h"
#include "store/remote/url.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

std::unique_ptr<RemoteStore> installed_store;
std::atomic<std::uint64_t> survey_count;
thread_local std::uint64_t current_survey = 0;

}  // namespace

SurveyScope::SurveyScope(std::uint64_t survey) : outer_(std::exchange(current_survey, survey)) {}
SurveyScope::~SurveyScope() { current_survey = outer_; }
std::uint64_t SurveyScope::new_survey() { return ++survey_count; }
std::uint64_t SurveyScope::current() { return current_survey; }

RemoteStore* RemoteStore::installed() { return installed_store.get(); }

RemoteStore& RemoteStore::serving(std::string_view url) {
  if (installed_store) return *installed_store;
  throw Error(printable(shown_location(url)) + " is a URL, and those are reached through fsspec",
              "Use the tokenmill command that pip installs.");
}

void RemoteStore::install(std::unique_ptr<RemoteStore> store) { installed_store = std::move(store); }

}  // namespace tokenmill
