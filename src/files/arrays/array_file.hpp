#pragma once

#include "files/arrays/array_layout.hpp"
#include "files/arrays/deflated_file.hpp"

namespace ctrecon {

/// The frames that one file of an array holds. Any thread may read at any time.
class ArrayFile {
 public:
  /// How a compressed file is read. See DeflatedFile.
  struct Segments {
    Index frames = 1;
    Index kept_states = 0;
  };

  /// The memory that a thread takes to read an array in Fortran order.
  static constexpr Index kTileBytes = kMiB;

  /// `file` is one of the layout's files, and `header` names the file that describes it. Throws InputError if the
  /// file's size does not fit the layout.
  ArrayFile(const PosixFile& file, const ArrayLayout& layout, const std::string& header, Segments segments);

  const std::filesystem::path& path() const { return path_; }
  Index frames() const { return array_.shape[0]; }
  /// Reads a box of this file's frames as the element's sample type. `file` must be the file at path().
  void read(const PosixFile& file, const Box& box, void* samples) const;

 private:
  void read_compressed(const PosixFile& file, const Box& box, std::byte* to) const;
  void read_fortran_order(const PosixFile& file, const Box& box, std::byte* to) const;

  std::filesystem::path path_;
  ElementType element_;
  /// In a compressed file, the offsets are those of the decompressed samples.
  RawArray array_;
  bool is_fortran_order_;
  Index frames_per_segment_;
  /// It is null for an uncompressed file.
  std::unique_ptr<DeflatedFile> stream_;
};

}  // namespace ctrecon
