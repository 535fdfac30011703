#include "store/account.h"

#include "base/utf8.h"

namespace tokenmill {

std::uint64_t Account::read() const {
  std::uint64_t total = kept;
  for (const auto& [reason, records] : dropped) total += records.count;
  return total;
}

void Account::add(const Account& later) {
  kept += later.kept;
  bad += later.bad;
  text_bytes += later.text_bytes;
  tokens += later.tokens;
  for (const auto& [reason, records] : later.dropped) {
    dropped.try_emplace(reason, Dropped{0, records.first}).first->second.count += records.count;
  }
  for (const auto& [name, number] : later.counts) counts[name] += number;
}

Json Account::to_json() const {
  Json::Object by_reason;
  Json::Object first;
  for (const auto& [reason, records] : dropped) {
    by_reason.emplace_back(reason, records.count);
    first.emplace_back(reason, utf8::replace_invalid(records.first));
  }
  return Json::object({{"read", read()},
                       {"kept", kept},
                       {"dropped", by_reason},
                       {"first_dropped", first},
                       {"bad", bad},
                       {"text_bytes", text_bytes},
                       {"tokens", tokens},
                       {"counts", Json::Object(counts.begin(), counts.end())}});
}

Account Account::from_json(const Json& json) {
  Account account;
  if (json.is_null()) return account;
  account.kept = json.at("kept").as_count();
  account.bad = json.at("bad").as_count();
  account.text_bytes = json.at("text_bytes").as_count();
  account.tokens = json.at("tokens").as_count();
  for (const auto& [reason, count] : json.at("dropped").as_object()) {
    account.dropped[reason] = {count.as_count(), json["first_dropped"][reason].string_or("")};
  }
  for (const auto& [name, count] : json.at("counts").as_object()) account.counts[name] = count.as_count();
  return account;
}

}  // namespace tokenmill
