#pragma once

#include "calibration/framed_encoder.h"
#include "calibration/text_source.h"

namespace tokenmill::calibration {

/// select_from_text(), unless the cache folder has the result for the same content, tokenizer and selection.
/// A cache that is damaged or cannot be written only costs time.
TokenSet select_cached(const TextSource& source, const FramedEncoder& encoder, const Selection& selection,
                       const Poll& poll);

}  // namespace tokenmill::calibration
