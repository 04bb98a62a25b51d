#pragma once

#include <string>
#include <vector>

#include "files/hdf5/library.hpp"
#include "files/pending_file.hpp"

namespace ctrecon::hdf5 {

/// Throws Error, naming `file`, if the result of an HDF5 call is negative.
void check_write(hid_t result, const std::filesystem::path& file);

/// Lays out a new HDF5 file. Large arrays only get their space here. The caller fills them after finish(), with
/// ordinary file writes that need neither HDF5 nor its lock. Names are absolute paths, and missing parent groups
/// are created.
class Writer {
 public:
  /// `data_bytes` is an upper bound on the total size of the datasets. Throws InputError if the disk cannot hold
  /// them.
  Writer(const PendingFile& file, Index data_bytes);

  /// Creates a contiguous dataset without writing its values, and returns its position in the file.
  RawArray reserve(const std::string& name, const Shape& shape, SampleType type);
  /// Creates a chunked dataset with the shuffle and deflate filters, without writing any chunk.
  void create_deflated(const std::string& name, const Shape& shape, SampleType type, const Shape& chunk, int level);
  /// Writes a scalar. It gets no 'units' attribute if `units` is empty.
  void number(const std::string& name, double value, const std::string& units = {});
  void numbers(const std::string& name, const std::vector<double>& values, const std::string& units);
  /// Writes a two-dimensional dataset. `values` holds it row after row.
  void table(const std::string& name, const std::vector<double>& values, Index columns, const std::string& units);
  void text(const std::string& name, const std::string& value);

  void attribute(const std::string& owner, const char* name, const std::string& value);
  void attribute(const std::string& owner, const char* name, int value);
  void attribute(const std::string& owner, const char* name, double value);
  void attribute(const std::string& owner, const char* name, const std::vector<double>& values);
  void attribute(const std::string& owner, const char* name, const std::vector<const char*>& values);

  /// Closes the file in HDF5, and allocates its disk space.
  void finish();

 private:
  void check(hid_t result) const { check_write(result, pending_.path()); }
  Handle create_dataset(const std::string& name, hid_t type, hid_t space, hid_t creation);
  void write_dataset(const std::string& name, hid_t type, hid_t space, const void* values);
  void write_attribute(const std::string& owner, const char* name, hid_t type, hid_t space, const void* values);

  Lock lock_;
  const PendingFile& pending_;
  Handle file_;
};

}  // namespace ctrecon::hdf5
