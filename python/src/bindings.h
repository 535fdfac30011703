#pragma once

#include <nanobind/nanobind.h>

#include "tokenmill/tokenizer.h"

namespace tokenmill::python {

namespace nb = nanobind;

// Each is defined in the file named for its topic, and called from module.cpp.
void bind_errors(nb::module_& module);
void bind_tokenizer(nb::module_& module);
void bind_dataset(nb::module_& module);
void bind_inspect(nb::module_& module);
void bind_search(nb::module_& module);
void bind_prompts(nb::module_& module);
void bind_build(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_curation(nb::module_& module);
void bind_dedup(nb::module_& module);
void bind_views(nb::module_& module);
void bind_filter(nb::module_& module);
void bind_loader(nb::module_& module);
void bind_megatron(nb::module_& module);
void bind_export(nb::module_& module);
void bind_calibration(nb::module_& module);
void bind_training(nb::module_& module);
void bind_chat(nb::module_& module);
void bind_options(nb::module_& module);
void bind_remote(nb::module_& module);
void lend_uploads();
/// Lets the engine read zip archives and dataset cards.
void lend_readers();
void bind_cli(nb::module_& module);
void bind_text_batch(nb::module_& module);

/// Downloads through huggingface_hub. It may be called without the GIL.
HubDownloader hub_downloader();

}  // namespace tokenmill::python
