#include "files/images/image.hpp"

#include <fmt/core.h>

#include <cstring>

#include "ctrecon/errors.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

void check_image_size(const std::filesystem::path& path, Index rows, Index columns) {
  constexpr Index kMostPixels = Index{1} << 30;
  if (rows < 1 || columns < 1 || rows > kMaxSide || columns > kMaxSide || rows * columns > kMostPixels) {
    throw InputError(
        fmt::format("{} claims {} rows x {} columns, but each side must be 1 to {} and their product at "
                    "most 2^30; it is damaged, so copy it again",
                    path.string(), rows, columns, kMaxSide));
  }
}

void copy_grey(const std::filesystem::path& path, const std::byte* from, Index pixels, Index channels,
               Index sample_bytes, std::byte* to) {
  if (channels == 1) {
    std::memcpy(to, from, pixels * sample_bytes);
    return;
  }
  for (Index i = 0; i < pixels; ++i, from += channels * sample_bytes, to += sample_bytes) {
    if (channels >= 3 && std::memcmp(from, from + sample_bytes, 2 * sample_bytes) != 0) {
      throw InputError(fmt::format("{} is in colour; save the frames as grey images", path.string()));
    }
    std::memcpy(to, from, sample_bytes);
  }
}

}  // namespace ctrecon
