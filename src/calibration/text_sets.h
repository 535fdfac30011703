#pragma once

#include "calibration/framed_encoder.h"
#include "calibration/text_source.h"

namespace tokenmill::calibration {

/// The one implementation behind every recipe. Throws DataError if there is too little text.
TokenSet select_from_text(const TextSource& source, const FramedEncoder& encoder, const Selection& selection,
                          const Poll& poll);

}  // namespace tokenmill::calibration
