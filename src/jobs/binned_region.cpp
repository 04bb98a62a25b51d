#include "jobs/binned_region.hpp"

#include <numeric>

#include "ctrecon/errors.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

constexpr Index kBlockVoxels = Index{1} << 20;

GridSize sides_of(const Box& box) { return {box.x.size(), box.y.size(), box.z.size()}; }

Box box_of_region(const VoxelRegion& region, const GridSize& size) {
  return {within(region.x, size.x(), with_option_names("along x, `region`")),
          within(region.y, size.y(), with_option_names("along y, `region`")),
          within(region.z, size.z(), with_option_names("along z, `region`"))};
}

Grid binned_grid(const Grid& stored, const Box& region, Index bin) {
  const GridSize sides = sides_of(region);
  if (bin < 1 || bin > sides.minCoeff()) {
    throw InputError(
        format_message("`bin` is {}, but must be from 1 to {}, as there are {} x {} x {} voxels to bin", bin,
                       sides.minCoeff(), sides.x(), sides.y(), sides.z()));
  }
  const GridSize size = sides / bin;
  const GridSize first(region.x.begin, region.y.begin, region.z.begin);
  // This is how far the center moves, in stored voxels. It is exactly 0 along an axis that is kept whole.
  const Eigen::Vector3d shift = (2 * first + size * bin - stored.size()).cast<double>() / 2;
  return {size, stored.voxel_size() * static_cast<double>(bin),
          stored.center() + stored.axes() * shift.cwiseProduct(stored.voxel_size()), stored.rotation()};
}

/// Returns a shape of about kBlockVoxels that is made of whole `unit`s, and is no larger than `box` needs. It grows
/// along x first, then along y, and then along z, so that it lies in few stretches of a file.
Shape block_within(const Shape& box, const Shape& unit, bool has_whole_rows) {
  Shape block = unit;
  if (has_whole_rows) block[2] = round_up(box[2], unit[2]);
  for (int axis = 2; axis >= 0; --axis) {
    const Index most = round_up(box[axis], unit[axis]);
    block[axis] = std::min(block[axis] * std::max<Index>(kBlockVoxels / whole(block).count(), 1), most);
    if (block[axis] < most) break;
  }
  return block;
}

Shape smaller_sides(const Shape& a, const Shape& b) {
  return {std::min(a[0], b[0]), std::min(a[1], b[1]), std::min(a[2], b[2])};
}

/// Cuts a range into pieces of at most `side`. The cuts fall a multiple of `unit` from the index `phase`.
std::vector<Range> cut_in_phase(Range range, Index side, Index unit, Index phase) {
  if (range.size() <= side) return {range};
  std::vector<Range> pieces = cut({range.begin - (range.begin + unit - phase) % unit, range.end}, side);
  pieces.front().begin = range.begin;
  return pieces;
}

std::vector<Box> cut_in_phase(const Box& box, const Shape& sides, const Shape& unit, const Shape& phase) {
  std::vector<Box> boxes;
  for (const Range z : cut_in_phase(box.z, sides[0], unit[0], phase[0])) {
    for (const Range y : cut_in_phase(box.y, sides[1], unit[1], phase[1])) {
      for (const Range x : cut_in_phase(box.x, sides[2], unit[2], phase[2])) boxes.push_back({x, y, z});
    }
  }
  return boxes;
}

/// Gives a buffer at least `size` elements. Unlike resize(), it never holds the old and the new memory at once.
template <class Element>
void enlarge_buffer(std::vector<Element>& buffer, Index size) {
  if (std::ssize(buffer) >= size) return;
  buffer = std::vector<Element>();
  buffer.resize(size);
}

/// Adds a row of values to the sums of their bins. The row starts `first` values into the bin of sums[0].
void add_to_bins(const float* values, Index count, Index first, Index bin, double* sums) {
  for (Index begin = 0, end = bin - first; begin < count; begin = end, end += bin)
    *sums++ += std::accumulate(values + begin, values + std::min(end, count), 0.0);
}

}  // namespace

BinnedRegion::BinnedRegion(StoredVoxels voxels, const VoxelRegion& region, Index bin)
    : voxels_(std::move(voxels)),
      storage_(voxels_.source->storage()),
      chunk_(storage_.decoded_chunk.value_or(Shape{1, 1, 1})),
      region_(box_of_region(region, voxels_.grid.size())),
      bin_(bin),
      grid_(binned_grid(voxels_.grid, region_, bin)),
      left_over_(sides_of(region_) - grid_.size() * bin) {}

Box BinnedRegion::stored_box(const Box& box) const {
  const auto along = [&](Range binned, Range region) {
    return Range{region.begin + binned.begin * bin_, region.begin + binned.end * bin_};
  };
  return {along(box.x, region_.x), along(box.y, region_.y), along(box.z, region_.z)};
}

std::vector<Box> BinnedRegion::blocks_of(const Box& box, Index most_bytes) const {
  // Along each axis, a bin starts where a chunk does at the index `phase`, and again after each `unit` of bins.
  const Shape first{region_.z.begin, region_.y.begin, region_.x.begin};
  Shape unit{};
  Shape phase{};
  for (int axis = 0; axis < 3; ++axis) {
    Index& at = phase[axis];
    while (at < chunk_[axis] && (first[axis] + at * bin_) % chunk_[axis] != 0) ++at;
    unit[axis] = at < chunk_[axis] ? chunk_[axis] / std::gcd(chunk_[axis], bin_) : chunk_[axis];
    at %= unit[axis];
  }
  Shape block = block_within(shape_of(box), unit, /*has_whole_rows=*/true);
  if (bytes_to_read(smaller_sides(block, shape_of(box))) > most_bytes)
    block = block_within(shape_of(box), unit, /*has_whole_rows=*/false);
  return cut_in_phase(box, block, unit, phase);
}

Shape BinnedRegion::piece_shape(const Shape& block) const {
  return block_within(shape_of(stored_box(whole(block))), chunk_, /*has_whole_rows=*/false);
}

Index BinnedRegion::bytes_to_read(const Shape& block) const {
  const Index sample_bytes = storage_.type == SampleType::float32 ? 0 : size_of(storage_.type);
  const Index voxels = whole(block).count();
  if (bin_ == 1) return storage_.thread_bytes + voxels * (sample_bytes + kFloatBytes);
  const Index piece = whole(smaller_sides(piece_shape(block), shape_of(stored_box(whole(block))))).count();
  return storage_.thread_bytes + piece * (sample_bytes + kFloatBytes) +
         voxels * (Index{sizeof(double)} + kFloatBytes);
}

void BinnedRegion::read_samples(const Box& stored, std::vector<std::byte>& samples) const {
  enlarge_buffer(samples, stored.count() * size_of(storage_.type));
  voxels_.source->read(stored, samples.data());
}

void BinnedRegion::read_values(const Box& box, std::vector<std::byte>& samples, std::vector<float>& values) const {
  const Index count = box.count();
  enlarge_buffer(values, count);
  if (storage_.type == SampleType::float32) return voxels_.source->read(box, values.data());
  read_samples(box, samples);
  if (voxels_.window)
    return decode(samples.data(), count, *voxels_.window, voxel_type_of(storage_.type).value(), values.data());
  with_sample_type(storage_.type, [&]<class Sample>(Sample /*zero*/) {
    const auto* const stored = reinterpret_cast<const Sample*>(samples.data());
    std::transform(stored, stored + count, values.begin(),
                   [](Sample sample) { return static_cast<float>(sample); });
  });
}

void BinnedRegion::read(const Box& block, Buffers& buffers, const std::function<void()>& between_reads) const {
  const Box stored = stored_box(block);
  if (bin_ == 1) return read_values(stored, buffers.samples, buffers.values);

  const Box bins = whole(shape_of(block));
  buffers.sums.assign(bins.count(), 0);
  for (const Box& piece : cut_in_phase(stored, piece_shape(shape_of(block)), chunk_, {})) {
    between_reads();
    read_values(piece, buffers.samples, buffers.unbinned);
    const Index x = piece.x.begin - stored.x.begin;
    for (Index z = piece.z.begin; z < piece.z.end; ++z) {
      for (Index y = piece.y.begin; y < piece.y.end; ++y) {
        add_to_bins(&buffers.unbinned[piece.offset(piece.x.begin, y, z)], piece.x.size(), x % bin_, bin_,
                    &buffers.sums[bins.offset(x / bin_, (y - stored.y.begin) / bin_, (z - stored.z.begin) / bin_)]);
      }
    }
  }
  enlarge_buffer(buffers.values, bins.count());
  std::ranges::transform(
      buffers.sums, buffers.values.begin(),
      [voxels = static_cast<double>(bin_ * bin_ * bin_)](double sum) { return static_cast<float>(sum / voxels); });
}

}  // namespace ctrecon
