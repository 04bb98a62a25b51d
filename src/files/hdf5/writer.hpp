#pragma once

#include <string>
#include <vector>

#include "files/hdf5/library.hpp"
#include "files/pending_file.hpp"

namespace ctrecon::hdf5 {

/// Throws Error if the result is negative.
void check_write(hid_t result, const std::filesystem::path& file);

/// Lays out a new HDF5 file. Large arrays get room but no values: they are filled after finish(), by plain
/// writes that need neither HDF5 nor its lock. Names are absolute, and groups on the way are created.
class Writer {
 public:
  /// `data_bytes` bounds the size of all datasets. Throws InputError if the disk cannot hold them.
  Writer(const PendingFile& file, Index data_bytes);

  RawArray reserve(const std::string& name, const Shape& shape, SampleType type);
  /// Shuffled and deflated, with no chunk yet.
  void create_deflated(const std::string& name, const Shape& shape, SampleType type, const Shape& chunk, int level);
  /// Empty `units` are left out.
  void number(const std::string& name, double value, const std::string& units = {});
  void numbers(const std::string& name, const std::vector<double>& values, const std::string& units);
  /// `values` holds its lines one after the other.
  void table(const std::string& name, const std::vector<double>& values, Index columns, const std::string& units);
  void text(const std::string& name, const std::string& value);

  void attribute(const std::string& owner, const char* name, const std::string& value);
  void attribute(const std::string& owner, const char* name, int value);
  void attribute(const std::string& owner, const char* name, double value);
  void attribute(const std::string& owner, const char* name, const std::vector<double>& values);
  void attribute(const std::string& owner, const char* name, const std::vector<const char*>& values);

  /// Closes the HDF5 side, and claims the disk space.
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
