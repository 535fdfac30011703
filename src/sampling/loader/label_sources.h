#pragma once
// Labels that are not one for each token.

#include <span>
#include <string_view>

#include "sampling/loader/settings.h"

namespace tokenmill {

/// The column with a row's class or score.
inline constexpr std::string_view kClassColumn = "label";

/// Whether the mix stores an encoder-decoder's labels. Throws std::invalid_argument if only some of it does,
/// or if the settings would tear them from their prompts.
bool has_decoder_labels(std::span<const WeightedDataset> mix, const LoaderSettings& settings);

/// Whether a batch's labels can only be its rows' classes. That holds for examples and a model with a class
/// token, as BERT has, which would learn nothing from its own ids.
bool takes_classes(std::span<const WeightedDataset> mix, const LoaderSettings& settings);

bool has_classes(std::span<const WeightedDataset> mix);

/// Whether the mix is for such a model, and that has no positions for lines of this length.
bool exceeds_classifier(std::span<const WeightedDataset> mix, std::uint64_t length);

}  // namespace tokenmill
