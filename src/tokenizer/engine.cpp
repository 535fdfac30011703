#include "tokenizer/engine.h"

#include <algorithm>
#include <cstring>

#include "base/hash.h"
#include "base/utf8.h"
#include "tokenizer/cache/piece_stream.h"
#include "tokenizer/loaders/model_files.h"
#include "tokenizer/pre_tokenizers/pre_tokenizer.h"
#include "tokenizer/saving/saved_files.h"

namespace tokenmill {
namespace {

using Round = AddedTokens::Round;

Steps normalizer_steps(const Json& json) {
  const std::vector<NormalizerPtr> normalizers = parse_normalizer(json);
  return {normalizers.begin(), normalizers.end()};
}

std::size_t first_char_size(std::string_view text) { return utf8::decode(text.data()).size; }

}  // namespace

TokenizerEngine::TokenizerEngine(std::shared_ptr<const Model> model, Stages stages, TokenizerSource source)
    : model_(std::move(model)),
      stages_(std::move(stages)),
      source_(std::move(source)),
      input_normalizer_(normalizer_steps(stages_.input_normalizer)),
      normalizer_(normalizer_steps(stages_.normalizer)),
      pre_tokenizer_(parse_pre_tokenizer(stages_.pre_tokenizer)),
      added_(stages_.added_tokens, *model_, normalizer_),
      post_processor_(stages_.post_processor),
      decoder_(stages_.decoder, model_->vocabulary(), added_),
      id_limit_(model_->vocabulary().id_limit()) {
  Steps planned = pre_tokenizer_;
  if (added_.has_any(Round::normalized)) {
    before_plan_ = normalizer_;
  } else {
    planned.insert(planned.begin(), normalizer_.begin(), normalizer_.end());
  }
  plan_ = make_plan(before_plan_, std::move(planned), *model_);

  const auto cover = [&](TokenId id) { id_limit_ = std::max<std::size_t>(id_limit_, id + 1); };
  for (const AddedTokens::Entry& entry : added_.entries()) cover(entry.id);
  for (const TokenId id : prefix_ids()) cover(id);
  for (const TokenId id : suffix_ids()) cover(id);
}

void TokenizerEngine::split_added(const Text& text, std::span<const Step> normalizer,
                                  const EncodeOptions& options, OnText on_text,
                                  AddedTokens::OnToken on_token) const {
  const auto second_round = [&](const Text& normalized) {
    added_.split(Round::normalized, normalized, options.split_special_tokens, on_text, on_token);
  };
  run_steps(input_normalizer_, text, [&](const Text& input) {
    if (options.split_added_tokens) return run_steps(normalizer, input, on_text);
    added_.split(
        Round::raw, input, options.split_special_tokens,
        [&](const Text& between) { run_steps(normalizer, between, second_round); }, on_token);
  });
}

std::size_t TokenizerEngine::encode(std::string_view text, Buffer<TokenId>& ids,
                                    const EncodeOptions& options) const {
  EncodedText result{};
  encode_all({&text, 1}, ids, &result, options);
  return result.special_tokens;
}

void TokenizerEngine::encode_all(std::span<const std::string_view> texts, Buffer<TokenId>& ids,
                                 EncodedText* results, const EncodeOptions& options) const {
  const auto miss = [this](auto pieces, Buffer<TokenId>& out, std::size_t* ends) {
    encode_missed(pieces, plan_.parts.get(), out, ends);
  };
  PieceStream stream(cache_, ids, miss);
  const auto add_ids = [&](std::span<const TokenId> given) {
    for (std::size_t i = 0; i < given.size() && options.add_special_tokens; ++i) stream.add_id(given[i]);
  };
  const bool are_ready = are_ready_to_scan(texts);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (i != 0) stream.mark(results[i - 1].end);
    add_ids(prefix_ids());
    results[i].special_tokens = are_ready ? 0 : add_text(texts[i], stream, options);
    if (are_ready && !texts[i].empty()) add_scanned(texts[i], stream);
    add_ids(suffix_ids());
  }
  stream.finish();
  if (!texts.empty()) results[texts.size() - 1].end = ids.size();
}

bool TokenizerEngine::are_ready_to_scan(std::span<const std::string_view> texts) const {
  const auto end_of = [](std::string_view text) { return text.data() + text.size(); };
  const auto are_apart = [&](std::string_view one, std::string_view next) {
    return end_of(one) != next.data();
  };
  if (texts.size() < 2 || !plan_.scanner || std::ranges::adjacent_find(texts, are_apart) != texts.end()) {
    return false;
  }
  const std::string_view all(texts.front().data(), end_of(texts.back()));
  const auto do_nothing = [&](std::span<const Step> steps) {
    return std::ranges::all_of(
        steps, [&](const Step& step) { return step.normalizer && step.normalizer->keeps_every_part(all); });
  };
  return do_nothing(input_normalizer_) && do_nothing(before_plan_) && do_nothing(plan_.before) &&
         !added_.occur_in(all);
}

std::size_t TokenizerEngine::add_text(std::string_view text, PieceStream& stream,
                                      const EncodeOptions& options) const {
  if (text.empty()) return 0;
  std::size_t special_count = 0;
  const auto on_part = [&](const Text& part) {
    plan_.scanner ? add_scanned(part.bytes, stream) : stream.add(part.bytes);
  };
  split_added(
      {.bytes = text, .head = options.follows_token ? 0 : first_char_size(text)}, before_plan_, options,
      [&](const Text& between) { run_steps(plan_.before, between, on_part); },
      [&](const AddedTokens::Entry& entry, const Text& /*matched*/) {
        stream.add_id(entry.id);
        special_count += entry.is_special ? 1 : 0;
      });
  return special_count;
}

void TokenizerEngine::add_scanned(std::string_view text, PieceStream& stream) const {
  if (plan_.parts) {
    return plan_.parts->add(text, stream, [this](std::string_view word, Buffer<TokenId>& ids) {
      std::size_t end = 0;
      encode_missed({&word, 1}, nullptr, ids, &end);
    });
  }
  scan_text(*plan_.scanner, text, [&](const auto& pieces) { stream.add(pieces); });
}

std::size_t TokenizerEngine::prepare_for_scanner(std::string_view text, OnText on_part) const {
  if (text.empty()) return 0;
  std::size_t added_count = 0;
  split_added(
      {.bytes = text, .head = first_char_size(text)}, before_plan_, {},
      [&](const Text& between) { run_steps(plan_.before, between, on_part); },
      [&](const AddedTokens::Entry& /*entry*/, const Text& /*matched*/) { ++added_count; });
  return added_count;
}

void TokenizerEngine::encode_missed(std::span<const std::string_view> pieces, const WordParts* parts,
                                    Buffer<TokenId>& ids, std::size_t* ends) const {
  if (plan_.on_miss.empty()) return model_->encode_all(pieces, plan_.spells_bytes, ids, ends);
  // The steps make any number of words of a piece. Those last no longer than the call, so they are copied.
  Scratch<char> bytes;
  Scratch<std::size_t> bounds;
  bounds->push_back(0);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (plan_.plain_words.append(pieces[i], *bytes)) {
      bounds->push_back(bytes->size());
    } else {
      run_steps(plan_.on_miss, Text{pieces[i]}, [&](const Text& word) {
        bytes->append(word.bytes);
        bounds->push_back(bytes->size());
      });
    }
    ends[i] = bounds->size() - 1;
  }
  Scratch<std::string_view> words;
  for (std::size_t i = 1; i < bounds->size(); ++i)
    words->push_back({bytes->data() + (*bounds)[i - 1], bytes->data() + (*bounds)[i]});
  if (parts != nullptr) return parts->encode_all(pieces, words->span(), ids, ends);
  (*bounds)[0] = ids.size();
  model_->encode_all(words->span(), plan_.spells_bytes, ids, bounds->data() + 1);
  for (std::size_t& end : std::span(ends, pieces.size())) end = (*bounds)[end];
}

std::vector<TracedToken> TokenizerEngine::trace(std::string_view text, const EncodeOptions& options) const {
  std::vector<TracedToken> tokens;
  if (text.empty()) return tokens;
  Scratch<Span> sources;
  for (std::size_t at = 0, number = 0; at < text.size(); ++number) {
    const std::size_t size = first_char_size(text.substr(at));
    sources->commit(std::fill_n(sources->prepare(size), size, Span{number, number + 1}));
    at += size;
  }
  std::size_t word = 0;
  Scratch<TokenId> ids;
  Scratch<Span> spans;
  const auto on_piece = [&](const Text& piece) {
    ids->clear();
    spans->clear();
    model_->encode(piece.bytes, *ids, &*spans);
    for (std::size_t i = 0; i < ids->size(); ++i) {
      // Fallback bytes of a prefix or suffix have no place in the piece, and are given its end.
      const std::size_t end = std::min((*spans)[i].end, piece.bytes.size());
      const std::size_t begin = std::min((*spans)[i].begin, end - 1);
      const std::string_view token = model_->token_for((*ids)[i], piece.bytes.substr(begin, end - begin));
      tokens.push_back(
          {(*ids)[i], piece.sources[begin].begin, piece.sources[end - 1].end, word, std::string(token)});
    }
    ++word;
  };
  split_added(
      {text, sources->data(), options.follows_token ? 0 : first_char_size(text)}, normalizer_, options,
      [&](const Text& between) { run_steps(pre_tokenizer_, between, on_piece); },
      [&](const AddedTokens::Entry& entry, const Text& matched) {
        tokens.push_back({entry.id, matched.sources[0].begin, matched.sources[matched.bytes.size() - 1].end,
                          word++, std::string(matched.bytes)});
      });
  return tokens;
}

Steps TokenizerEngine::steps_before_scanner() const {
  Steps steps(before_plan_.begin(), before_plan_.end());
  steps.insert(steps.end(), plan_.before.begin(), plan_.before.end());
  return steps;
}

std::optional<TokenId> TokenizerEngine::token_to_id(std::string_view token) const {
  if (const AddedTokens::Entry* entry = added_.find(token)) return entry->id;
  const TokenId id = model_->vocabulary().find(token);
  return id == kNoToken ? std::nullopt : std::optional(id);
}

std::optional<TokenId> TokenizerEngine::eos_id() const {
  const Json& token = source_.config["eos_token"];
  const Json& content = token.is_object() ? token["content"] : token;
  return content.is_string() ? token_to_id(content.as_string()) : std::nullopt;
}

std::map<std::string, std::string_view> TokenizerEngine::files() const {
  if (!source_.changes.is_null()) {
    std::call_once(changed_files_written_, [this] {
      changed_files_ = saved_files(*this);
      for (const char* name : kChatFiles) {
        if (source_.files.contains(name)) changed_files_[name] = *source_.files.at(name);
      }
      // It would win over the template that was set.
      if (source_.changes["config"].contains("chat_template")) changed_files_.erase(kProcessorTemplate);
    });
    return {changed_files_.begin(), changed_files_.end()};
  }
  std::map<std::string, std::string_view> files;
  for (const auto& [name, content] : source_.files) files.emplace(name, *content);
  return files;
}

Tokenizer TokenizerEngine::variant(const std::string& key, FunctionRef<Tokenizer()> make) const {
  if (const std::lock_guard lock(variant_mutex_); variant_ && variant_->first == key) return variant_->second;
  Tokenizer made = make();
  const std::lock_guard lock(variant_mutex_);
  if (&made.engine() != this) variant_.emplace(key, made);
  return made;
}

std::string TokenizerEngine::fingerprint() const {
  Hasher hasher;
  hasher.update(source_.use_fast ? "fast\n" : "slow\n");
  for (const auto& [name, content] : files()) {
    if (name == kGenerationConfig) continue;  // A chat build keys on the stops that it takes from there.
    hasher.update(name + "\n" + std::to_string(content.size()) + "\n");
    hasher.update(content);
  }
  return hasher.hex();
}

}  // namespace tokenmill
