#include "vocabulary/word_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <unordered_map>

#include "base/text.h"
#include "base/utf8.h"
#include "vocabulary/pair_merger.h"

namespace tokenmill::vocabulary {
namespace {

/// Of some pieces, and the words that they become.
struct Amounts {
  std::uint64_t pieces = 0;
  std::uint64_t words = 0;
  std::uint64_t bytes = 0;
  std::uint64_t cells = 0;

  Amounts with(const Amounts& more) const {
    return {pieces + more.pieces, words + more.words, bytes + more.bytes,
            cells + more.cells + PairMerger::kBlockCells};
  }
  /// With the list without the sample.
  std::uint64_t memory() const { return 2 * sizeof(Word) * words + bytes + PairMerger::memory_for(cells); }
};

}  // namespace

WordList::WordList(PieceCounts& counts, const WordSplitter& splitter, std::uint64_t budget, bool may_drop,
                   const std::function<void()>& poll) {
  std::map<std::uint64_t, Amounts, std::greater<>> by_count;
  counts.for_each(
      [&](std::string_view piece, std::uint64_t count) {
        Amounts& amounts = by_count[count];
        ++amounts.pieces;
        splitter.for_each_word(piece, [&](std::string_view word) {
          ++amounts.words;
          amounts.bytes += word.size();
          amounts.cells += 1 + word.size();
          if (!splitter.gives_bytes()) amounts.cells -= std::ranges::count_if(word, utf8::is_continuation);
        });
      },
      poll);

  Amounts all;
  Amounts kept;
  // For each count that is kept, where its next word goes.
  std::unordered_map<std::uint64_t, std::size_t> places;
  for (const auto& [count, amounts] : by_count) {
    all = all.with(amounts);
    if (all.memory() <= budget && all.cells <= PairMerger::kMaxCells) {
      places[count] = std::exchange(kept, all).words;
    } else {
      min_count = std::max(min_count, count + 1);
    }
  }
  distinct = all.pieces;
  dropped = all.pieces - kept.pieces;
  memory = kept.memory();
  if (dropped != 0 && !may_drop) {
    refuse_many_words(all.memory() > budget
                          ? fmt::format("learning from all {} takes {} more memory than there is",
                                        with_commas(distinct), format_bytes(all.memory() - budget))
                          : "together they may have about four billion characters at most");
  }

  words.resize(kept.words);
  texts.prepare(kept.bytes);  // So that the texts never move.
  counts.for_each(
      [&](std::string_view piece, std::uint64_t count) {
        if (count < min_count) return;
        std::size_t& place = places[count];
        splitter.for_each_word(piece, [&](std::string_view word) {
          words[place++] = {{texts.end(), word.size()}, count};
          texts.append(word);
        });
      },
      poll);
}

std::vector<Word> WordList::without(const TextSample& sample, const WordSplitter& splitter) const {
  PieceTally in_sample;
  for (const auto& [hash, passage] : sample.passages()) {
    const std::uint64_t copies = passage.copies;
    splitter.split(passage.text, [&](std::string_view word) { in_sample.add(word, copies); });
  }
  std::unordered_map<std::string_view, std::uint64_t> to_take;
  in_sample.for_each([&](std::string_view word, std::uint64_t count) { to_take[word] = count; });

  std::vector<Word> rest;
  rest.reserve(words.size());
  std::vector<Word> lessened;
  for (const Word& word : words) {
    const auto found = to_take.find(word.text);
    if (found == to_take.end()) {
      rest.push_back(word);
      continue;
    }
    const std::uint64_t taken = std::min(word.count, found->second);
    found->second -= taken;
    if (taken != word.count) lessened.push_back({word.text, word.count - taken});
  }
  std::ranges::sort(lessened, std::greater(), &Word::count);
  rest.insert(rest.end(), lessened.begin(), lessened.end());
  return rest;
}

}  // namespace tokenmill::vocabulary
