#pragma once

#include <optional>
#include <string>

#include "engine/streams.hpp"
#include "io/frame_layout.hpp"
#include "io/hdf5_reader.hpp"
#include "io/posix_file.hpp"

namespace ctrecon {

/// The images of one HDF5 dataset. Samples that lie plainly in the file are read by any number of threads at once,
/// and all others through HDF5, by one thread at a time.
class FrameStack final : public Source {
 public:
  /// Reads no pixels. Throws InputError as FrameLayout does.
  FrameStack(const hdf5::Reader& file, const std::string& name);

  const hdf5::Dataset& dataset() const { return dataset_; }
  const FrameLayout& layout() const { return layout_; }
  /// Those that hold its pixels.
  std::vector<std::filesystem::path> files() const;
  /// Throws InputError if read() would fail, or would return pixels that nobody wrote.
  void check_complete() const;

  Storage storage() const override;
  void read(const Box& box, void* samples) const override;

 private:
  void read_through_hdf5(const Box& box, void* samples) const;

  FrameLayout layout_;
  hdf5::Dataset dataset_;
  std::optional<PosixFile> plain_file_;
};

}  // namespace ctrecon
