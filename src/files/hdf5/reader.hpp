#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "files/hdf5/library.hpp"

namespace ctrecon::hdf5 {

/// The files that a Reader and its datasets have reached through links and virtual datasets. The HDF5 Lock guards
/// the set.
using SeenFiles = std::shared_ptr<std::set<std::filesystem::path>>;

/// An open dataset. Every failure is an InputError that names the file and the dataset.
class Dataset {
 public:
  Dataset(Handle handle, std::string label, SeenFiles seen);

  hid_t id() const { return handle_; }
  /// Returns a name for messages, such as "/exchange/data in scan.h5".
  const std::string& label() const { return label_; }
  /// Returns the size along each axis. A scalar has no axes.
  const std::vector<Index>& extents() const { return extents_; }
  /// Returns the extents as text, such as "360 x 256 x 256".
  std::string extents_text() const;
  /// Returns the element type as text, such as "uint16" or "big-endian float32".
  std::string type_text() const;
  /// Returns the attribute 'units', or else 'unit', or else an empty string.
  std::string units() const;

  /// Reads all elements, and throws unless there are exactly `count`.
  std::vector<double> numbers(Index count) const;
  /// Reads all elements, and throws unless there are 1 to 2^24.
  std::vector<double> all_numbers() const;
  std::string text() const;
  /// Returns nothing if the attribute is missing. If it is an array, its strings are joined with colons.
  std::optional<std::string> text_attribute(const char* name) const;
  /// Returns an empty list unless the attribute holds exactly `count` numbers.
  std::vector<double> number_attribute(const char* name, Index count) const;

 private:
  Handle handle_;
  std::string label_;
  SeenFiles seen_;
  std::vector<Index> extents_;
};

/// Normalizes an HDF5 path, so that it has one slash before each component and none at the end.
std::string absolute_name(std::string_view name);

bool is_hdf5_file(const std::filesystem::path& path);

/// An HDF5 file that is open for reading. Copies of a Reader share the file, which closes with the last of them.
class Reader {
 public:
  /// Throws InputError if the file is missing, unreadable, truncated or not HDF5.
  explicit Reader(std::filesystem::path path);
  /// Opens a source of a virtual dataset with the settings that HDF5 will use for it. HDF5 reads a source that it
  /// cannot open as zeros, so a check must not succeed where HDF5 fails.
  Reader(std::filesystem::path path, const Dataset& virtual_dataset);

  const std::filesystem::path& path() const { return path_; }
  /// Returns this file, followed by the files that links and virtual datasets have led to so far.
  std::vector<std::filesystem::path> files() const;
  /// Returns true if an object has the absolute path `name`. Throws InputError if the path leads through a broken
  /// link.
  bool has(const std::string& name) const;
  /// Returns true if the dataset exists and is not empty. Acquisition programs leave an empty dataset when no flats
  /// or darks were taken.
  bool has_images(const std::string& name) const;
  /// Returns false for a missing or damaged object. An empty name stands for the root group.
  bool is_group(const std::string& name) const;
  /// Lists a group's members, or none if the group is missing or damaged. Soft links are left out, because their
  /// targets are listed under their own names.
  std::vector<std::string> members(const std::string& group) const;
  /// Throws InputError if there is no such dataset.
  Dataset open(const std::string& name, hid_t access = H5P_DEFAULT) const;

 private:
  void open_file(hid_t access);

  std::filesystem::path path_;
  std::shared_ptr<const Handle> file_;
  SeenFiles seen_ = std::make_shared<SeenFiles::element_type>();
};

}  // namespace ctrecon::hdf5
