#pragma once

#include "volumes/volume_format.hpp"

namespace ctrecon {

/// An output together with its row of the table of volume formats.
struct VolumeTarget : Output {
  /// Looks the format up by the output's name. The conversion is implicit, so that callers can pass a plain Output.
  VolumeTarget(const Output& output) : VolumeTarget(output, format_of(output.path)) {}
  /// `row` must outlive the target.
  VolumeTarget(Output output, const VolumeFormat& row) : Output(std::move(output)), format(&row) {
    if (row.only_type && voxels.type == VoxelType::float32) voxels.type = *row.only_type;
    if (row.always_compresses) voxels.compress = false;
  }

  const VolumeFormat* format;
};

/// Throws InputError for an encoding, a preview or a shard that the output cannot have.
void check_volume_output(const VolumeTarget& output);

}  // namespace ctrecon
