#pragma once

#include <optional>
#include <string>

#include "files/frames.hpp"
#include "files/hdf5/compressed_chunks.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

/// The frames in one HDF5 dataset. Contiguous samples and gzip or LZF chunks are read directly from the file, by
/// any number of threads at once. Every other layout goes through the HDF5 library, one thread at a time.
class FrameStack final : public Frames {
 public:
  /// Throws InputError for a dataset that does not hold images.
  FrameStack(const hdf5::Reader& file, const std::string& name);

  const hdf5::Dataset& dataset() const { return dataset_; }
  std::optional<Index> compressed_bytes(Index frame) const override;
  std::vector<std::filesystem::path> files() const override;
  void check_complete(Range frames) const override;
  Storage storage() const override;
  void read(const Box& box, void* samples) const override;

 private:
  Index threads_within_a_read() const;
  void read_compressed(const Box& box, void* samples) const;
  /// Reads `box` into `samples`, which is a dense array that covers `held`.
  void read_through_hdf5(const Box& box, void* samples, const Box& held) const;

  hdf5::Placement placement_;
  hdf5::Dataset dataset_;
  SampleType type_ = SampleType::float32;  ///< the type that read() returns
  Index stored_bytes_ = 0;                 ///< the size of one sample in the file
  /// The shape of a chunk. For a virtual dataset, it is that of the first chunked source.
  std::optional<Shape> chunk_;
  bool is_compressed_ = false;
  std::vector<std::filesystem::path> sources_;
  /// This is set if the samples are contiguous in the file and need no conversion. They then start at the byte
  /// `offset_`.
  std::optional<PosixFile> plain_file_;
  Index offset_ = 0;
  /// This is set if the samples are in gzip or LZF chunks and need no conversion.
  std::optional<hdf5::CompressedChunks> decoder_;
};

}  // namespace ctrecon
