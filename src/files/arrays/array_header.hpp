#pragma once

// The headers of MetaImage, NRRD and NumPy files. Every function that reads one throws InputError if it is damaged,
// or describes anything but binary numbers in two or three dimensions. None of them looks at the samples.

#include <array>
#include <functional>
#include <istream>
#include <map>

#include "files/arrays/array_layout.hpp"

namespace ctrecon {

/// What a header says about its array. The axes are listed fastest first: columns, rows and frames, or x, y and z.
struct ArrayHeader {
  using Triple = std::array<double, 3>;
  using Texts = std::map<std::string, std::string, std::less<>>;

  /// A 2D image has the shape {1, rows, columns}. The files' paths include the header's folder.
  ArrayLayout layout{};
  /// The distance between neighbouring samples along each axis, in `units`, where the header gives a positive one.
  std::array<std::optional<double>, 3> spacing{};
  /// The position of the first sample's center, in `units`.
  std::optional<Triple> origin{};
  /// The unit vector along which each index grows. An NRRD in a right-anterior-superior or left-anterior-superior
  /// space has these and the origin converted to left-posterior-superior, as ITK does.
  std::array<Triple, 3> directions{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  /// The unit of length as the header spells it. It is empty if the header names none, and mm is then usual.
  std::string units{};
  /// Every "Key = value" of a MetaImage or "field: value" of an NRRD. The keys are in lower case and have no
  /// blanks, as in "elementspacing" and "oldmin".
  Texts fields{};
  /// The "key:=value" pairs of an NRRD, with their escapes undone. The keys keep their case.
  Texts pairs{};
};

// These three read a header from the start of `bytes`. `path` names it in messages, and locates its data files.

ArrayHeader parse_metaimage_header(std::istream& bytes, const std::filesystem::path& path);
ArrayHeader parse_nrrd_header(std::istream& bytes, const std::filesystem::path& path);
ArrayHeader parse_npy_header(std::istream& bytes, const std::filesystem::path& path);

ArrayHeader read_metaimage_header(const std::filesystem::path& path);
ArrayHeader read_nrrd_header(const std::filesystem::path& path);
ArrayHeader read_npy_header(const std::filesystem::path& path);

// The next three functions look at the first bytes of a file, whatever its name. They return false for anything
// unreadable.

bool is_metaimage_file(const std::filesystem::path& path);
bool is_nrrd_file(const std::filesystem::path& path);
bool is_npy_file(const std::filesystem::path& path);

}  // namespace ctrecon
