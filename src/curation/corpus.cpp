#include "curation/corpus.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/hash.h"
#include "base/printable.h"
#include "base/scratch.h"
#include "base/utf8.h"
#include "io/read_scope.h"
#include "store/dtype.h"
#include "store/media_identity.h"
#include "store/record_rows.h"
#include "store/view.h"
#include "tokenizer/engine.h"
#include "tokenmill/error.h"

namespace tokenmill::curation {
namespace {

Dataset dataset_of(const Member& member) { return *member.open()->dataset(); }

std::uint64_t tokens_of(const Member& member) {
  const Manifest& manifest = member.manifest;
  if (member.opened || manifest.parts.empty()) return dataset_of(member).tokens();
  return manifest.column_bytes(0) / size_of(manifest.columns[0].dtype);
}

}  // namespace

Corpus::Corpus(std::string split, std::vector<Member> members)
    : split_(std::move(split)), members_(std::move(members)), opened_(members_.size()) {
  for (const Member& member : members_) {
    first_rows_.push_back(first_rows_.back() + member.rows);
    first_tokens_.push_back(first_tokens_.back() + tokens_of(member));
  }
}

std::size_t Corpus::member_of(std::uint64_t row) const {
  return std::ranges::upper_bound(first_rows_, row) - first_rows_.begin() - 1;
}

const Corpus::Opened& Corpus::open(std::size_t member) const {
  Opened& opened = opened_.at(member);
  std::call_once(opened.once, [&] {
    const Dataset& dataset = opened.dataset.emplace(dataset_of(members_[member]));
    opened.media_folder = members_[member].manifest.build["options"]["media_dir"].string_or("");
    opened.has_long_records = has_long_records(members_[member].manifest);
    if (manifest().tokenizer) {
      opened.decoder.emplace(dataset, tokenizer());
      opened.template_text = &template_of(dataset);
    }
    opened.is_open = true;
  });
  return opened;
}

const Tokenizer& Corpus::tokenizer() const {
  if (!manifest().tokenizer) {
    throw DatasetError(printable(shown_location(members_[0].location)) +
                           " does not say which tokenizer made it, so its text is unknown",
                       "Build a dataset from it first, with ‹--input-tokenizer›.");
  }
  std::call_once(tokenizer_once_, [&] { tokenizer_ = dataset_of(members_[0]).tokenizer(); });
  return tokenizer_.value();
}

const TemplateText& Corpus::template_of(const Dataset& dataset) const {
  const Manifest& own = manifest_of(dataset);
  const std::string& fingerprint = own.tokenizer.value().fingerprint;
  const std::string key = fingerprint + own.build["options"].dump();
  const std::lock_guard lock(templates_mutex_);
  if (const auto known = templates_.find(key); known != templates_.end()) return known->second;
  const bool is_the_first = fingerprint == manifest().tokenizer.value().fingerprint;
  return templates_.try_emplace(key, own, is_the_first ? tokenizer() : dataset.tokenizer()).first->second;
}

std::uint64_t Corpus::start_of(std::uint64_t part, std::uint64_t parts) const {
  if (part == 0) return 0;
  const std::uint64_t token = tokens() / parts * part + tokens() % parts * part / parts;
  if (token >= tokens()) return rows();
  const std::size_t member = std::ranges::upper_bound(first_tokens_, token) - first_tokens_.begin() - 1;
  return first_rows_[member] +
         DatasetReader(*open(member).dataset).find_token(token - first_tokens_[member]).row;
}

bool Corpus::is_plain_text() const {
  const auto is_seen = [](ColumnRole role) { return is_second_side(role) || role == ColumnRole::media; };
  return std::ranges::none_of(manifest().roles, is_seen) &&
         !(manifest().tokenizer && open(0).template_text->exists());
}

void Corpus::require_exact_text(std::string_view user) const {
  constexpr std::string_view kProbe = "One Line.\nAnd {two}, it's here!\n\nEnd";
  Buffer<TokenId> ids;
  Buffer<char> text;
  tokenizer().engine().encode(kProbe, ids);
  tokenizer().engine().decode(ids.span(), text);
  if (text.view().ends_with(kProbe) && manifest().traits.decoding == Decoding::text) return;
  throw DatasetError(
      fmt::format("{} needs the text as it was, but the tokenizer {} does not give back its lines, "
                  "case and spacing",
                  user, quote(manifest().tokenizer.value().name)),
      "Build with a byte-level tokenizer such as GPT-2's, curate that, and build from the result.");
}

void Corpus::read(std::uint64_t row, RowText& into) const {
  tokenizer();
  const std::size_t member = member_of(row);
  const Opened& input = open(member);
  const TemplateText& template_text = *input.template_text;
  row -= first_rows_[member];
  const ReadScope scope;
  into.text.clear();
  into.preamble = into.media = 0;
  if (template_text.exists()) {
    Scratch<char> whole;
    input.decoder->append_text(row, into.ids, *whole);
    into.preamble = template_text.strip(whole->view(), into.text);
  } else {
    input.decoder->append_text(row, into.ids, into.text);
  }
  for (std::size_t column = 1; column < manifest().roles.size(); ++column) {
    const ColumnRole role = manifest().roles[column];
    if (is_second_side(role)) append_other_side(input, row, column, into);
    if (role == ColumnRole::desirable && input.dataset->cell(row, column).bytes()[0] == 0)
      into.media = hash64("undesirable", into.media);
  }
  into.media = hash_of_media(input.decoder->reader(), row, into.media, input.media_folder);
}

void Corpus::append_other_side(const Opened& input, std::uint64_t own_row, std::size_t column,
                               RowText& into) const {
  // Labels are padded with -100, and some templates' ids have a negative number for an image.
  Scratch<TokenId> ids;
  append_as_ids(input.dataset->cell(own_row, column), tokenizer().id_limit(), *ids);
  ids->commit(
      std::remove_if(ids->begin(), ids->end(), [&](TokenId id) { return id >= tokenizer().id_limit(); }));
  Scratch<char> whole;
  Scratch<char> side;
  tokenizer().engine().decode(ids->span(), *whole);
  input.template_text->strip(whole->view(), *side);
  // The sides of a pair start with the same prompt, whose lines are there already.
  const std::string_view text = side->view();
  const std::size_t shared = std::ranges::mismatch(text, into.text).in1 - text.begin();
  into.media = hash64("lines", into.media + std::ranges::count(text.substr(0, shared), '\n'));
  into.text.push_back('\n');
  into.text.append(text.substr(text.substr(0, shared).rfind('\n') + 1));
}

Cell Corpus::cell(std::uint64_t row, std::size_t column) const {
  const std::size_t member = member_of(row);
  return open(member).dataset->cell(row - first_rows_[member], column);
}

bool Corpus::share_record(std::uint64_t row, std::uint64_t other) const {
  const std::size_t member = member_of(row);
  if (member != member_of(other) || !open(member).has_long_records) return false;
  const DatasetReader reader(*open(member).dataset);
  return reader.origin_entry(row - first_rows_[member]) == reader.origin_entry(other - first_rows_[member]);
}

Json Corpus::describe(std::uint64_t row) const {
  const std::size_t member = member_of(row);
  const Dataset& dataset = *open(member).dataset;
  const std::uint64_t own_row = row - first_rows_[member];
  std::optional<Origin> origin = dataset.origin(own_row);
  if (!origin) origin = {shown_location(members_[member].location), row_in_whole(dataset, own_row) + 1};
  return Json::object({{"row", row}, {"file", utf8::replace_invalid(origin->file)}, {"line", origin->line}});
}

void Corpus::release(std::uint64_t first, std::uint64_t end) const {
  for (std::size_t member = member_of(first); first < end; first = first_rows_[++member]) {
    if (!opened_[member].is_open) continue;
    const std::uint64_t start = first_rows_[member];
    DatasetReader(*open(member).dataset)
        .release_parts(first - start, std::min(end, first_rows_[member + 1]) - start);
  }
}

Corpora read_corpora(std::span<const DatasetName> inputs) {
  Corpora corpora;
  for (auto& [split, members] : read_splits(inputs))
    corpora.push_back(std::make_shared<Corpus>(split, std::move(members)));
  return corpora;
}

std::string place_of(const Json& described) {
  return fmt::format("{}:{}", described["file"].as_string(), described["line"].as_count());
}

}  // namespace tokenmill::curation
