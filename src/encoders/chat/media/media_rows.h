#pragma once
// What media do to a row that a format has made.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "encoders/chat/chat_format.h"

namespace tokenmill::chat {

/// What a medium is to become in a row.
struct PlannedRun {
  const MediaItem* item = nullptr;
  std::vector<TokenId> ids;
  /// The tokens that those replace. Without any, they take the place of the item's placeholder.
  std::optional<Range> place;
  /// The id that stands for the medium's features, and so must not be anywhere else.
  TokenId token = 0;
  std::vector<std::int64_t> grid;
  /// Whether a token on either side belongs to the run.
  bool has_markers = false;
};

void add_missing_prefix(Row& row, std::span<const TokenId> prefix);

/// Throws BadRecord unless the two are equal.
void check_pairing(Medium medium, std::size_t placeholders, std::size_t items);

/// The k-th of a placeholder goes to the k-th run that has it. Throws BadRecord unless they pair up.
void insert_runs(Row& row, std::span<const PlannedRun> runs);

/// Shortens a row to `length` at most, and cuts no run. With `keeps_all`, as in ms-swift, only other tokens
/// go; otherwise a run that the cut would reach goes whole. Returns false if nothing but runs would be left.
bool truncate_around_media(Row& row, std::size_t length, bool from_left, bool keeps_all);

/// The row's value in the column "media".
std::string media_json(const Row& row);

/// Counts the row's media by type, and their tokens.
void note_media(const Row& row, Notes& notes);

}  // namespace tokenmill::chat
