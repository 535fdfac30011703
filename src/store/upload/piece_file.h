#pragma once
// Files that are uploaded as they grow, so that the disk holds only a few pieces of each.

#include <cstdint>
#include <deque>
#include <filesystem>
#include <future>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/json.h"
#include "store/upload/destination.h"
#include "store/upload/upload_store.h"

namespace tokenmill {

/// What the files of one dataset share. It must outlive them.
struct PieceSender {
  Destination destination;
  /// For all pieces but a file's first.
  std::filesystem::path scratch;
  std::uint64_t piece_bytes = 0;
  /// The pieces under way, the oldest first.
  std::deque<std::shared_future<std::string>> running{};
  /// By name: the files that have outgrown a piece, and are all sent.
  std::map<std::string, Pieces> finished{};
};

/// One thread at a time may use it. A file that fits one piece stays at its path, and nothing is sent.
class PieceFile {
 public:
  PieceFile(std::filesystem::path path, PieceSender& sender);
  /// Goes on after `size` bytes, from what save() returned. Throws DatasetError if a piece is lost.
  PieceFile(std::filesystem::path path, PieceSender& sender, const Json& saved, std::uint64_t size);

  /// Waits if too many pieces are under way, and throws if one has failed.
  void write(std::string_view bytes);
  /// Only the last piece can be read.
  void read_at(std::span<char> into, std::uint64_t offset) const { last_.read_at(into, offset - start_); }
  /// Waits until the store has all full pieces. The caller syncs the last.
  Json save();
  /// Sends the rest, and waits for it.
  void finish();

  const File& last_piece() const noexcept { return last_; }

 private:
  std::filesystem::path path_of(std::size_t number) const;
  std::uint64_t size_of_piece(std::size_t number) const;
  void send_last();
  void collect_receipts();
  void remove_outdated();

  std::filesystem::path path_;
  PieceSender& sender_;
  std::string url_;
  Pieces pieces_;
  std::vector<std::shared_future<std::string>> awaited_;
  /// The last piece, its number, its place in the file, and its size so far.
  File last_;
  std::size_t number_ = 0;
  std::uint64_t start_ = 0;
  std::uint64_t filled_ = 0;
  /// A restart goes on in the piece that was last at the checkpoint, so that one stays on the disk. So does
  /// that of the checkpoint before, until the next write shows that the new one has been stored.
  std::optional<std::size_t> pinned_;
  std::optional<std::size_t> outdated_;
};

Json pieces_to_json(const Pieces& pieces);
Pieces pieces_from(const Json& json);

}  // namespace tokenmill
