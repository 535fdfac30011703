#include "tokenizer/models/vocabulary.h"

#include <algorithm>
#include <limits>

#include "base/hash.h"
#include "tokenizer/refusal.h"

namespace tokenmill {
namespace {

constexpr std::uint32_t kEntryMask = 2 * kIdLimit - 1;

std::uint32_t hash_of(std::string_view token) { return static_cast<std::uint32_t>(hash64(token)); }

}  // namespace

std::size_t Vocabulary::slot_of(std::string_view token, std::uint32_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t at = hash & mask;; at = (at + 1) & mask) {
    const std::uint32_t slot = slots_[at];
    if (slot == 0 || ((slot ^ hash) <= kEntryMask && text_of(entries_[(slot & kEntryMask) - 1]) == token)) {
      return at;
    }
  }
}

void Vocabulary::grow() {
  std::vector<std::uint32_t>& slots = slots_.edit();
  slots.assign(slots.size() * 4, 0);
  const std::size_t mask = slots.size() - 1;
  for (std::uint32_t i = 0; i < entries_.size(); ++i) {
    std::size_t at = entries_[i].hash & mask;
    while (slots[at] != 0) at = (at + 1) & mask;
    slots[at] = (entries_[i].hash & ~kEntryMask) | (i + 1);
  }
}

void Vocabulary::add(std::string_view token, std::uint64_t id) {
  if (id >= kIdLimit || entries_.size() >= kIdLimit) refuse("a vocabulary of more than 2,097,152 ids");
  if (texts_.size() + token.size() > std::numeric_limits<std::uint32_t>::max()) {
    refuse("a vocabulary of more than 4 GiB");
  }
  if (entries_.size() >= slots_.size() / 8 * 5) grow();
  const std::uint32_t hash = hash_of(token);
  std::uint32_t& slot = slots_.edit()[slot_of(token, hash)];
  if (slot == 0) {
    entries_.edit().push_back(
        {static_cast<std::uint32_t>(texts_.size()), static_cast<std::uint32_t>(token.size()), 0, hash});
    std::vector<char>& texts = texts_.edit();
    texts.insert(texts.end(), token.begin(), token.end());
    longest_token_ = std::max(longest_token_, token.size());
    slot = (hash & ~kEntryMask) | static_cast<std::uint32_t>(entries_.size());
  }
  const std::uint32_t entry = (slot & kEntryMask) - 1;
  entries_.edit()[entry].id = static_cast<TokenId>(id);
  if (id >= entry_by_id_.size()) entry_by_id_.edit().resize(id + 1, kNoToken);
  has_shared_ids_ = has_shared_ids_ || entry_by_id_[id] != kNoToken;
  entry_by_id_.edit()[id] = entry;
}

TokenId Vocabulary::find(std::string_view token) const {
  const std::uint32_t slot = slots_[slot_of(token, hash_of(token))];
  return slot == 0 ? kNoToken : entries_[(slot & kEntryMask) - 1].id;
}

void Vocabulary::find_all(std::span<const std::string_view> tokens, TokenId* ids) const {
  constexpr std::size_t kBatch = 96;
  const std::size_t mask = slots_.size() - 1;
  for (; !tokens.empty(); ids += kBatch) {
    const std::size_t count = std::min(kBatch, tokens.size());
    std::uint32_t hashes[kBatch];
    const Entry* likely[kBatch];
    for (std::size_t i = 0; i < count; ++i) {
      hashes[i] = hash_of(tokens[i]);
      __builtin_prefetch(&slots_[hashes[i] & mask]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      std::size_t at = hashes[i] & mask;
      while (slots_[at] != 0 && (slots_[at] ^ hashes[i]) > kEntryMask) at = (at + 1) & mask;
      likely[i] = slots_[at] == 0 ? nullptr : &entries_[(slots_[at] & kEntryMask) - 1];
      __builtin_prefetch(likely[i]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (likely[i] != nullptr) __builtin_prefetch(texts_.data() + likely[i]->offset);
    }
    for (std::size_t i = 0; i < count; ++i) {
      ids[i] = likely[i] != nullptr && text_of(*likely[i]) == tokens[i] ? likely[i]->id : find(tokens[i]);
    }
    tokens = tokens.subspan(count);
  }
}

}  // namespace tokenmill
