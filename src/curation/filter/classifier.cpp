#include "curation/filter/classifier.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.h"
#include "base/near_names.h"
#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "base/utf8.h"
#include "tokenmill/error.h"

namespace tokenmill::filter {
namespace {

MappedFile map_model(const std::filesystem::path& path) {
  const File file = File::open(path);
  if (!std::filesystem::is_regular_file(path))
    throw DataError(path, 0, "a fastText model must be a regular file", "Name its .bin or .ftz file.");
  return MappedFile(file);
}

/// Gives a fault of the model its file and remedy.
auto with_model(const std::string& name, auto use) {
  try {
    return use();
  } catch (const fasttext::ModelError& error) {
    throw DataError(name, 0, error.what(),
                    "‹--classifier› takes the whole .bin or .ftz file of a supervised fastText model.");
  }
}

}  // namespace

Classifier::Classifier(const std::filesystem::path& file, const Options& options)
    : name_(file),
      file_(map_model(file)),
      model_(with_model(name_, [this] { return fasttext::Model(file_.bytes()); })),
      min_score_(options.min_score),
      max_score_(options.max_score) {
  const std::span<const std::string> known = model_.dictionary().labels();
  Json labels = Json::array();
  for (std::string_view label : options.labels) {
    if (label.starts_with(fasttext::kLabelPrefix)) label.remove_prefix(fasttext::kLabelPrefix.size());
    const auto found = std::ranges::find(known, label);
    require(found != known.end(), "‹--label›: the model has no " + quote(label) + " among " +
                                      quote_list(known) + suggest(label, known));
    wanted_.push_back(static_cast<std::size_t>(found - known.begin()));
    labels.push_back(label);
  }
  json_ = Json::object({{"file", utf8::replace_invalid(file.filename().native())},
                        {"xxh128", hash128(file_.bytes())},
                        {"labels", labels}});
  if (min_score_) json_.set("min_score", *min_score_);
  if (max_score_) json_.set("max_score", *max_score_);
  // Checking has touched every page, and few of a large model's are needed again.
  MappedFile::release(file_.bytes());
}

std::shared_ptr<fasttext::Predictor> Classifier::borrow(std::size_t cache_bytes) const {
  const std::scoped_lock lock(mutex_);
  if (free_.empty()) free_.push_back(std::make_unique<fasttext::Predictor>(model_, cache_bytes));
  fasttext::Predictor* const taken = free_.back().release();
  free_.pop_back();
  return {taken, [this](fasttext::Predictor* used) {
            const std::scoped_lock again(mutex_);
            free_.emplace_back(used);
          }};
}

Classified Classifier::classify(std::string_view text, fasttext::Predictor& predictor) const {
  const std::span<const float> scores = with_model(name_, [&] { return predictor.predict(text); });
  const std::span<const std::string> labels = model_.dictionary().labels();
  const std::size_t top = fasttext::top_label(scores);
  const std::size_t best =
      wanted_.empty() ? top : std::ranges::max(wanted_, {}, [&](std::size_t label) { return scores[label]; });
  Classified result{labels[top], scores[best]};
  // As `select --where` compares a column of such numbers.
  const bool is_low = min_score_ && result.score < static_cast<float>(*min_score_);
  // fastText's scores can pass 1 by a little.
  const bool is_high = max_score_ && std::min(result.score, 1.0F) > static_cast<float>(*max_score_);
  if (!is_low && !is_high && (min_score_ || max_score_ || scores[best] == scores[top])) return result;

  result.reason = is_low ? "low_score" : is_high ? "high_score" : "other_label";
  result.cause = fmt::format("{} scores {:.4g}", labels[best], result.score);
  if (is_low) result.cause += fmt::format(", below {}", *min_score_);
  if (is_high) result.cause += fmt::format(", above {}", *max_score_);
  if (best != top) result.cause += fmt::format("; {} scores {:.4g}", labels[top], scores[top]);
  return result;
}

}  // namespace tokenmill::filter
