#include "options/shard.h"

#include "base/printable.h"
#include "base/require.h"
#include "options/values.h"

namespace tokenmill {

Shard parse_shard(std::string_view text) {
  const std::vector<std::string> numbers = split_at(text, '/');
  require(numbers.size() == 2, quote(text) + " is not a shard such as 0/16");
  const Shard shard{static_cast<std::uint32_t>(parse_count(numbers[0], 0, UINT32_MAX)),
                    static_cast<std::uint32_t>(parse_count(numbers[1], 1, UINT32_MAX))};
  require(shard.index < shard.count,
          "shards count from 0, so a shard's number must be below the count of shards");
  return shard;
}

}  // namespace tokenmill
