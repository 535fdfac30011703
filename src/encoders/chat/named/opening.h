#pragma once

#include "encoders/chat/named/rounds.h"

namespace tokenmill::chat::named {

/// Settles the system text and the first query, which hold the default system text and the list of tools.
/// `dialogue.system` comes as the record's own. Throws BadRecord.
void write_opening(Dialogue& dialogue, const Data& tools, const Settings& settings, const StepScope& scope,
                   std::vector<LeftOut>& left_out);

}  // namespace tokenmill::chat::named
