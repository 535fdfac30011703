#include "encoders/id_dtype.h"

#include <fmt/format.h>

#include <stdexcept>

#include "base/text.h"
#include "store/dtype.h"

namespace tokenmill {

Dtype choose_id_dtype(const Tokenizer& tokenizer, const RowOptions& options) {
  const Dtype fitting = dtype_for_ids(tokenizer.id_limit());
  if (!options.dtype || holds_ids(*options.dtype, tokenizer.id_limit()))
    return options.dtype.value_or(fitting);
  throw std::invalid_argument(fmt::format("{} cannot hold this tokenizer's ids, which go up to {}; use {}",
                                          name_of(*options.dtype), with_commas(tokenizer.id_limit() - 1),
                                          name_of(fitting)));
}

}  // namespace tokenmill
