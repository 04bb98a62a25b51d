#include "io/volumes/voxel_sink.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstdint>

#include "base/notice.hpp"
#include "base/tasks.hpp"
#include "ctrecon/errors.hpp"
#include "io/output_places.hpp"

namespace ctrecon {
namespace {

constexpr Index kVoxelsAPiece = Index{1} << 18;

bool lacks_window(const VoxelEncoding& encoding) { return encoding.type == VoxelType::uint16 && !encoding.window; }
bool must_wait(const VoxelEncoding& encoding) { return encoding.compress || lacks_window(encoding); }

}  // namespace

Index VoxelSink::bytes_needed(const Output& output, const Shape& shape) {
  const VoxelEncoding& encoding = output.voxels;
  if (encoding.compress && format_of(output.path) != VolumeFormat::hdf5)
    throw InputError(fmt::format("--compress is for HDF5; leave it out, or replace {} with a name that ends in .h5",
                                 output.path.string()));
  if (encoding.window && encoding.type != VoxelType::uint16)
    throw InputError("--window is for 16-bit voxels; add --type uint16");
  if (encoding.window && !(step_of(*encoding.window) > 0 && std::isnormal(step_of(*encoding.window)))) {
    throw InputError(fmt::format("--window is {},{}, but must rise from its low end to its high end",
                                 encoding.window->low, encoding.window->high));
  }
  // The headers, and the rounding of each slice to whole blocks.
  const Index overhead = must_wait(encoding) ? (shape[0] + 16) * 2 * kPageBytes : 0;
  return overhead + whole(shape).count() * ((encoding.type == VoxelType::uint16 ? 2 : kFloatBytes) +
                                            (must_wait(encoding) ? kFloatBytes : 0));
}

VoxelSink::VoxelSink(VoxelFile& file, VolumeHeader header, const Output& output)
    : file_(file),
      header_(std::move(header)),
      finds_window_(lacks_window(output.voxels)),
      is_one_file_(format_of(output.path) != VolumeFormat::tiff_stack) {
  header_.window = output.voxels.window;
  if (must_wait(output.voxels)) {
    waiting_.emplace(scratch_file_beside(output.path, whole(header_.shape).count() * kFloatBytes));
  } else {
    file_.lay_out(header_);
  }
}

Storage VoxelSink::storage() const {
  // The kernel lets one thread at a time write to a file, but threads can share the conversion.
  const bool converts = header_.window || finds_window_;
  return {.parallel = !is_one_file_ || converts, .host_bytes = converts ? kTransferThreads * kVoxelsAPiece * 2 : 0};
}

void VoxelSink::write(const Box& box, const float* values) { waiting_ ? keep(box, values) : encode(box, values); }

void VoxelSink::keep(const Box& box, const float* values) {
  RawArray{0, header_.shape, kFloatBytes}.write(*waiting_, box, values);
  if (!finds_window_) return;
  float least = std::numeric_limits<float>::max();
  float most = std::numeric_limits<float>::lowest();
  for (Index i = 0; i < box.count(); ++i) {
    if (!std::isfinite(values[i])) continue;
    least = std::min(least, values[i]);
    most = std::max(most, values[i]);
  }
  const std::lock_guard lock(mutex_);
  least_ = std::min(least_, least);
  most_ = std::max(most_, most);
}

void VoxelSink::encode(const Box& box, const float* values) {
  if (!header_.window) return file_.write(box, values);
  const double low = header_.window->low;
  const double steps_a_unit = 1 / step_of(*header_.window);
  std::vector<std::uint16_t> voxels;
  for (const Box& piece : contiguous_pieces(box, std::max(kVoxelsAPiece, header_.shape[2]))) {
    voxels.resize(piece.count());
    const float* const first = values + box.offset(piece);
    Index clipped = 0;
    for (std::size_t i = 0; i < voxels.size(); ++i) {
      const double level = (first[i] - low) * steps_a_unit + 0.5;
      clipped += level >= 0 && level < kLargestUint16 + 1 ? 0 : 1;
      voxels[i] = static_cast<std::uint16_t>(level > 0 ? std::min(level, kLargestUint16) : 0);
    }
    clipped_ += clipped;
    file_.write(piece, voxels.data());
  }
}

void VoxelSink::finish(const NoticeCallback& on_notice, const ProgressCallback& may_go_on, Index host_memory) {
  if (finds_window_) {
    const double low = least_ <= most_ ? least_ : 0;
    header_.window = {low, least_ < most_ ? most_ : low + std::max(std::abs(low), 1.0)};
    notify(on_notice,
           fmt::format("0 to 65535 stand for {:.6g} to {:.6g} in {}", low, header_.window->high, header_.units));
  }
  if (waiting_) {
    file_.lay_out(header_);
    const Box all = whole(header_.shape);
    const std::vector<Range> bands = cut(all.y, chunk_rows(header_.shape));
    const auto stay_at_the_end = [&](double /*fraction*/) { return !may_go_on || may_go_on(1); };
    // A thread holds a chunk's values up to four times over, and the job's own buffers may still be there.
    const Index threads =
        host_memory > 0 ? host_memory / 4 / (4 * kVoxelsAPiece * kFloatBytes) : all.z.size() * std::ssize(bands);
    run_tasks(all.z.size() * std::ssize(bands), threads, stay_at_the_end, [&](Index task) {
      const Index z = task / std::ssize(bands);
      const Box box{all.x, bands[task % bands.size()], {z, z + 1}};
      std::vector<float> values(box.count());
      RawArray{0, header_.shape, kFloatBytes}.read(*waiting_, box, values.data());
      encode(box, values.data());
    });
    waiting_.reset();
  }
  if (clipped_ > 0) {
    notify(on_notice,
           fmt::format("{} voxels lie outside the window, and are stored as 0 or 65535", clipped_.load()));
  }
}

}  // namespace ctrecon
