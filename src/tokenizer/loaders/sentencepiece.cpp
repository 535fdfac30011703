#include "tokenizer/loaders/sentencepiece.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "tokenizer/loaders/stage_json.h"
#include "tokenizer/loaders/vocabulary_files.h"
#include "tokenizer/refusal.h"

namespace tokenmill {
namespace {

using Piece = SentencePieceFile::Piece;
using stage::kMarker;

void add_pieces(std::span<const Piece> pieces, ModelSpec& model) {
  for (const Piece& piece : pieces) {
    model.vocabulary.add(piece.text, model.scores.size());
    model.scores.push_back(piece.score);
  }
}

void add_merges_by_score(const SentencePieceFile& file, ModelSpec& model) {
  const auto is_normal = [&](TokenId id) {
    return id < file.pieces.size() && file.pieces[id].kind == PieceKind::normal;
  };
  std::vector<TokenId> ids;
  for (TokenId id = 0; id < file.pieces.size(); ++id) {
    if (is_normal(id)) ids.push_back(id);
  }
  std::ranges::stable_sort(ids, std::greater(), [&](TokenId id) { return file.pieces[id].score; });
  add_merges_by_cutting(ids, is_normal, model);
}

Json bpe_options(const char* type, const SentencePieceFile& file) {
  return Json::object({{"type", type},
                       {"unk_token", file.roles["unk_token"]},
                       {"fuse_unk", true},
                       {"byte_fallback", file.byte_fallback}});
}

Json unigram_options(const char* type, const SentencePieceFile& file) {
  return Json::object({{"type", type}, {"unk_id", file.unk_id}, {"byte_fallback", file.byte_fallback}});
}

Json library_normalizer(const SentencePieceFile& file) {
  const char* space = file.escape_whitespaces ? kMarker : " ";
  if (file.charsmap.empty() && !file.remove_extra_whitespaces && !file.whitespace_as_suffix) {
    return stage::sequence(
        "normalizers", {file.add_dummy_prefix ? stage::prepend(space) : Json(), stage::replace(" ", space)});
  }
  Json protected_pieces = Json::array();
  for (const Piece& piece : file.pieces) {
    if (piece.kind == PieceKind::user_defined) protected_pieces.push_back(piece.text);
  }
  return Json::object({{"type", "SentencePiece"},
                       {"precompiled_charsmap", file.charsmap},
                       {"protected", protected_pieces},
                       {"space", space},
                       {"squeeze", file.remove_extra_whitespaces},
                       {"prefix", file.add_dummy_prefix && !file.whitespace_as_suffix},
                       {"suffix", file.add_dummy_prefix && file.whitespace_as_suffix}});
}

void list_control_pieces(const SentencePieceFile& file, bool with_user_defined, Settings& settings) {
  Json tokens = Json::array();
  for (const Piece& piece : file.pieces) {
    const bool is_control = piece.kind == PieceKind::control;
    if (is_control || (with_user_defined && piece.kind == PieceKind::user_defined)) {
      tokens.push_back(
          Json::object({{"content", piece.text}, {"normalized", false}, {"special", is_control}}));
    }
  }
  settings.values.set(kAdditionalTokens, tokens);
}

/// The listed tokens take the place of the pieces with their ids, unless that would repeat a token.
void rename_pieces(const Settings& settings, SentencePieceFile& file) {
  if (settings.listed.empty()) return;
  std::set<std::string_view> kept;
  for (std::size_t id = 0; id < file.pieces.size(); ++id) {
    if (!settings.listed.contains(id)) kept.insert(file.pieces[id].text);
  }
  for (const auto& [id, token] : settings.listed) {
    if (id < file.pieces.size() && !kept.contains(content_of(token)))
      file.pieces[id].text = content_of(token);
  }
}

/// Matches any user-defined piece, the longest first. Empty if there is none.
std::string user_defined_regex(const SentencePieceFile& file) {
  std::vector<std::string_view> texts;
  for (const Piece& piece : file.pieces) {
    if (piece.kind == PieceKind::user_defined) texts.push_back(piece.text);
  }
  std::ranges::stable_sort(texts, std::greater(), &std::string_view::size);
  std::string regex;
  for (const std::string_view text : texts) {
    if (!regex.empty()) regex += '|';
    for (const char c : text) {
      if (std::string_view(R"(\^$.|?*+()[]{})").find(c) != std::string_view::npos) regex += '\\';
      regex += c;
    }
  }
  return regex;
}

Json converted_normalizer(const SentencePieceFile& file, bool is_legacy) {
  Json::Array steps;
  if (!file.charsmap.empty()) {
    steps.push_back(Json::object({{"type", "Precompiled"}, {"precompiled_charsmap", file.charsmap}}));
  }
  if (file.remove_extra_whitespaces) {
    steps.push_back(stage::replace_regex(R"(\A +| +\z)", ""));
    steps.push_back(stage::replace_regex(" {2,}", " "));
  }
  if (file.escape_whitespaces) steps.push_back(stage::replace(" ", kMarker));
  if (file.add_dummy_prefix && is_legacy) {
    steps.push_back(stage::replace_regex(std::string("\\A") + kMarker, std::string(kMarker) + kMarker));
  }
  return stage::sequence("normalizers", steps);
}

}  // namespace

void load_as_sentencepiece(const SentencePieceFile& file, TokenizerSpec& spec) {
  std::set<std::string_view> cut_out;
  for (const AddedToken& token : spec.stages.added_tokens) {
    if (!token.special && token.content.find(kMarker) == std::string::npos) cut_out.insert(token.content);
  }
  const bool keeps_text = file.charsmap.empty() && !file.remove_extra_whitespaces;
  std::string kinds;
  for (const Piece& piece : file.pieces) {
    if (piece.kind == PieceKind::unused && file.is_bpe)
      refuse("a SentencePiece BPE model with unused pieces");
    // The model need not look out for a piece that never reaches it, as with all of Gemma's.
    const bool is_gone = keeps_text && piece.kind == PieceKind::user_defined && cut_out.contains(piece.text);
    kinds += static_cast<char>(is_gone ? PieceKind::control : piece.kind);
  }
  ModelSpec& model = spec.model;
  model.options =
      file.is_bpe ? bpe_options("SentencePieceBPE", file) : unigram_options("SentencePieceUnigram", file);
  model.options.set("kinds", kinds);
  for (const Piece& piece : file.pieces) model.scores.push_back(piece.score);
  if (file.is_bpe) add_merges_by_score(file, model);
  spec.stages.normalizer = library_normalizer(file);
  spec.stages.decoder = stage::marker_decoder(file.add_dummy_prefix && !file.whitespace_as_suffix);
}

void extract_for_class(const SentencePieceFile& file, std::span<const Piece> pieces, Settings& settings,
                       ModelSpec& model) {
  const bool is_bpe = model.options["type"] == Json("BPE");
  add_pieces(pieces, model);
  list_control_pieces(file, is_bpe, settings);
  if (!is_bpe) return;
  std::vector<TokenId> ids(pieces.size());
  std::iota(ids.begin(), ids.end(), 0);
  add_merges_by_cutting(ids, [](TokenId /*id*/) { return true; }, model);
}

void convert_without_class(const SentencePieceFile& file, Settings& settings, TokenizerSpec& spec) {
  list_control_pieces(file, false, settings);
  for (const char* role : {"bos_token", "eos_token", "unk_token"})
    settings.set_default(role, file.roles[role]);
  if (file.add_dummy_prefix) {
    for (auto& [id, token] : settings.listed) token.set("normalized", false);
  }
  SentencePieceFile renamed = file;
  if (file.is_bpe) rename_pieces(settings, renamed);
  const std::string regex = user_defined_regex(renamed);
  ModelSpec& model = spec.model;
  add_pieces(renamed.pieces, model);
  model.options = file.is_bpe ? bpe_options("BPE", file) : unigram_options("Unigram", file);
  if (file.is_bpe) {
    model.options.set("ignore_merges", !regex.empty());
    add_merges_by_score(renamed, model);
  }
  const bool is_legacy = !settings.values.contains("legacy") || is_set(settings.values["legacy"]);
  spec.stages.normalizer = converted_normalizer(file, is_legacy);
  spec.stages.pre_tokenizer = stage::sequence(
      "pretokenizers",
      {file.add_dummy_prefix ? stage::metaspace(kMarker, is_legacy ? "always" : "first", false) : Json(),
       regex.empty() ? Json() : stage::isolate(regex)});
  spec.stages.decoder = stage::marker_decoder(file.add_dummy_prefix);
}

}  // namespace tokenmill
