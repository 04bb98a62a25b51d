#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/box.hpp"
#include "base/sample_type.hpp"

namespace ctrecon {

/// The type of the numbers in a file.
struct ElementType {
  enum class Kind { unsigned_integer, signed_integer, floating_point };

  /// Returns the type that the numbers are read as. int8 becomes int16, float16 becomes float32, and 64-bit
  /// integers become float64.
  SampleType sample_type() const;
  /// Returns a name such as "uint16" or "big-endian float32".
  std::string name() const;

  Kind kind = Kind::floating_point;
  /// 1, 2, 4 or 8. A floating-point number has at least 2.
  Index bytes = 4;
  bool is_big_endian = false;
};

/// Returns the little-endian type with a name from "int8" to "uint64" or from "float16" to "float64", if it is one.
std::optional<ElementType> element_type_named(std::string_view name);

/// Says where the samples of a dense 3D array lie, in one file or in several.
struct ArrayLayout {
  /// As a number of bytes to skip, this says that the samples end the file.
  static constexpr Index kAtEnd = -1;

  Shape shape{};
  ElementType element{};
  /// The files that hold the samples, in the order of the frames. Each holds an equal share.
  std::vector<std::filesystem::path> files{};

  // The next members describe what comes before the samples of each file, in the order of the file.

  /// The bytes of a header that shares the file with the samples.
  Index header_bytes = 0;
  Index skipped_lines = 0;
  /// Further bytes, or kAtEnd. In a compressed file they are counted after decompression.
  Index skipped_bytes = 0;

  /// Each file is a zlib or gzip stream from the end of the skipped lines on.
  bool is_compressed = false;
  /// The length of that stream, if there is one file and the header states it.
  std::optional<Index> compressed_bytes{};
  /// The frame's index varies fastest and the column's slowest. Such an array is one uncompressed file.
  bool is_fortran_order = false;
};

}  // namespace ctrecon
