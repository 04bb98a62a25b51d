// Reads the header of a NumPy .npy file: a signature, a version, a length, and a Python dictionary such as
// {'descr': '<u2', 'fortran_order': False, 'shape': (360, 512, 512), }.

#include <fmt/core.h>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/arrays/header_text.hpp"
#include "files/text_file.hpp"

namespace ctrecon {
namespace {

constexpr std::string_view kNpySignature = "\x93NUMPY";

[[noreturn]] void refuse_npy_header(const std::string& name) {
  throw InputError(fmt::format("{} does not start with a whole .npy header; save it again with numpy.save", name));
}

/// Returns the text of the dictionary from the value of `key` on.
std::string_view npy_value(std::string_view dictionary, std::string_view key, const std::string& name) {
  const std::size_t at = dictionary.find(fmt::format("'{}'", key));
  const std::size_t colon = dictionary.find(':', at);
  if (colon == std::string_view::npos) refuse_npy_header(name);
  return trimmed(dictionary.substr(colon + 1));
}

ElementType npy_element(std::string_view value, const std::string& name) {
  const std::string_view code = value.starts_with('\'') ? value.substr(1, value.find('\'', 1) - 1) : "a record";
  if (code.size() == 3 && std::string_view("<>|=").find(code[0]) != std::string_view::npos) {
    const char* const kind = code[1] == 'f' ? "float" : (code[1] == 'i' ? "int" : (code[1] == 'u' ? "uint" : ""));
    if (std::optional<ElementType> type = element_type_named(fmt::format("{}{}", kind, 8 * (code[2] - '0')))) {
      type->is_big_endian = code[0] == '>';
      return *type;
    }
  }
  throw InputError(fmt::format(
      "the type of {} is {}, which is no integer or real number of up to 64 bits; save it as float32 or uint16",
      name, excerpt(code)));
}

/// Returns the size of each axis, last axis first.
std::vector<Index> npy_sizes(std::string_view value, const std::string& name) {
  const std::size_t end = value.find(')');
  if (!value.starts_with('(') || end == std::string_view::npos) refuse_npy_header(name);
  std::vector<Index> sizes;
  // Python 2 wrote an L after a long integer.
  for (const std::string_view word : pieces_of(value.substr(1, end - 1), ",L")) {
    const std::optional<Index> size = to_number<Index>(word);
    if (!size || sizes.size() == 64) refuse_npy_header(name);
    sizes.insert(sizes.begin(), *size);
  }
  return sizes;
}

}  // namespace

ArrayHeader parse_npy_header(std::istream& bytes, const std::filesystem::path& path) {
  const std::string name = path.string();
  Index header_bytes = 0;
  const auto next = [&](Index count) {
    std::string text(count, '\0');
    if (!bytes.read(text.data(), count)) refuse_npy_header(name);
    header_bytes += count;
    return text;
  };
  if (next(std::ssize(kNpySignature)) != kNpySignature) refuse_npy_header(name);
  const char version = next(2)[0];
  if (version < 1 || version > 3) refuse_npy_header(name);
  Index length = 0;
  for (Index shift = 0; const char digit : next(version == 1 ? 2 : 4))
    length += Index{static_cast<unsigned char>(digit)} << 8 * shift++;
  if (length > kMiB) refuse_npy_header(name);
  std::string dictionary = next(length);
  std::ranges::replace(dictionary, '"', '\'');

  const ElementType element = npy_element(npy_value(dictionary, "descr", name), name);
  const std::vector<Index> sizes = npy_sizes(npy_value(dictionary, "shape", name), name);
  const std::string_view order = npy_value(dictionary, "fortran_order", name);
  if (!order.starts_with("True") && !order.starts_with("False")) refuse_npy_header(name);
  return {.layout = {.shape = shape_along(image_axes(sizes, name), sizes, name),
                     .element = element,
                     .files = {path},
                     .header_bytes = header_bytes,
                     .is_fortran_order = order.starts_with("True")}};
}

ArrayHeader read_npy_header(const std::filesystem::path& path) {
  std::ifstream bytes = open_bytes(path);
  return parse_npy_header(bytes, path);
}

bool is_npy_file(const std::filesystem::path& path) {
  return start_of_file(path, std::ssize(kNpySignature)) == kNpySignature;
}

}  // namespace ctrecon
