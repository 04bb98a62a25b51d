#pragma once

#include <optional>
#include <string>

#include "files/frames.hpp"
#include "files/hdf5/deflated_chunks.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

/// The image or images of one HDF5 dataset. Samples that lie plainly in the file, or in gzip chunks, are read by
/// any number of threads at once, and all others through HDF5, by one thread at a time.
class FrameStack final : public Frames {
 public:
  /// Throws InputError for a dataset that does not hold images.
  FrameStack(const hdf5::Reader& file, const std::string& name);

  const hdf5::Dataset& dataset() const { return dataset_; }
  std::vector<std::filesystem::path> files() const override;
  void check_complete(Range frames) const override;
  Storage storage() const override;
  void read(const Box& box, void* samples) const override;

 private:
  Index threads_within_a_read() const;
  void read_deflated(const Box& box, void* samples) const;
  /// `samples` holds `held`.
  void read_through_hdf5(const Box& box, void* samples, const Box& held) const;

  hdf5::Placement placement_;
  hdf5::Dataset dataset_;
  SampleType type_ = SampleType::float32;  ///< of the samples as they are handed out
  Index stored_bytes_ = 0;                 ///< of one sample in the file
  /// Those of a virtual dataset are its first source's.
  std::optional<Shape> chunk_;
  bool is_compressed_ = false;
  std::vector<std::filesystem::path> sources_;
  /// Set if the samples lie in the file densely, and need no conversion.
  std::optional<PosixFile> plain_file_;
  Index offset_ = 0;
  /// The same if they lie in gzip chunks.
  std::optional<hdf5::DeflatedChunks> deflated_;
};

}  // namespace ctrecon
