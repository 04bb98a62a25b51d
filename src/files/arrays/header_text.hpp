#pragma once

// The parts that the text headers of MetaImage and NRRD have in common. The functions throw InputError.

#include <fstream>
#include <set>

#include "files/arrays/array_header.hpp"

namespace ctrecon {

/// Opens a regular file as a stream of bytes.
std::ifstream open_bytes(const std::filesystem::path& path);

/// Returns up to `count` bytes from the start of a file, or nothing if it cannot be read.
std::string start_of_file(const std::filesystem::path& path, Index count);

/// Reads the lines of a header, which binary samples may follow, and keeps its fields.
class HeaderText {
 public:
  /// `format` is "MetaImage" or "NRRD".
  HeaderText(std::istream& bytes, std::filesystem::path path, std::string_view format)
      : bytes_(bytes), path_(std::move(path)), format_(format) {}

  /// Returns the next line without its LF, CRLF or CR, or nothing at the end of the file.
  std::optional<std::string> next_line();
  Index bytes_read() const { return bytes_read_; }

  void add(std::string_view key, std::string_view value);
  const ArrayHeader::Texts& fields() const { return fields_; }
  /// Returns the value of a field, or null. Case and blanks in the key do not matter.
  const std::string* find(std::string_view key) const;
  const std::string& required(std::string_view key) const;
  /// Returns the first of these keys that the header has, or else the first.
  std::string_view first_present(std::initializer_list<std::string_view> keys) const;

  std::optional<Index> integer(std::string_view key, Index least, Index most) const;
  /// Returns the `count` numbers of a field, of which some may be "nan". Returns none if the field is absent.
  std::vector<double> numbers(std::string_view key, Index count) const;
  /// Returns the size of each axis, fastest first.
  std::vector<Index> sizes(std::string_view dimensions_key, std::string_view sizes_key) const;

  /// Returns the data files that the field `key` names: one file, a pattern such as "p%03d.raw 1 360 1", or LIST.
  /// A list takes the remaining lines of the header. A pattern without numbers counts from 1 to `frames`.
  std::vector<std::filesystem::path> data_files(std::string_view key, Index frames);
  /// Sets the layout's files, which must share its frames evenly.
  void spread_over(std::vector<std::filesystem::path> files, ArrayLayout& layout) const;

  /// Throws InputError about the header. `problem` follows the file's name, as in "has no sizes; add them".
  [[noreturn]] void refuse(const std::string& problem) const;
  /// Throws InputError that quotes a field's value. `expected` completes "but it must be".
  [[noreturn]] void refuse_value(std::string_view key, std::string_view expected) const;

 private:
  void check_size_of_list(Index files, Index bytes) const;
  std::vector<std::string> numbered_names(std::string_view key, Index frames) const;

  std::istream& bytes_;
  std::filesystem::path path_;
  std::string_view format_;
  Index bytes_read_ = 0;
  char line_end_ = '\n';
  ArrayHeader::Texts fields_;
  /// The keys that occur with different values. They are an error only if they are used.
  std::set<std::string> contradicted_;
};

/// Returns the positions in `sizes` of the columns, the rows and, if there is a third axis, the frames. Axes of
/// size 1 are passed over, slowest first, while there are more than three. `name` is the file's.
std::vector<Index> image_axes(const std::vector<Index>& sizes, const std::string& name);

/// Returns the checked shape of an array whose image_axes() are `axes`.
Shape shape_along(const std::vector<Index>& axes, const std::vector<Index>& sizes, const std::string& name);

/// Sets the spacing and the direction of one axis from the vector between neighbouring samples, unless that is
/// zero or not finite.
void set_axis_step(ArrayHeader& header, Index axis, const ArrayHeader::Triple& step);

}  // namespace ctrecon
