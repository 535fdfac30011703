#pragma once

#include <functional>
#include <string>
#include <vector>

#include "store/manifest.h"
#include "store/row_source.h"
#include "store/staging.h"

namespace tokenmill {

/// Those of `clean`, and then the other side's ids and attention mask. Throws std::invalid_argument if the
/// prefix gives no free names.
std::vector<Column> paired_columns(const RowSource& clean, const RowSource& other, const std::string& prefix);

/// Writes a dataset with those columns, which the manifest must have, and with the origins and the tokenizer
/// of `clean`. The other side must have enough rows. Where it has no attention mask, that is all ones.
void write_paired_rows(const RowSource& clean, const RowSource& other, const Manifest& manifest,
                       const Staging& staging, const std::function<void()>& poll);

}  // namespace tokenmill
