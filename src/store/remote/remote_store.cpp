#include "store/remote/remote_store.h"

#include "base/printable.h"
#include "store/remote/url.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

std::unique_ptr<RemoteStore> installed_store;

}  // namespace

RemoteStore& RemoteStore::serving(std::string_view url) {
  if (installed_store) return *installed_store;
  throw Error(printable(shown_location(url)) + " is a URL, and those are reached through fsspec",
              "Use the tokenmill command that pip installs.");
}

void RemoteStore::install(std::unique_ptr<RemoteStore> store) { installed_store = std::move(store); }

}  // namespace tokenmill
