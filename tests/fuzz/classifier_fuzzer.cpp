// Any file is refused as a fastText model, or gives each label a finite score, whatever the cache holds.

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "curation/classifier/predictor.h"

using namespace tokenmill::fasttext;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::string_view kText =
      "the cat\nund die __label__en кошка 猫 🙂 internationalization \xFF the cat";
  try {
    const Model model({reinterpret_cast<const char*>(data), size});
    Predictor crowded(model, 0);
    const std::span<const float> scores = crowded.predict(kText);
    Predictor roomy(model, 1 << 16);
    roomy.predict("die cat");
    const bool is_sound = std::ranges::equal(scores, roomy.predict(kText)) &&
                          std::ranges::all_of(scores, [](float score) { return std::isfinite(score); }) &&
                          top_label(scores) < model.dictionary().labels().size();
    if (!is_sound) std::abort();
  } catch (const ModelError&) {
    return 0;
  }
  return 0;
}
