#include "store/upload/piece_file.h"

#include <algorithm>
#include <utility>

#include "base/printable.h"
#include "store/upload/upload_mark.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr std::size_t kMaxPiecesUnderWay = 4;

}  // namespace

PieceFile::PieceFile(std::filesystem::path path, PieceSender& sender)
    : path_(std::move(path)),
      sender_(sender),
      url_(sender.destination.url_of(path_.filename().native())),
      last_(File::create(path_)) {}

PieceFile::PieceFile(std::filesystem::path path, PieceSender& sender, const Json& saved, std::uint64_t size)
    : path_(std::move(path)), sender_(sender), url_(sender.destination.url_of(path_.filename().native())) {
  const auto require = [&](bool holds) {
    if (!holds) throw DatasetError("the upload of " + printable(shown_location(url_)) + " cannot go on");
  };
  require(saved["folder"] == Json(sender.destination.folder) &&
          saved["piece_bytes"] == Json(sender.piece_bytes));
  pieces_ = pieces_from(saved);
  for (; number_ < pieces_.receipts.size(); ++number_) start_ += size_of_piece(number_);
  pinned_ = number_;
  filled_ = size - start_;
  last_ = File::touch(path_of(number_));
  require(last_.size() >= filled_ && (number_ == 0 || UploadStore::installed->holds(url_, pieces_)));
  last_.truncate(filled_);
}

std::filesystem::path PieceFile::path_of(std::size_t number) const {
  return number == 0 ? path_ : sender_.scratch / (path_.filename().string() + "." + std::to_string(number));
}

/// S3 takes 10,000 pieces, which so come to its largest object, of 5 TB.
std::uint64_t PieceFile::size_of_piece(std::size_t number) const {
  constexpr std::size_t kEqualPieces = 4096;
  constexpr std::size_t kPiecesPerDoubling = 738;
  return sender_.piece_bytes << (number < kEqualPieces ? 0
                                                       : 1 + (number - kEqualPieces) / kPiecesPerDoubling);
}

void PieceFile::write(std::string_view bytes) {
  if (!bytes.empty()) remove_outdated();
  while (!bytes.empty()) {
    if (filled_ == size_of_piece(number_)) {
      send_last();
      last_ = File::create(path_of(++number_));
      start_ += std::exchange(filled_, 0);
    }
    const std::string_view fitting = bytes.substr(0, size_of_piece(number_) - filled_);
    last_.write_at(fitting, filled_);
    filled_ += fitting.size();
    bytes.remove_prefix(fitting.size());
  }
}

void PieceFile::send_last() {
  UploadStore& store = *UploadStore::installed;
  if (number_ == 0) {
    const std::string& output = sender_.destination.output;
    UploadMark mark = UploadMark::read(output).value_or(UploadMark());
    if (mark.files.insert(sender_.destination.name_of(path_.filename().native())).second) mark.write(output);
    pieces_.id = store.begin(url_);
  }
  for (; sender_.running.size() >= kMaxPiecesUnderWay; sender_.running.pop_front())
    sender_.running.front().get();
  const auto send = [&store, piece = path_of(number_), url = url_, id = pieces_.id, number = number_,
                     stays = pinned_ == number_] {
    std::string receipt = store.send(piece, url, id, number);
    if (!stays) std::filesystem::remove(piece);
    return receipt;
  };
  sender_.running.push_back(awaited_.emplace_back(std::async(std::launch::async, send)));
}

void PieceFile::collect_receipts() {
  std::vector<std::string> receipts = pieces_.receipts;
  for (const auto& receipt : awaited_) receipts.push_back(receipt.get());
  pieces_.receipts = std::move(receipts);
  awaited_.clear();
}

void PieceFile::remove_outdated() {
  if (const auto number = std::exchange(outdated_, std::nullopt)) std::filesystem::remove(path_of(*number));
}

Json PieceFile::save() {
  collect_receipts();
  remove_outdated();
  if (pinned_ != number_) outdated_ = std::exchange(pinned_, number_);
  Json saved = pieces_to_json(pieces_);
  saved.set("folder", sender_.destination.folder);
  saved.set("piece_bytes", sender_.piece_bytes);
  return saved;
}

void PieceFile::finish() {
  if (number_ == 0) return;
  send_last();
  collect_receipts();
  sender_.finished[path_.filename()] = pieces_;
}

Json pieces_to_json(const Pieces& pieces) {
  return Json::object(
      {{"id", pieces.id}, {"receipts", Json::Array(pieces.receipts.begin(), pieces.receipts.end())}});
}

Pieces pieces_from(const Json& json) {
  Pieces pieces{json.at("id").as_string(), {}};
  for (const Json& receipt : json.at("receipts").as_array()) pieces.receipts.push_back(receipt.as_string());
  return pieces;
}

}  // namespace tokenmill
