#include "encoders/chat/media/family_table.h"

namespace tokenmill::chat {

// A medium's plain keys are the defaults of its class in transformers, and the model's files win over them.
// "released" stands in for missing files, and "forced" is what the processor passes whatever they say.
// "swift" is forced under a named template. Files that differ from "requires" go to the processor itself.
const std::string_view kMediaFamilies = R"json({
"processor": {"image": {"rule": "processor"}, "video": {"rule": "processor"}, "audio": {"rule": "processor"}},

"qwen2_vl": {
  "processor": "Qwen2VLProcessor",
  "tokens": {"image_token": "<|image_pad|>", "video_token": "<|video_pad|>"},
  "image": {
    "rule": "patches", "markers": true, "requires": {"do_resize": true},
    "patch_size": 14, "merge_size": 2, "min_pixels": 3136, "max_pixels": 1003520,
    "swift": {
      "rule": "utils_patches", "min_tokens": 4, "max_tokens": 16384,
      "requires": {"patch_size": 14, "merge_size": 2}
    }
  },
  "video": {
    "rule": "patches", "sampling": "steps", "markers": true, "requires": {"do_resize": true},
    "patch_size": 14, "merge_size": 2, "temporal_patch_size": 2, "min_pixels": 100352, "max_pixels": 602112,
    "min_frames": 4, "max_frames": 768, "max_video_tokens": 128000,
    "swift": {
      "rule": "utils_patches", "sampling": "utils", "min_tokens": 128, "max_tokens": 768,
      "fps": 2, "min_frames": 4, "max_frames": 768, "max_video_tokens": 128000,
      "requires": {"patch_size": 14, "merge_size": 2, "temporal_patch_size": 2}
    }
  }
},
"qwen2_5_vl": {"base": "qwen2_vl", "processor": "Qwen2_5_VLProcessor"},
"qwen3_vl": {
  "base": "qwen2_vl", "processor": "Qwen3VLProcessor",
  "tokens": {"vision_start_token": "<|vision_start|>", "vision_end_token": "<|vision_end|>"},
  "image": {
    "released": {"patch_size": 16, "min_pixels": 65536, "max_pixels": 16777216},
    "swift": {"requires": {"merge_size": 2}}
  },
  "video": {
    "rule": "clip", "sampling": "rounded", "markers": false,
    "replaces": "{{vision_start_token}}{{video_token}}{{vision_end_token}}",
    "wording": "<{{SECONDS}} seconds>{{vision_start_token}}{{RUN}}{{vision_end_token}}",
    "patch_size": 16, "min_pixels": 131072, "max_pixels": 786432, "max_video_tokens": 768,
    "do_sample_frames": true, "fps": 2, "released": {"min_pixels": 4096, "max_pixels": 25165824},
    "swift": {"requires": {"merge_size": 2, "temporal_patch_size": 2}}
  }
},
"qwen2_audio": {
  "processor": "Qwen2AudioProcessor",
  "tokens": {"audio_token": "<|AUDIO|>"},
  "audio": {
    "rule": "whisper", "markers": true, "sampling_rate": 16000, "hop_length": 160, "chunk_length": 30,
    "swift": {"rule": "fixed", "tokens": 1}
  }
},
"qwen2_5_omni": {
  "base": "qwen2_vl", "processor": "Qwen2_5OmniProcessor",
  "tokens": {"image_token": "<|IMAGE|>", "video_token": "<|VIDEO|>", "audio_token": "<|AUDIO|>"},
  "image": {"released": {"max_pixels": 12845056}},
  "video": {
    "forced": {"min_pixels": 100352, "max_pixels": 602112}, "requires": {"do_resize": true, "audio_in_video": null}
  },
  "audio": {
    "rule": "whisper", "markers": true, "sampling_rate": 16000, "hop_length": 160, "chunk_length": 30,
    "released": {"chunk_length": 300}
  }
},
"qwen3_omni": {
  "base": "qwen2_vl", "processor": "Qwen3OmniMoeProcessor",
  "tokens": {"audio_token": "<|audio_pad|>"},
  "image": {"released": {"patch_size": 16, "max_pixels": 12845056}, "swift": {"requires": {"merge_size": 2}}},
  "video": {
    "forced": {"min_pixels": 131072, "max_pixels": 786432}, "released": {"patch_size": 16},
    "requires": {"do_resize": true, "audio_in_video": null},
    "swift": {"requires": {"merge_size": 2, "temporal_patch_size": 2}}
  },
  "audio": {
    "rule": "chunks", "markers": true, "sampling_rate": 16000, "hop_length": 160, "n_fft": 400,
    "swift": {"trims": true}
  }
},
"glm4v": {
  "processor": "Glm4vProcessor",
  "tokens": {"image_token": "<|image|>", "video_token": "<|video|>"},
  "image": {
    "rule": "clip", "markers": true, "requires": {"do_resize": true},
    "patch_size": 14, "merge_size": 2, "temporal_patch_size": 2, "min_pixels": 12544, "max_pixels": 11760000
  },
  "video": {"rule": "processor", "markers": true}
},

"gemma3": {
  "processor": "Gemma3Processor",
  "tokens": {"image_token": "<image_soft_token>", "boi_token": "<start_of_image>", "eoi_token": "<end_of_image>"},
  "image": {
    "rule": "fixed", "processor": {"image_seq_length": 256}, "placeholder": "{{boi_token}}",
    "wording": "\n\n{{boi_token}}{{RUN}}{{eoi_token}}\n\n"
  }
},
"gemma4": {
  "processor": "Gemma4Processor",
  "tokens": {
    "image_token": "<|image|>", "boi_token": "<|image>", "eoi_token": "<image|>", "video_token": "<|video|>",
    "audio_token": "<|audio|>", "boa_token": "<|audio>", "eoa_token": "<audio|>"
  },
  "image": {
    "rule": "soft_tokens", "wording": "{{boi_token}}{{RUN}}{{eoi_token}}", "requires": {"do_resize": true},
    "patch_size": 16, "pooling_kernel_size": 3, "max_soft_tokens": 280
  },
  "video": {
    "rule": "soft_tokens", "requires": {"do_resize": true},
    "wording": {"head": "{{CLOCK}} {{boi_token}}{{RUN}}{{eoi_token}}", "frame_gap": " "},
    "patch_size": 16, "pooling_kernel_size": 3, "max_soft_tokens": 70, "do_sample_frames": true, "num_frames": 32
  },
  "audio": {
    "rule": "windows", "wording": "{{boa_token}}{{RUN}}{{eoa_token}}",
    "sampling_rate": 16000, "frame_length_ms": 20, "hop_length_ms": 10, "max_samples": 480000
  }
},
"paligemma": {
  "processor": "PaliGemmaProcessor", "bos": "never",
  "template": "{% if messages | length > 2 or messages[0].role != 'user' %}{{ raise_exception('PaliGemma takes one question and one answer') }}{% endif %}{% for m in messages %}{% set parts = [{'type': 'text', 'text': m.content}] if m.content is string else m.content %}{% for part in parts if part.type == 'image' %}<image>{% endfor %}{{ bos_token if loop.first }}{% for part in parts if part.type == 'text' %}{{ part.text }}{% endfor %}{{ '\\n' if loop.first else eos_token }}{% endfor %}",
  "tokens": {"image_token": "<image>"},
  "image": {"rule": "fixed", "image_seq_length": 256}
},
"mllama": {
  "processor": "MllamaProcessor", "bos": "always",
  "tokens": {"image_token": "<|image|>"},
  "image": {"rule": "fixed", "tokens": 1}
},
"emu3": {
  "processor": "Emu3Processor", "bos": "always",
  "tokens": {
    "image_token": "<image>", "boi_token": "<|image start|>", "eoi_token": "<|image end|>",
    "image_wrapper_token": "<|image token|>", "eof_token": "<|extra_201|>"
  },
  "image": {
    "rule": "codes", "requires": {"do_resize": true, "spatial_factor": 8},
    "min_pixels": 262144, "max_pixels": 1048576, "forced": {"patch_size": 8, "merge_size": 1},
    "wording": "{{boi_token}}{{ROWS}}*{{COLUMNS}}{{image_wrapper_token}}{{RUN}}{{OVERVIEW}}{{eof_token}}{{eoi_token}}"
  }
},

"llava1_5": {
  "processor": "LlavaProcessor",
  "tokens": {"image_token": "<image>"},
  "image": {"rule": "crop", "requires": {"do_center_crop": true}, "crop_size": 336, "processor": {"patch_size": 14}}
},
"llava_next": {
  "base": "llava1_5", "processor": "LlavaNextProcessor",
  "image": {
    "rule": "any_resolution", "crop_size": 224, "released": {"crop_size": 336},
    "image_grid_pinpoints": [[336, 672], [672, 336], [672, 672], [1008, 336], [336, 1008]]
  }
},
"llava_onevision": {
  "processor": "LlavaOnevisionProcessor",
  "tokens": {"image_token": "<image>", "video_token": "<video>"},
  "image": {
    "rule": "any_resolution", "size": 384, "with_images": {"is_whole": true},
    "processor": {"num_image_tokens": 729, "vision_aspect_ratio": "anyres_max_9"},
    "swift": {"with_images": null, "processor": {"vision_feature_select_strategy": "full"}}
  },
  "video": {"rule": "pooled", "processor": {"num_image_tokens": 729}}
},

"internvl": {
  "processor": "InternVLProcessor",
  "tokens": {
    "context_image_token": "<IMG_CONTEXT>", "start_image_token": "<img>", "end_image_token": "</img>",
    "video_token": "<video>"
  },
  "image": {
    "rule": "tiles", "token": "{{context_image_token}}", "processor": {"image_seq_length": 256},
    "wording": "{{start_image_token}}{{RUN}}{{end_image_token}}",
    "size": 384, "min_patches": 1, "max_patches": 12, "released": {"size": 448}, "swift": {"wording": null}
  },
  "video": {
    "rule": "fixed", "token": "{{context_image_token}}", "placeholder": "{{video_token}}",
    "processor": {"image_seq_length": 256},
    "wording": {"head": "Frame{{FRAME}}: {{start_image_token}}{{RUN}}{{end_image_token}}", "frame_gap": "\n"},
    "swift": {"wording": "Frame{{FRAME}}: <img>{{RUN}}</img>\n"}
  }
},
"internvl2": {
  "tokens": {"image_token": "<IMG_CONTEXT>", "video_token": "<IMG_CONTEXT>"},
  "image": {
    "rule": "tiles", "with_video": {"max_patches": 1},
    "forced": {"size": 448, "min_patches": 1, "max_patches": 12, "tokens": 256}
  },
  "video": {
    "rule": "fixed", "sampling": "count", "forced": {"tokens": 256, "num_frames": 8},
    "wording": {"head": "<img>{{RUN}}</img>", "frame_gap": "\nFrame{{FRAME}}: "}
  }
},

"pixtral": {
  "processor": "PixtralProcessor",
  "tokens": {"image_token": "[IMG]", "image_break_token": "[IMG_BREAK]", "image_end_token": "[IMG_END]"},
  "image": {
    "rule": "lines", "requires": {"do_resize": true},
    "size": {"longest_edge": 1024}, "processor": {"patch_size": 16, "spatial_merge_size": 1},
    "wording": {"cell": "{{RUN}}", "row_gap": "{{image_break_token}}", "tail": "{{image_end_token}}"}
  }
},
"mistral3": {
  "base": "pixtral",
  "image": {"released": {"size": {"longest_edge": 1540}, "processor": {"patch_size": 14, "spatial_merge_size": 2}}}
},

"idefics3": {
  "processor": "Idefics3Processor",
  "tokens": {
    "image_token": "<image>", "fake_image_token": "<fake_token_around_image>", "global_image_token": "<global-img>"
  },
  "image": {
    "rule": "splits", "requires": {"size.height": null}, "do_resize": true, "do_image_splitting": true,
    "size": {"longest_edge": 1456}, "max_image_size": {"longest_edge": 364}, "processor": {"image_seq_len": 169},
    "wording": {
      "cell": "{{fake_image_token}}<row_{{ROW}}_col_{{COLUMN}}>{{RUN}}", "row_gap": "\n",
      "tail": "\n\n{{fake_image_token}}{{global_image_token}}{{OVERVIEW}}{{fake_image_token}}",
      "whole": "{{fake_image_token}}{{global_image_token}}{{OVERVIEW}}{{fake_image_token}}"
    }
  }
},
"smolvlm": {
  "base": "idefics3", "processor": "SmolVLMProcessor",
  "tokens": {"video_token": "<video>"},
  "image": {
    "released": {
      "size": {"longest_edge": 1536}, "max_image_size": {"longest_edge": 384}, "processor": {"image_seq_len": 81}
    }
  },
  "video": {"rule": "processor"}
},

"minicpmv4_6": {
  "processor": "MiniCPMV4_6Processor",
  "tokens": {
    "image_token": "<|image_pad|>", "video_token": "<|video_pad|>",
    "image_start_token": "<image>", "image_end_token": "</image>",
    "slice_start_token": "<slice>", "slice_end_token": "</slice>",
    "image_id_start_token": "<image_id>", "image_id_end_token": "</image_id>"
  },
  "image": {
    "rule": "slices", "requires": {"do_resize": true, "use_image_id": true},
    "max_slice_nums": 9, "scale_resolution": 448, "patch_size": 14, "downsample_mode": "16x",
    "wording": {
      "start": "{{image_id_start_token}}{{INDEX}}{{image_id_end_token}}",
      "head": "{{image_start_token}}{{OVERVIEW}}{{image_end_token}}",
      "cell": "{{slice_start_token}}{{RUN}}{{slice_end_token}}", "row_gap": "\n"
    },
    "swift": {"max_slice_nums": 9, "downsample_mode": "16x"}
  },
  "video": {
    "rule": "slices", "sampling": "each_second", "max_num_frames": 128,
    "requires": {"do_resize": true, "use_image_id": true, "stack_frames": 1, "do_sample_frames": true},
    "max_slice_nums": 9, "scale_resolution": 448, "patch_size": 14, "downsample_mode": "16x",
    "wording": {
      "start": "{{image_id_start_token}}{{INDEX}}{{image_id_end_token}}",
      "head": "{{image_start_token}}{{OVERVIEW}}{{image_end_token}}",
      "cell": "{{slice_start_token}}{{RUN}}{{slice_end_token}}", "row_gap": "\n"
    },
    "swift": {"max_slice_nums": 1, "downsample_mode": "16x", "max_num_frames": 128}
  }
},
"minicpmv2_6": {
  "tokens": {"image_token": "<unk>", "video_token": "<unk>"},
  "image": {
    "rule": "slices", "max_slice_nums": 9, "scale_resolution": 448, "image_feature_size": 64,
    "wording": {
      "head": "<image_id>{{INDEX}}</image_id><image>{{OVERVIEW}}</image>",
      "cell": "<slice>{{RUN}}</slice>", "row_gap": "\n", "tail": "\n"
    },
    "with_video": {"max_slice_nums": 1, "wording": "<image>{{OVERVIEW}}</image>\n"}
  },
  "video": {
    "rule": "fixed", "sampling": "seconds", "forced": {"max_frames": 64}, "image_feature_size": 64,
    "wording": "<image>{{RUN}}</image>\n"
  }
},
"minicpmv2_5": {
  "tokens": {"image_token": "<unk>"},
  "image": {
    "rule": "slices", "max_slice_nums": 9, "scale_resolution": 448, "image_feature_size": 96,
    "wording": {
      "head": "<image>{{OVERVIEW}}</image><slice>", "cell": "<image>{{RUN}}</image>", "row_gap": "\n",
      "tail": "</slice>\n", "whole": "<image>{{OVERVIEW}}</image>\n"
    }
  }
},

"mplug_owl3": {
  "tokens": {"image_token": "<|image|>", "video_token": "<|image|>"},
  "image": {
    "rule": "anchors", "image_size": 384, "anchors": [[2, 2], [1, 3], [1, 4], [3, 1], [4, 1], [2, 3], [3, 2]],
    "wording": {
      "head": "Cut to {{ROWS}} rows {{COLUMNS}} columns with a global view\n",
      "cell": "subimg({{ROW0}},{{COLUMN0}}){{RUN}}", "cell_gap": " ", "row_gap": "\n",
      "tail": "\nglobal_view{{OVERVIEW}}"
    },
    "with_video": {"rule": "fixed", "tokens": 1, "wording": null}
  },
  "video": {"rule": "fixed", "sampling": "seconds", "forced": {"tokens": 1, "max_frames": 16}}
},
"mplug_owl3_241101": {
  "base": "mplug_owl3",
  "image": {
    "wording": {
      "head": "<|start_cut|>{{ROWS}}*{{COLUMNS}}\n", "cell": "{{RUN}}", "tail": "\n{{OVERVIEW}}",
      "letters": "<|end_cut|>"
    }
  }
}
})json";

}  // namespace tokenmill::chat
