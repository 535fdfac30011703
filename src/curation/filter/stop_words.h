#pragma once

#include <span>

#include "curation/filter/words.h"

namespace tokenmill::filter {

/// How many of its eight stop words occur, for the language in Latin letters that has the most. Any but
/// English needs three, so that a list of foreign names does not pass for prose. It may stop at `enough`.
unsigned count_stop_words(std::span<const Word> words, double enough);

}  // namespace tokenmill::filter
