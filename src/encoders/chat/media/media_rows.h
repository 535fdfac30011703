#pragma once
// What media do to a row that a format has made.

#include <span>
#include <string>

#include "encoders/chat/chat_format.h"

namespace tokenmill::chat {

void add_missing_prefix(Row& row, std::span<const TokenId> prefix);

/// Replaces each placeholder with the run of the next item that has it. `has_markers` says that a token on
/// either side belongs to the run. Throws BadRecord unless placeholders and items pair up.
void insert_runs(Row& row, std::span<const MediaItem* const> items, bool has_markers);

/// Shortens a row to `length` at most, and cuts no run. With `keeps_all`, as in ms-swift, only other tokens
/// go; otherwise a run that the cut would reach goes whole. Returns false if nothing but runs would be left.
bool truncate_around_media(Row& row, std::size_t length, bool from_left, bool keeps_all);

/// The row's value in the column "media".
std::string media_json(const Row& row);

/// Counts the row's media by type, and their tokens.
void note_media(const Row& row, Notes& notes);

}  // namespace tokenmill::chat
