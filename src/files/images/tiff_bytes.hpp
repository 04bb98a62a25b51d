#pragma once

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "files/posix_file.hpp"

namespace ctrecon {

/// The bytes of a TIFF file, as libtiff reads them. Asked for a page by its offset, libtiff walks the tags of all
/// pages, which makes a stack take quadratic time. So the header is shown with the wanted page as the first.
class TiffBytes {
 public:
  /// `first_directory` is the offset of the wanted page's tags, or 0 for the file's own first page.
  TiffBytes(const std::filesystem::path& path, Index first_directory)
      : file_(open_input(path)), size_(file_.size()), first_directory_(first_directory) {
    file_.read(0, std::min<Index>(size_, std::ssize(signature_)), signature_.data());
  }

  Index size() const { return size_; }

  /// Returns null on failure. This object must stay in place until the result is closed.
  TIFF* open(TIFFOpenOptions* options) {
    // Mode "m" turns off memory mapping, which would crash if the file shrank. Mode "c" keeps the strips as they
    // are stored.
    return TIFFClientOpenExt(
        file_.name().c_str(), "rmc", this,
        [](thandle_t self, void* to, tmsize_t bytes) { return static_cast<TiffBytes*>(self)->read(to, bytes); },
        [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; },
        [](thandle_t self, toff_t offset, int whence) {
          return static_cast<TiffBytes*>(self)->seek(offset, whence);
        },
        [](thandle_t) { return 0; },
        [](thandle_t self) { return static_cast<toff_t>(static_cast<TiffBytes*>(self)->size_); }, nullptr, nullptr,
        options);
  }

 private:
  toff_t seek(toff_t offset, int whence) {
    return position_ =
               offset + (whence == SEEK_SET ? 0 : (whence == SEEK_CUR ? position_ : static_cast<toff_t>(size_)));
  }

  tmsize_t read(void* to, Index bytes) {
    const auto start = static_cast<Index>(std::min(position_, static_cast<toff_t>(size_)));
    bytes = std::min(bytes, size_ - start);
    try {
      file_.read(start, bytes, to);
    } catch (const std::exception&) {  // Exceptions must not cross libtiff.
      return -1;
    }
    position_ += bytes;
    // The offset of the first page is in bytes 4 to 7 of a classic TIFF, and in bytes 8 to 15 of a BigTIFF.
    const Index width = signature_[2] == '+' || signature_[3] == '+' ? 8 : 4;
    for (Index at = std::max(start, width); first_directory_ > 0 && at < std::min(start + bytes, 2 * width); ++at) {
      const Index place = signature_[0] == 'M' ? 2 * width - 1 - at : at - width;
      static_cast<std::byte*>(to)[at - start] = static_cast<std::byte>(first_directory_ >> (8 * place));
    }
    return bytes;
  }

  PosixFile file_;
  Index size_;
  Index first_directory_;
  std::array<char, 4> signature_{};
  toff_t position_ = 0;
};

}  // namespace ctrecon
