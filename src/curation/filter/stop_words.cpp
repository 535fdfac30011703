#include "curation/filter/stop_words.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

namespace tokenmill::filter {
namespace {

// Gopher's list for English, then common function words of other languages. Each is followed by a space.
constexpr std::string_view kStopWordLists[] = {
    "the be to of and that have with ",
    "die van en het nie is vir met ",          // Afrikaans
    "të e në dhe një që me për ",              // Albanian
    "və bu ilə bir üçün də olan da ",          // Azerbaijani
    "eta da ez bat du ere izan zen ",          // Basque
    "de la i el que amb per els ",             // Catalan
    "je i u se na da za su ",                  // Croatian, Bosnian and Serbian
    "a se na je v že s z ",                    // Czech
    "og i at er en til på som ",               // Danish and Norwegian
    "de het een van en dat is op ",            // Dutch
    "ja on ei et ka oli kui see ",             // Estonian
    "ja on ei että oli se myös kun ",          // Finnish
    "de la le et les des un est ",             // French
    "der die und das in ist von mit ",         // German
    "da a ya na ta ba su cikin ",              // Hausa
    "a az és hogy nem is egy meg ",            // Hungarian
    "og að í á er sem til um ",                // Icelandic
    "yang dan di ini dengan untuk dari itu ",  // Indonesian and Malay
    "agus an na ar is sa go le ",              // Irish
    "di e il la che un per è ",                // Italian
    "et in est ad non cum ut quod ",           // Latin
    "un ir ar par no ka uz kas ",              // Latvian
    "ir kad yra su į iš buvo tai ",            // Lithuanian
    "w i na z się do nie że ",                 // Polish
    "de que o e do da em um ",                 // Portuguese and Galician
    "de și în la cu pe un din ",               // Romanian
    "a sa na je v že z aj ",                   // Slovak
    "je in v na se za da so ",                 // Slovene
    "iyo ka ku oo ah ee ay u ",                // Somali
    "de la que el en y los del ",              // Spanish
    "na ya wa kwa ni za katika la ",           // Swahili
    "och i att är en som på av ",              // Swedish
    "ang ng sa na at mga ay si ",              // Tagalog
    "ve bir bu da de için ile olarak ",        // Turkish
    "va bu bilan uchun bir ham edi esa ",      // Uzbek
    "của và là các có trong được một ",        // Vietnamese
    "yn y a i o ar yr mae ",                   // Welsh
    "ni ti àti ní tí ó sí fún ",               // Yoruba
};

struct StopWord {
  std::uint64_t key;
  /// A bit for each list.
  std::uint64_t languages;
};
constexpr std::size_t kStopWordSlots = 2048;
using StopWordTable = std::array<StopWord, kStopWordSlots>;

/// The key's slot, or an empty one.
constexpr std::size_t stop_word_slot(const StopWordTable& table, std::uint64_t key) {
  std::size_t slot = key * 0x9E3779B97F4A7C15 >> 53;
  while (table[slot].key != key && table[slot].key != 0) slot = (slot + 1) % kStopWordSlots;
  return slot;
}

constexpr StopWordTable kStopWordTable = [] {
  StopWordTable table{};
  std::uint64_t language = 1;
  for (std::string_view rest : kStopWordLists) {
    for (; !rest.empty(); rest.remove_prefix(rest.find(' ') + 1)) {
      const std::uint64_t key = short_key(rest.substr(0, rest.find(' ')));
      StopWord& word = table[stop_word_slot(table, key)];
      word = {key, word.languages | language};
    }
    language <<= 1;
  }
  return table;
}();

}  // namespace

unsigned count_stop_words(std::span<const Word> words, double enough) {
  std::array<bool, kStopWordSlots> seen{};
  std::array<unsigned, std::size(kStopWordLists)> counts{};
  for (const Word& word : words) {
    const std::size_t slot = stop_word_slot(kStopWordTable, word.key);
    std::uint64_t languages = seen[slot] ? 0 : kStopWordTable[slot].languages;
    seen[slot] = true;
    for (; languages != 0; languages &= languages - 1) ++counts[std::countr_zero(languages)];
    if (counts[0] >= std::min(enough, 8.0)) break;
  }
  const unsigned most = std::ranges::max(counts);
  return most >= 3 ? most : counts[0];
}

}  // namespace tokenmill::filter
