#include "cli/megatron_tokenizer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/file.h"
#include "base/printable.h"
#include "tokenizer/engine.h"
#include "tokenizer/loaders/load.h"
#include "tokenizer/loaders/tiktoken.h"
#include "tokenizer/token_roles.h"
#include "tokenmill/error.h"

namespace tokenmill::cli {
namespace {

constexpr std::uint64_t kMaxIds = std::uint64_t{1} << 31;
constexpr const char* kTiktokenV1 =
    R"([^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+)";

const std::vector<std::string> kTypes{
    "GPT2BPETokenizer",     "BertWordPieceLowerCase", "BertWordPieceCase",
    "HuggingFaceTokenizer", "SentencePieceTokenizer", "GPTSentencePieceTokenizer",
    "Llama2Tokenizer",      "TikTokenizer",           "NullTokenizer"};

Tokenizer with_special_tokens(const Tokenizer& tokenizer, const std::vector<std::string>& tokens) {
  if (tokens.empty()) return tokenizer;
  const TokenizerEngine& engine = tokenizer.engine();
  Stages stages = engine.stages();
  for (const std::string& token : tokens) stages.added_tokens.push_back({.content = token, .special = true});
  return Tokenizer(std::make_shared<TokenizerEngine>(engine.model(), std::move(stages), engine.source()));
}

/// A tokenizer without an EOS ends documents with its separator.
std::optional<TokenId> end_of_document(const Tokenizer& tokenizer) {
  const std::optional<TokenId> eos = tokenizer.engine().eos_id();
  return eos ? eos : role_id(tokenizer.engine(), "sep_token");
}

}  // namespace

void MegatronTokenizerFlags::add_to(std::vector<Flag>& flags) {
  using Text = const std::string&;
  const auto refuse = [](Text) { throw std::invalid_argument("tokenmill cannot reproduce its ids"); };
  const auto ignore = [](Text) {};
  flags.insert(
      flags.end(),
      {
          {"--tokenizer-type", "TYPE",
           "GPT2BPETokenizer, HuggingFaceTokenizer, NullTokenizer and Megatron's other six",
           [this](Text v) { type_ = kTypes[parse_choice(v, kTypes)]; }, Flag::required},
          {"--tokenizer-model,--tokenizer-model-file", "NAME",
           "a hub id or folder, a SentencePiece file or a tiktoken .json", store(model_)},
          {"--vocab-file", "FILE", "for GPT-2 and BERT", store(vocab_file_)},
          {"--merge-file", "FILE", "for GPT-2", store(merge_file_)},
          {"--vocab-size", "N", "for NullTokenizer and TikTokenizer",
           [this](Text v) { vocab_size_ = parse_count(v, 1, kMaxIds); }},
          {"--tokenizer-special-tokens,--tiktoken-special-tokens", "TOKEN", "", collect(special_tokens_),
           Flag::list},
          {"--tokenizer-hf-no-include-special-tokens", "", "", turn(add_special_tokens_, false)},
          {"--tiktoken-pattern", "v1|v2", "",
           [this](Text v) { tiktoken_pattern_ = parse_choice(v, {"v1", "v2"}) == 0 ? "v1" : "v2"; }},
          {"--tiktoken-num-special-tokens", "N", "",
           [this](Text v) { tiktoken_special_count_ = parse_count(v, 1, 1 << 20); }},
          {"--null-tokenizer-eod-id", "N", "",
           [this](Text v) { null_eod_ = static_cast<TokenId>(parse_count(v, 0, kMaxIds - 1)); }},
          {"--tokenizer-eod-id", "N", "",
           [this](Text v) { sentencepiece_eod_ = static_cast<TokenId>(parse_count(v, 0, kMaxIds - 1)); }},
          {"--tokenizer-sentencepiece-legacy", "", "", refuse},
          {"--tokenizer-metadata", "FILE", "", refuse},
          // transformers 5 has no slow tokenizers, and a tokenizer that needs its own code is
          // refused as it loads.
          {"--tokenizer-hf-no-use-fast,--tokenizer-hf-use-fast,--tokenizer-hf-include-special-"
           "tokens,--trust-remote-code",
           "", "", ignore},
          {"--null-tokenizer-pad-id,--padded-vocab-size", "N", "", ignore},
      });
}

std::string MegatronTokenizerFlags::need(const std::string& value, const char* flag) const {
  if (value.empty()) throw std::invalid_argument(fmt::format("{} needs {}", type_, flag));
  return value;
}

std::string MegatronTokenizerFlags::sentencepiece_file() const {
  const bool takes_one = type_.ends_with("SentencePieceTokenizer") || type_ == "Llama2Tokenizer";
  return takes_one ? need(model_, "--tokenizer-model") : "";
}

MegatronTokenizer MegatronTokenizerFlags::load(const Plugins& plugins) const {
  if (type_ == "NullTokenizer") {
    if (!vocab_size_) need("", "--vocab-size");
    if (null_eod_ >= vocab_size_)
      throw std::invalid_argument("--null-tokenizer-eod-id is not below --vocab-size");
    return {std::nullopt, false, false, null_eod_.value_or(static_cast<TokenId>(*vocab_size_ - 1)),
            *vocab_size_};
  }
  TokenizerOptions options;
  options.download = plugins.download;
  if (type_ == "TikTokenizer") {
    const Tokenizer tokenizer = load_ranks();
    return {tokenizer, false, false, tokenizer.token_to_id("</s>"), tokenizer.id_limit()};
  }
  if (!sentencepiece_file().empty()) {
    if (!std::filesystem::is_regular_file(model_) || !special_tokens_.empty()) {
      throw std::invalid_argument(type_ + " takes a SentencePiece file, and no special tokens");
    }
    const Tokenizer tokenizer = Tokenizer::load(model_);
    if (sentencepiece_eod_ >= tokenizer.id_limit())
      throw std::invalid_argument("--tokenizer-eod-id is not an id of " + printable(model_));
    return {tokenizer, false, true, sentencepiece_eod_ ? sentencepiece_eod_ : tokenizer.engine().eos_id(),
            tokenizer.id_limit()};
  }

  std::vector<std::string> special = special_tokens_;
  if (type_ == "BertWordPieceCase") {
    for (special.clear(); special.size() < 100;)
      special.push_back(fmt::format("<extra_id_{}>", special.size()));
  }
  const bool is_named = type_ == "HuggingFaceTokenizer";
  if (is_named && !(vocab_file_.empty() && merge_file_.empty())) {
    throw std::invalid_argument("HuggingFaceTokenizer takes its vocabulary from --tokenizer-model alone");
  }
  const Tokenizer tokenizer = with_special_tokens(
      is_named ? Tokenizer::load(need(model_, "--tokenizer-model"), options) : load_vocabulary_files(options),
      special);
  return {tokenizer, add_special_tokens_, tokenizer.splits_special_tokens(), end_of_document(tokenizer),
          tokenizer.id_limit()};
}

Tokenizer MegatronTokenizerFlags::load_vocabulary_files(const TokenizerOptions& options) const {
  const bool is_gpt2 = type_ == "GPT2BPETokenizer";
  const bool lower_case = type_ == "BertWordPieceLowerCase";
  if (vocab_file_.empty() && merge_file_.empty()) {
    return Tokenizer::load(is_gpt2      ? "openai-community/gpt2"
                           : lower_case ? "google-bert/bert-large-uncased"
                                        : "google-bert/bert-large-cased",
                           options);
  }
  Json config = Json::object({{"tokenizer_class", is_gpt2 ? "GPT2Tokenizer" : "BertTokenizer"}});
  TokenizerFiles files{
      {is_gpt2 ? "vocab.json" : "vocab.txt", read_content(need(vocab_file_, "--vocab-file"))}};
  if (is_gpt2) {
    files["merges.txt"] = read_content(need(merge_file_, "--merge-file"));
  } else {
    config.set("do_lower_case", lower_case);
  }
  files["tokenizer_config.json"] = own_content(config.dump());
  return Tokenizer(load_engine(vocab_file_, std::move(files)));
}

/// Megatron's file is a JSON list of ranks, whose ids follow a block of special tokens.
Tokenizer MegatronTokenizerFlags::load_ranks() const try {
  constexpr std::uint64_t kDefaultSize = std::uint64_t{1} << 17;
  const std::uint64_t size = vocab_size_.value_or(kDefaultSize);
  std::vector<std::string> special = special_tokens_;
  if (special.empty()) special = {"<unk>", "<s>", "</s>", "<mask>", "<pad>", "<cls>", "<sep>"};
  if (special.size() > tiktoken_special_count_ || tiktoken_special_count_ >= size) {
    throw std::invalid_argument(
        "--tiktoken-num-special-tokens must cover the special tokens, and be below --vocab-size");
  }
  while (special.size() < tiktoken_special_count_)
    special.push_back(fmt::format("<SPECIAL_{}>", special.size()));

  const Json ranks = Json::parse(read_file(need(model_, "--tokenizer-model")));
  if (special.size() + ranks.as_array().size() < size)
    throw JsonError(fmt::format("it has too few ranks for a --vocab-size of {}", size));
  std::string lines;
  for (std::size_t rank = 0; special.size() + rank < size; ++rank) {
    const Json& entry = ranks.as_array()[rank];
    if (entry.at("rank").as_count() != rank) throw JsonError("its ranks are out of order");
    lines += fmt::format("{} {}\n", entry.at("token_bytes").as_string(), special.size() + rank);
  }
  TokenizerSpec spec;
  read_rank_file(lines, tiktoken_pattern_ == "v1" ? kTiktokenV1 : "tekken", spec);
  for (std::size_t id = 0; id < special.size(); ++id) {
    if (spec.model.vocabulary.find(special[id]) != kNoToken)
      throw JsonError("the special token " + quote(special[id]) + " has a rank too");
    spec.model.vocabulary.add(special[id], id);
    spec.stages.added_tokens.push_back({.content = special[id], .special = true});
  }
  spec.source.name = model_;
  spec.source.files = {{"ranks", own_content(std::move(lines))}};
  return Tokenizer(std::make_shared<TokenizerEngine>(make_model(std::move(spec.model)),
                                                     std::move(spec.stages), std::move(spec.source)));
} catch (const JsonError& error) {
  throw TokenizerError(printable(model_) + ": " + error.what());
}

}  // namespace tokenmill::cli
