// The private base of tokenmill.Tokenizer. A change replaces the C++ value in place, so whatever releases the
// GIL takes the tokenizer by value.
#include "tokenmill/tokenizer.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "base/scratch.h"
#include "bindings.h"
#include "conversions.h"
#include "tokenizer/engine.h"
#include "tokenizer/loaders/load.h"
#include "tokenizer/loaders/locate.h"
#include "tokenizer/saving/changes.h"
#include "tokenizer/saving/saved_files.h"
#include "tokenmill/error.h"

// A Tokenizer is taken by value, since another thread may replace the Python object's meanwhile.
// NOLINTBEGIN(performance-unnecessary-value-param)
namespace tokenmill::python {
namespace {

using namespace nb::literals;

template <typename T>
using Vector = nb::ndarray<nb::numpy, const T, nb::ndim<1>>;

HubDownloader downloader_with(const std::string& token) {
  return [token](const std::string& id, const std::string& revision) {
    const nb::gil_scoped_acquire locked;
    try {
      return nb::cast<std::filesystem::path>(
          nb::module_::import_("tokenmill._tokenizer.hub").attr("download")(id, revision, token));
    } catch (const nb::python_error& error) {
      // The engine falls back on the cache for its own kind of error.
      if (!error.matches(nb::module_::import_("tokenmill._core").attr("TokenizerError"))) throw;
      throw TokenizerError(nb::str(error.value()).c_str());
    }
  };
}

Tokenizer load(const std::filesystem::path& name, const std::optional<std::string>& revision, bool use_fast,
               const std::optional<std::string>& pattern, const std::optional<std::string>& token,
               std::optional<bool> add_prefix_space) {
  const TokenizerOptions options{revision.value_or(""), use_fast, downloader_with(token.value_or("")),
                                 pattern.value_or(""), add_prefix_space};
  const nb::gil_scoped_release unlocked;
  return Tokenizer::load(name.string(), options);
}

nb::list encode(Tokenizer self, nb::handle text, bool add_special_tokens) {
  const std::string_view bytes = text_of(text);
  Scratch<TokenId> ids;
  {
    const ReleaseIfLarge unlocked(bytes.size());
    const TokenizerEngine& engine = self.engine();
    if (add_special_tokens) ids->append(engine.prefix_ids());
    engine.encode(bytes, *ids, {self.splits_special_tokens()});
    if (add_special_tokens) ids->append(engine.suffix_ids());
  }
  return list_of(ids->span());
}

TokenRows encode_batch(Tokenizer self, nb::handle texts, bool add_special_tokens, unsigned threads) {
  const nb::tuple items = items_of(texts, "a list of texts");
  std::vector<std::string_view> views;
  views.reserve(items.size());
  for (const nb::handle text : items) {
    views.push_back(text_of(text, views.size()));
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  const nb::gil_scoped_release unlocked;
  return self.encode_batch(views, {add_special_tokens, threads, signal_poll()});
}

nb::str decode(Tokenizer self, nb::handle ids, bool skip_special_tokens) {
  Scratch<TokenId> read;
  read_ids(ids, *read);
  Scratch<char> text;
  text->prepare(1);
  {
    const ReleaseIfLarge unlocked(read->size());
    self.engine().decode(read->span(), *text, skip_special_tokens);
  }
  return nb::str(text->data(), text->size());
}

std::string step(DecodeStream& stream, nb::handle ids) {
  Scratch<TokenId> read;
  read_ids(ids, *read);
  return stream.step(read->span());
}

Vector<TokenId> row(const TokenRows& rows, std::ptrdiff_t index) {
  const std::size_t at = index < 0 ? rows.size() + index : index;
  if (at >= rows.size()) throw nb::index_error("row index out of range");
  return {rows[at].data(), {rows[at].size()}};
}

nb::list trace(const Tokenizer& self, std::string_view text) {
  std::vector<TracedToken> tokens = self.engine().trace(text);
  self.engine().post_processor().trim_offsets(tokens);
  nb::list result;
  for (const TracedToken& token : tokens) {
    result.append(nb::make_tuple(token.id, nb::make_tuple(token.begin, token.end), token.word, token.text));
  }
  return result;
}

nb::dict vocabulary(Tokenizer self) {
  nb::dict ids;
  const auto add = [&](std::string_view token, TokenId id) { ids[nb::str(token.data(), token.size())] = id; };
  self.engine().model()->vocabulary().for_each(add);
  for (const AddedTokens::Entry& entry : self.engine().added_tokens().entries())
    add(entry.token.content, entry.id);
  return ids;
}

std::size_t size(const Tokenizer& self) {
  const Model& model = *self.engine().model();
  return model.size() + std::ranges::count_if(self.engine().added_tokens().entries(), [&](const auto& entry) {
           return model.vocabulary().find(entry.token.content) == kNoToken;
         });
}

/// Returns how many tokens were new or got new flags.
std::size_t change(Tokenizer& self, std::string_view changes) {
  const std::size_t before = self.engine().stages().added_tokens.size();
  self = with_changes(self, Json::parse(changes));
  return self.engine().stages().added_tokens.size() - before;
}

/// The arguments of unpack().
nb::tuple pack(Tokenizer self) {
  const TokenizerSource& source = self.engine().source();
  nb::dict files;
  for (const auto& [name, content] : source.files)
    files[name.c_str()] = nb::bytes(content->data(), content->size());
  return nb::make_tuple(std::filesystem::path(source.name), files, source.changes.dump());
}

Tokenizer unpack(const std::filesystem::path& name, const nb::dict& contents, std::string_view changes) {
  TokenizerFiles files;
  for (const auto& [file, content] : contents) {
    const auto bytes = nb::cast<nb::bytes>(content);
    files[nb::cast<std::string>(file)] = own_content({bytes.c_str(), bytes.size()});
  }
  const nb::gil_scoped_release unlocked;
  return with_changes(Tokenizer(load_engine(name.string(), std::move(files))), Json::parse(changes));
}

std::size_t special_count(const Tokenizer& self, bool pair) {
  using Item = PostProcessor::Item;
  const PostProcessor& processor = self.engine().post_processor();
  return std::ranges::count(pair ? processor.pair() : processor.single(), Item::Kind::special, &Item::kind);
}

void bind_results(nb::module_& module) {
  nb::class_<TokenRows>(module, "TokenRows", "Ragged rows of ids over one buffer, as read-only arrays.")
      .def("__len__", &TokenRows::size)
      .def("__getitem__", row, nb::rv_policy::reference_internal)
      .def_prop_ro(
          "ids", [](const TokenRows& rows) { return Vector<TokenId>(rows.ids.get(), {rows.offsets.back()}); })
      .def_prop_ro("offsets",
                   [](const TokenRows& rows) {
                     return Vector<std::uint64_t>(rows.offsets.data(), {rows.offsets.size()});
                   })
      .def_ro("special_token_hits", &TokenRows::special_token_hits,
              "How often the texts spelled a special token and got its id.")
      .def("tolist", [](const TokenRows& rows) {
        nb::typed<nb::list, nb::typed<nb::list, int>> lists;
        for (std::size_t i = 0; i < rows.size(); ++i) lists.append(list_of(rows[i]));
        return lists;
      });

  nb::class_<DecodeStream>(module, "DecodeStream",
                           "Decodes ids as they arrive, and never splits a character.")
      .def("step", step, "ids"_a, "The text that one id, or several, complete. It may be empty.")
      .def("finish", &DecodeStream::finish, "What was held back. The stream then starts afresh.");
}

}  // namespace

HubDownloader hub_downloader() { return downloader_with(""); }

void bind_tokenizer(nb::module_& module) {
  bind_results(module);
  module.def("tokenizer_file_patterns", tokenizer_file_patterns);
  using Self = const Tokenizer&;
  nb::class_<Tokenizer>(module, "Tokenizer")
      .def(nb::init<Self>())
      .def_static("load", load, "name"_a, "revision"_a = nb::none(), "use_fast"_a = true, nb::kw_only(),
                  "pattern"_a = nb::none(), "token"_a = nb::none(), "add_prefix_space"_a = nb::none())
      .def("_encode", encode)
      .def("_encode_batch", encode_batch)
      .def("_decode", decode)
      .def("_decode_stream",
           [](Self self, bool skip_special_tokens) { return DecodeStream(self, skip_special_tokens); })
      .def("_join",
           [](Self self, std::vector<std::string> tokens) {
             return self.engine().decoder().join(std::move(tokens));
           })
      .def("_trace", trace)
      .def("_token_to_id", &Tokenizer::token_to_id)
      .def("_id_to_token", &Tokenizer::id_to_token)
      .def("_vocabulary", vocabulary)
      .def("__len__", size)
      .def("_model_size", [](Self self) { return self.engine().model()->size(); })
      .def("_model_type",
           [](Self self) { return self.engine().model()->spec().options["type"].string_or(""); })
      .def("_frame",
           [](Self self) {
             return nb::make_tuple(list_of(self.engine().prefix_ids()), list_of(self.engine().suffix_ids()));
           })
      .def("_special_count", special_count)
      .def("_name",
           [](Self self) {
             const std::string& name = self.name();
             return nb::bytes(name.data(), name.size());
           })
      .def("_uses_fast", [](Self self) { return self.engine().source().use_fast; })
      .def("_config", [](Self self) { return self.engine().source().config.dump(); })
      .def("_added_tokens", [](Self self) { return added_tokens_by_id(self.engine()).dump(); })
      .def("_change", change)
      .def("_pack", pack)
      .def_static("_unpack", unpack)
      .def("_fingerprint", [](Self self) { return self.engine().fingerprint(); })
      .def("_save", [](Tokenizer self, const std::filesystem::path& folder) {
        const nb::gil_scoped_release unlocked;
        return self.save(folder);
      });
}

}  // namespace tokenmill::python
// NOLINTEND(performance-unnecessary-value-param)
