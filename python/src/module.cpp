#include "bindings.h"
#include "media.h"

NB_MODULE(_core, module) {
  using namespace tokenmill::python;

  // Libraries keep a dataset's tables until the interpreter ends, and users would be told of a leak.
  nanobind::set_leak_warnings(false);
  module.attr("__version__") = TOKENMILL_VERSION;
  bind_errors(module);
  bind_tokenizer(module);
  bind_dataset(module);
  bind_inspect(module);
  bind_search(module);
  bind_prompts(module);
  bind_options(module);
  bind_build(module);
  bind_operations(module);
  bind_curation(module);
  bind_dedup(module);
  bind_views(module);
  bind_filter(module);
  bind_loader(module);
  bind_megatron(module);
  bind_export(module);
  bind_calibration(module);
  bind_training(module);
  bind_chat(module);
  bind_remote(module);
  lend_readers();
  lend_uploads();
  lend_media_processors();
  bind_cli(module);
  bind_text_batch(module);
}
