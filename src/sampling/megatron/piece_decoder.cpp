#include "sampling/megatron/piece_decoder.h"

#include <charconv>
#include <cstdint>

#include "base/utf8.h"
#include "tokenizer/loaders/sentencepiece_file.h"

namespace tokenmill {
namespace {

constexpr std::string_view kWordMarker = "▁";
constexpr std::string_view kUnknownSurface = " ⁇ ";

/// Each byte that is no part of a character becomes U+FFFD.
void append_mended(std::string_view bytes, Buffer<char>& text) {
  while (!bytes.empty()) {
    const auto [size, valid] = utf8::first_sequence(bytes);
    text.append(valid ? bytes.substr(0, size) : utf8::kReplacement);
    bytes.remove_prefix(valid ? size : 1);
  }
}

}  // namespace

PieceDecoder::PieceDecoder(std::string_view model) {
  const SentencePieceFile file = parse_sentencepiece(model);
  drops_first_space_ = file.add_dummy_prefix || file.remove_extra_whitespaces;
  drops_leading_spaces_ = file.remove_extra_whitespaces;
  for (const auto& [piece, score, kind] : file.pieces) {
    Surface& surface = surfaces_.emplace_back(Surface{"", kind});
    if (kind == PieceKind::byte) {
      std::uint8_t byte = 0;
      if (piece.starts_with("<0x")) std::from_chars(piece.begin() + 3, piece.end(), byte, 16);
      surface.text = static_cast<char>(byte);
    } else if (kind == PieceKind::unknown) {
      surface.text = kUnknownSurface;
    } else if (kind != PieceKind::control) {
      surface.starts_word = piece.starts_with(kWordMarker);
      surface.text = piece;
      for (std::size_t at = 0; (at = surface.text.find(kWordMarker, at)) != std::string::npos;)
        surface.text.replace(at, kWordMarker.size(), " ");
    }
  }
}

void PieceDecoder::decode(std::span<const TokenId> ids, Buffer<char>& text) const {
  const std::size_t start = text.size();
  bool drops_space = drops_first_space_;
  std::string bytes;
  for (const TokenId id : ids) {
    const Surface& surface = surfaces_[id];
    if (surface.kind == PieceKind::byte) {
      bytes += surface.text;
      continue;
    }
    append_mended(bytes, text);
    bytes.clear();
    const bool drops = drops_space && surface.starts_word && text.size() == start;
    text.append(std::string_view(surface.text).substr(drops ? 1 : 0));
    if (drops) drops_space = drops_leading_spaces_;
  }
  append_mended(bytes, text);
}

}  // namespace tokenmill
