#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "files/hdf5/library.hpp"

namespace ctrecon::hdf5 {

/// Those that a Reader and its datasets have been led to. Guarded by the Lock.
using SeenFiles = std::shared_ptr<std::set<std::filesystem::path>>;

/// An open dataset. Every failure is an InputError that names the file and the dataset.
class Dataset {
 public:
  Dataset(Handle handle, std::string label, SeenFiles seen);

  hid_t id() const { return handle_; }
  /// Such as "/exchange/data in scan.h5".
  const std::string& label() const { return label_; }
  /// Empty for a scalar.
  const std::vector<Index>& extents() const { return extents_; }
  /// Such as "360 x 256 x 256".
  std::string extents_text() const;
  /// Such as "uint16" or "big-endian float32".
  std::string type_text() const;
  /// Its attribute 'units', or 'unit'. Empty if it has neither.
  std::string units() const;

  /// All elements, of which the caller expects `count`.
  std::vector<double> numbers(Index count) const;
  /// All elements, of which there must be 1 to 2^24.
  std::vector<double> all_numbers() const;
  std::string text() const;
  /// The strings of an array are joined by colons.
  std::optional<std::string> text_attribute(const char* name) const;
  /// Empty unless the attribute holds `count` numbers.
  std::vector<double> number_attribute(const char* name, Index count) const;

 private:
  Handle handle_;
  std::string label_;
  SeenFiles seen_;
  std::vector<Index> extents_;
};

/// With one slash before each part, and none at the end.
std::string absolute_name(std::string_view name);

bool is_hdf5_file(const std::filesystem::path& path);

/// An HDF5 file, open for reading until its last copy is gone.
class Reader {
 public:
  /// Throws InputError if the file is missing, unreadable, truncated or not HDF5.
  explicit Reader(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  /// Its own, and then those that links and virtual datasets have led to so far.
  std::vector<std::filesystem::path> files() const;
  /// `name` is absolute. Throws InputError if it is a link that leads nowhere.
  bool has(const std::string& name) const;
  /// Acquisition programs leave an empty dataset where no flats or darks were taken.
  bool has_images(const std::string& name) const;
  /// This and the next pass over what is missing or damaged. The root's name may be empty.
  bool is_group(const std::string& name) const;
  /// Without the soft links, whose targets have names of their own.
  std::vector<std::string> members(const std::string& group) const;
  /// Throws InputError if there is no such dataset.
  Dataset open(const std::string& name, hid_t access = H5P_DEFAULT) const;

 private:
  std::filesystem::path path_;
  std::shared_ptr<const Handle> file_;
  SeenFiles seen_ = std::make_shared<SeenFiles::element_type>();
};

}  // namespace ctrecon::hdf5
