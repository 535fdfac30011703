#include "tokenizer/loaders/file_content.h"

#include "base/file.h"
#include "base/pages.h"

namespace tokenmill {
namespace {

template <typename Owner>
struct OwnedContent {
  Owner owner;
  std::string_view bytes;
};

}  // namespace

FileContent own_content(std::string bytes) {
  const auto content = std::make_shared<OwnedContent<std::string>>();
  content->bytes = content->owner = std::move(bytes);
  return {content, &content->bytes};
}

FileContent read_content(const std::filesystem::path& path) {
  std::error_code no_size;
  const std::uintmax_t size = std::filesystem::file_size(path, no_size);
  if (no_size || size < kHugePageBytes) return own_content(read_file(path));
  // A string is cleared first, and starts just after a page does, where some processors copy slowly.
  const auto content = std::make_shared<OwnedContent<Pages>>();
  content->owner = Pages(size + 1);
  char* const start = static_cast<char*>(content->owner.data());
  content->bytes = {start, File::open(path).read_at({start, size + 1}, 0)};
  const bool has_grown = content->bytes.size() > size;
  return has_grown ? own_content(read_file(path)) : FileContent(content, &content->bytes);
}

}  // namespace tokenmill
