#include "calibration/calibrate.h"

#include <algorithm>
#include <stdexcept>

#include "base/text.h"
#include "base/threads.h"
#include "calibration/dataset_sets.h"
#include "calibration/set_cache.h"
#include "options/option.h"
#include "records/formats.h"
#include "store/metadata.h"
#include "store/verify.h"
#include "tokenizer/engine.h"

namespace tokenmill::calibration {
namespace {

TextSource source_of(std::vector<Input> inputs, std::string_view field, const Request& request) {
  TextSource source;
  source.inputs = std::move(inputs);
  source.reading.fields = {{std::string(field)}};
  source.reading.open_table = request.open_table;
  source.threads = request.threads != 0 ? request.threads : default_threads();
  return source;
}

/// SparseGPT sets BOS to 1 and EOS to 2 for a model whose name has "llama" in it, since early conversions
/// had them wrong. Its code loads only SentencePiece models under such a name.
void mend_llama_ids(FramedEncoder& encoder) {
  const Tokenizer& tokenizer = encoder.tokenizer;
  if (ascii_lower(tokenizer.name()).find("llama") == std::string::npos || tokenizer.id_to_token(1) != "<s>")
    return;
  std::ranges::fill(encoder.added.prefix, 1);
  std::ranges::fill(encoder.added.suffix, 2);
}

TokenSet named(TokenSet set, Json::Object first) {
  const Json::Object& rest = set.description.as_object();
  first.insert(first.end(), rest.begin(), rest.end());
  set.description = std::move(first);
  return set;
}

std::optional<TokenSet> from_stored_ids(const OwnData& data, const std::optional<Tokenizer>& tokenizer,
                                        const Selection& selection, const Poll& poll) {
  const Input& input = data.inputs.inputs[0];
  if (data.inputs.inputs.size() > 1 ||
      (input.kind != Input::Kind::dataset && input.kind != Input::Kind::pair))
    return std::nullopt;
  const Dataset dataset = input.dataset();
  const std::optional<StoredTokenizer>& own = manifest_of(dataset).tokenizer;
  if (tokenizer && own && own->fingerprint != tokenizer->engine().fingerprint()) return std::nullopt;
  if (data.join) throw std::invalid_argument("a dataset's rows follow each other as they are, with no join");
  check_checksums(dataset, poll);
  const std::uint64_t id_limit = own ? own->id_limit : tokenizer ? tokenizer->id_limit() : INT32_MAX;
  return select_from_dataset(input, dataset, id_limit, selection, poll);
}

TokenSet from_text(const OwnData& data, const std::optional<Tokenizer>& tokenizer, const Selection& selection,
                   const Request& request) {
  if (!tokenizer) throw std::invalid_argument("a tokenizer is needed, unless the input is one built dataset");
  if (std::ranges::count(data.inputs.inputs, Input::Kind::pair, &Input::kind) != 0)
    throw std::invalid_argument("a Megatron pair must be the only input; `tokenmill merge` joins several");
  const BuildOptions& given = data.reading;
  TextSource source = source_of(data.inputs.inputs, field_of(given), request);
  source.reading.fields[0].fallbacks = given.fallback_fields;
  source.reading.format = format_named(given.input_format);
  source.reading.separator = given.separator;
  source.reading.encoding = given.encoding;
  source.reading.skip_bad = given.bad_records == BadRecords::skip;
  source.reading.replace_invalid = given.replace_invalid;
  return select_cached(source, FramedEncoder(*tokenizer), selection, request.poll);
}

}  // namespace

RecipeSets::RecipeSets(const Recipe& recipe, Tokenizer tokenizer, Request request,
                       std::optional<std::filesystem::path> data_dir, Downloaders download)
    : recipe_(recipe),
      tokenizer_(std::move(tokenizer)),
      request_(std::move(request)),
      data_dir_(std::move(data_dir)),
      download_(std::move(download)) {
  if (request_.strict && recipe.variant != "gptq")
    throw std::invalid_argument("only the gptq variant has a strict mode");
}

TokenSet RecipeSets::samples() const { return make(recipe_.samples, request_.samples, request_.seed); }

TokenSet RecipeSets::evaluation() const { return make(recipe_.evaluation, recipe_.evaluation.windows, {}); }

bool RecipeSets::lacks_evaluation() const {
  return data_dir_ && !find_local(recipe_.evaluation.split, *data_dir_);
}

TokenSet RecipeSets::make(const Recipe::Set& set, std::uint64_t windows, const Seed& seed) const {
  const Selection selection{set.method, std::string(set.join), windows,        request_.length,
                            seed,       set.first_rows,        request_.strict};
  selection.check();
  const CorpusFile file = locate(set.split, data_dir_, download_);
  TextSource source = source_of({{file.path, Input::Kind::file, std::filesystem::file_size(file.path)}},
                                set.split.corpus.field, request_);
  source.recipe_lines = file.lines;
  FramedEncoder encoder(tokenizer_);
  if (recipe_.variant == "sparsegpt") mend_llama_ids(encoder);
  return named(select_cached(source, encoder, selection, request_.poll),
               {{"recipe", recipe_.name}, {"variant", recipe_.variant}});
}

TokenSet own_samples(const OwnData& data, const std::optional<Tokenizer>& tokenizer, const Request& request) {
  if (data.inputs.inputs.empty()) throw std::invalid_argument("there are no inputs");
  if (request.samples == 0) throw std::invalid_argument("the count of samples must be 1 or more");
  if (data.join && data.method != Method::stream) throw std::invalid_argument("only a stream has a join");
  const Selection selection{
      data.method,   data.join.value_or("\n\n"), request.samples, request.length, request.seed, 0,
      request.strict};
  selection.check();
  std::optional<TokenSet> set = from_stored_ids(data, tokenizer, selection, request.poll);
  return named(set ? std::move(*set) : from_text(data, tokenizer, selection, request),
               {{"recipe", name_of(data.method)}});
}

}  // namespace tokenmill::calibration
