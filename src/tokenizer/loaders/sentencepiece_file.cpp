#include "tokenizer/loaders/sentencepiece_file.h"

#include <cmath>
#include <protozero/pbf_reader.hpp>

#include "base/base64.h"
#include "base/utf8.h"
#include "tokenizer/refusal.h"

namespace tokenmill {
namespace {

using protozero::pbf_reader;

// The field numbers are those of sentencepiece_model.proto.
constexpr std::uint32_t number_field(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::varint);
}
constexpr std::uint32_t bytes_field(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::length_delimited);
}
constexpr std::uint32_t float_field(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::fixed32);
}

[[noreturn]] void fail() { throw JsonError("neither a SentencePiece model nor a tiktoken file"); }

std::string_view bytes_of(pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

SentencePieceFile::Piece read_piece(pbf_reader reader) {
  SentencePieceFile::Piece piece;
  while (reader.next()) {
    const std::uint32_t field = reader.tag_and_type();
    if (field == bytes_field(1)) {
      piece.text = bytes_of(reader);
    } else if (field == float_field(2)) {
      piece.score = reader.get_float();
    } else if (field == number_field(3)) {
      const int kind = reader.get_enum();
      if (kind < 1 || kind > 6) fail();
      piece.kind = static_cast<PieceKind>('0' + kind);
    } else {
      reader.skip();
    }
  }
  if (piece.text.empty() || !utf8::is_valid(piece.text) || !std::isfinite(piece.score)) fail();
  return piece;
}

/// The unknown token, BOS, EOS and padding.
using RoleIds = std::array<int, 4>;

void read_trainer(pbf_reader reader, SentencePieceFile& file, RoleIds& ids) {
  while (reader.next()) {
    const std::uint32_t field = reader.tag_and_type();
    if (field == number_field(3)) {
      const int type = reader.get_enum();
      if (type != 1 && type != 2) refuse("a SentencePiece model of words or characters");
      file.is_bpe = type == 2;
    } else if (field == number_field(24)) {
      file.whitespace_as_suffix = reader.get_uint64() != 0;
    } else if (field == number_field(35)) {
      file.byte_fallback = reader.get_uint64() != 0;
    } else if (reader.tag() >= 40 && reader.tag() <= 43 && field == number_field(reader.tag())) {
      ids[reader.tag() - 40] = reader.get_int32();
    } else {
      reader.skip();
    }
  }
}

void read_normalizer(pbf_reader reader, SentencePieceFile& file) {
  while (reader.next()) {
    const std::uint32_t field = reader.tag_and_type();
    if (field == bytes_field(2)) {
      file.charsmap = encode_base64(bytes_of(reader));
    } else if (field == number_field(3)) {
      file.add_dummy_prefix = reader.get_uint64() != 0;
    } else if (field == number_field(4)) {
      file.remove_extra_whitespaces = reader.get_uint64() != 0;
    } else if (field == number_field(5)) {
      file.escape_whitespaces = reader.get_uint64() != 0;
    } else {
      reader.skip();
    }
  }
}

}  // namespace

SentencePieceFile parse_sentencepiece(std::string_view bytes) {
  SentencePieceFile file;
  RoleIds ids{0, 1, 2, -1};
  try {
    for (pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
      const std::uint32_t field = reader.tag_and_type();
      if (field == bytes_field(1)) {
        file.pieces.push_back(read_piece(reader.get_message()));
      } else if (field == bytes_field(2)) {
        read_trainer(reader.get_message(), file, ids);
      } else if (field == bytes_field(3)) {
        read_normalizer(reader.get_message(), file);
      } else {
        reader.skip();
      }
    }
  } catch (const protozero::exception&) {
    fail();
  }
  constexpr const char* kPieceRoles[] = {"unk_token", "bos_token", "eos_token", "pad_token"};
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (static_cast<std::size_t>(ids[i]) < file.pieces.size())
      file.roles.set(kPieceRoles[i], file.pieces[ids[i]].text);
  }
  file.unk_id = ids[0];
  if (!file.roles.contains("unk_token") || file.pieces[file.unk_id].kind != PieceKind::unknown) fail();
  return file;
}

}  // namespace tokenmill
