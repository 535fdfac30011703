#pragma once

#include "tokenizer/normalizers/normalizer.h"
#include "unicode/normal_forms.h"

namespace tokenmill {

enum class CharacterMap { lowercase, strip_accents, nmt, bert_clean, bert_ideographs, bert_accents };

/// Replaces or removes characters one by one.
NormalizerPtr character_map(CharacterMap map);

NormalizerPtr normal_form(unicode::Form form);

}  // namespace tokenmill
