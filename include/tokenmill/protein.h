#pragma once

#include <string>
#include <vector>

namespace tokenmill {

/// The options of `tokenmill build --as protein`, which docs/proteins.md describes.
struct ProteinOptions {
  /// Gives each residue one id, or fails.
  bool strict = false;
  /// Adds the column "is_upper".
  bool keep_case = false;
  /// Any of "stop" (a final *), "gaps" (-) and "insertions" (lower case).
  std::vector<std::string> remove;
  /// Gives a run of unknown residues one id, as ESM's tokenizer does, in place of one for each.
  bool merge_unknown = false;

  bool operator==(const ProteinOptions&) const = default;
};

}  // namespace tokenmill
