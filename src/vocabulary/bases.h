#pragma once
// What training needs to know of the tokenizer that it imitates or extends.

#include <string>
#include <string_view>

#include "tokenizer/spec.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill::vocabulary {

/// Throws TokenizerError, naming the kind of tokenizer, unless it is a plain BPE that can be saved.
void check_base(const Tokenizer& base);

/// `fault` follows the tokenizer's name in the message.
[[noreturn]] void refuse_base(const Tokenizer& base, const std::string& fault,
                              const std::string& remedy = "Choose another tokenizer.");

/// Whether a step spells the text in the byte alphabet.
bool spells_bytes(const Stages& stages);

/// What the steps make of a space, if they do not split there. Otherwise empty.
std::string unsplit_space(const Stages& stages);

}  // namespace tokenmill::vocabulary
