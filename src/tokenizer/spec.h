#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/json.h"
#include "tokenizer/models/model.h"

namespace tokenmill {

struct AddedToken {
  std::string content;
  bool single_word = false;
  bool lstrip = false;
  bool rstrip = false;
  bool normalized = false;
  bool special = false;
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
};

/// Where a tokenizer came from.
struct TokenizerSource {
  std::string name;
  bool use_fast = true;
  /// What transformers would keep in tokenizer_config.json: the class, the special tokens' roles and so on.
  Json config;
  /// The files that were read, by the name that each needs in a folder.
  std::map<std::string, std::shared_ptr<const std::string>> files;
};

/// What every loader makes, whatever its file format.
struct TokenizerSpec {
  ModelSpec model;
  Stages stages;
  TokenizerSource source;
};

}  // namespace tokenmill
