#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/json.h"
#include "tokenizer/loaders/file_content.h"
#include "tokenizer/models/model.h"

namespace tokenmill {

struct AddedToken {
  std::string content;
  bool single_word = false;
  bool lstrip = false;
  bool rstrip = false;
  bool normalized = false;
  bool special = false;

  bool operator==(const AddedToken&) const = default;
};

/// All of a tokenizer.json but its model. The stages keep their JSON of format 1.0; null leaves one out.
struct Stages {
  Json normalizer;
  Json pre_tokenizer;
  Json post_processor;
  Json decoder;
  /// In the order of adding, which gives them their ids. A token listed again keeps its id and takes the
  /// new flags.
  std::vector<AddedToken> added_tokens;
  /// For slow tokenizers: a normalizer of the whole input, before added tokens are searched for.
  Json input_normalizer = {};
};

/// Files by the name that each needs in a folder.
using TokenizerFiles = std::map<std::string, FileContent>;

/// Where a tokenizer came from.
struct TokenizerSource {
  std::string name;
  /// False for a tokenizer that no tokenizer.json can describe: a slow one, ESM's, ByT5's or SentencePiece's.
  bool use_fast = true;
  /// tokenizer_config.json as transformers would hold it, with the class's defaults and the other files
  /// applied. Each role's token is a string or absent, and "extra_special_tokens" a list of strings.
  /// "chat_template" is a string, or an object of several by name.
  Json config;
  /// They load as the same tokenizer from a folder of their own, without any option.
  TokenizerFiles files;
  /// What was changed since those files were loaded, or null. See with_changes().
  Json changes;
};

/// What every loader makes, whatever its file format.
struct TokenizerSpec {
  ModelSpec model;
  Stages stages;
  TokenizerSource source;
};

}  // namespace tokenmill
