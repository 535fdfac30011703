#pragma once
// Each shard of an operation ends its history with an entry for its own rows. A merge makes one of them.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/json.h"

namespace tokenmill {

/// An entry of the history has at most this many examples for a reason.
inline constexpr std::size_t kMaxExamples = 3;

/// Appends those that there is room for.
void add_examples(Json::Array& examples, const Json::Array& later);

/// None, unless it is an object.
const Json::Object& members_of(const Json& value);

/// The name of the hidden folder, beside an operation's shards, through which they share their work.
std::string work_folder_name(std::string_view key, std::uint64_t shards);
/// Also true for a relative path that leads into one.
bool is_work_folder(std::string_view name);

/// Adds the last entry of a later shard's history to the last one of `history`.
void add_shard_step(Json::Array& history, const Json::Array& later);

/// Gives the entry the key of all shards. Throws DatasetError if the operation has left no row.
void finish_shard_steps(Json::Array& history, const Json& key);

}  // namespace tokenmill
