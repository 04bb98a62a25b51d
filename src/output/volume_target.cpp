#include "output/volume_target.hpp"

#include <cmath>

#include "ctrecon/errors.hpp"
#include "options/choices.hpp"
#include "options/messages.hpp"
#include "output/pending_preview.hpp"
#include "output/pending_volume.hpp"
#include "volumes/voxel_encoding.hpp"

namespace ctrecon {
namespace {

void check_window(const VoxelEncoding& encoding) {
  if (!encoding.window) return;
  if (!needs_window(encoding.type))
    throw InputError(with_option_names("`window` is for integer voxels; add `type=uint16` or `type=uint8`"));
  const auto [low, high] = *encoding.window;
  for (const auto& [end, is_percentile] :
       {std::pair{low, encoding.low_is_percentile}, {high, encoding.high_is_percentile}}) {
    if (is_percentile && !(end >= 0 && end <= 100))
      throw InputError(
          format_message("`window` has the percentile {}%, but percentiles reach from 0% to 100%", end));
    if (!std::isfinite(end)) throw InputError(format_message("`window` has the end {}; give a finite number", end));
  }
  const double step = step_of(*encoding.window, encoding.type);
  if (encoding.low_is_percentile == encoding.high_is_percentile && !(step > 0 && std::isnormal(step))) {
    throw InputError(format_message("`window` is {0}{2},{1}{2}, but must rise from its low end to its high end",
                                    low, high, encoding.low_is_percentile ? "%" : ""));
  }
}

}  // namespace

void check_volume_output(const VolumeTarget& output) {
  if (is_preview_alone(output)) {
    if (!output.resume && output.shard.count == 1) return;
    throw InputError(
        with_option_names("a preview alone is neither resumed nor cut into shards; name a volume, or leave out "
                          "`resume` and `shard`"));
  }
  if (!output.preview.empty()) check_preview_is_apart(output);
  const VoxelEncoding& encoding = output.voxels;
  if (encoding.compress && !output.format->compresses) {
    const FormatWords compressing = compressing_formats();
    throw InputError(format_message("`compress` is for {}; leave it out, or replace {} with a name that ends in {}",
                                    compressing.names, output.path.string(), compressing.endings));
  }
  if (const std::optional<VoxelType> only = output.format->only_type; only && encoding.type != *only) {
    throw InputError(format_message("{} holds only {} voxels; leave out `type`, or choose another format",
                                    output.format->name, name_of(*only)));
  }
  if (encoding.zarr_version != VoxelEncoding{}.zarr_version && !output.format->has_zarr_version) {
    throw InputError(format_message(
        "`zarr_version` is for OME-Zarr; leave it out, or replace {} with a name that ends in .ome.zarr",
        output.path.string()));
  }
  check_window(encoding);
  if (const auto [index, count] = output.shard; index < 0 || index >= count || count > kMaxSide)
    throw InputError(
        format_message("`shard` is {}/{}, but I/N counts I from 0 to N - 1, and N up to 2^20", index, count));
}

}  // namespace ctrecon
