#pragma once

#include "files/pending_pair.hpp"
#include "volumes/plain_volume_writer.hpp"

namespace ctrecon {

/// Returns NAME.raw for the header NAME.ENDING. It serves as VolumeFormat::data_file.
std::filesystem::path raw_file_of(const std::filesystem::path& header);

/// Throws InputError if a header cannot name the output's NAME.raw, or if that file is not the output's to write.
/// It serves as VolumeFormat::check_output.
void check_raw_file(const Grid& grid, const Output& output, const Paths& inputs);

/// The base of the formats that are a text header, with the bare voxels beside it in NAME.raw.
class PairedVolumeWriter : private PendingHeader, public PlainVolumeWriter {
 public:
  PairedVolumeWriter(const Grid& grid, const Output& output, const Paths& inputs);

  void lay_out(const VolumeHeader& header) override;
  void resume(const VolumeHeader& header, Index voxels_offset) override;
  bool replace_record(const VolumeHeader& header) override;
  double commit() override;

 protected:
  /// Returns the header's text, which names the voxels' file as `raw_name`. The text that counts is made in the
  /// commit, when all voxels have been written.
  virtual std::string header_text(const VolumeHeader& header, const std::string& raw_name) const = 0;

 private:
  const Grid grid_;
  const Output output_;
  const Paths inputs_;
  VolumeHeader header_;
};

}  // namespace ctrecon
