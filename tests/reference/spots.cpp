#include "reference/spots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ctrecon/vector.hpp"
#include "reference/noise.hpp"

namespace ctrecon::reference {

std::vector<Voxel> spots_in(const Box& box, Index inner) {
  std::vector<Voxel> voxels{{box.x.begin, box.y.begin, box.z.begin}, {box.x.end - 1, box.y.end - 1, box.z.end - 1}};
  for (Index i = 0; i < inner; ++i) {
    const Index z = box.z.begin + (2 * i + 1) * box.z.size() / (2 * inner);
    const auto within = [&](Range range, Index axis) {
      return range.begin + static_cast<Index>((noise(axis, i, z) - 0.5) * static_cast<double>(range.size()));
    };
    voxels.push_back({within(box.x, 0), within(box.y, 1), z});
  }
  return voxels;
}

Spots every_voxel(const Array& volume) {
  Spots spots{{}, {volume.data(), volume.data() + volume.size()}};
  const auto [depth, height, width] = volume.shape();
  for (Index i = 0; i < volume.size(); ++i)
    spots.voxels.push_back({i % width, i / width % height, i / width / height});
  return spots;
}

Spots spots_of(ConstArrayView array, std::vector<Voxel> voxels) {
  Spots spots{std::move(voxels), {}};
  for (const Voxel& voxel : spots.voxels) {
    assign({&spots.values.emplace_back(), {1, 1, 1}},
           {array.data + whole(array.shape).offset(voxel.x, voxel.y, voxel.z), {1, 1, 1}, array.memory});
  }
  return spots;
}

void SpotSink::write(const Box& box, const float* values) {
  const std::lock_guard lock(mutex_);
  voxels_written += box.count();
  for (const Voxel& voxel : spots_in(box, spots_per_box_)) {
    spots.voxels.push_back(voxel);
    spots.values.push_back(values[box.offset(voxel.x, voxel.y, voxel.z)]);
  }
}

double allowed_by_voxels(const Geometry& geometry, Precision precision) {
  // Float32 places a ray to within about 1e-7 of the detector's width. The texture unit rounds its interpolation
  // weights to 1/256, which adds an error of about 6e-3 on ramp-filtered noise. The rest of the 8e-3 allows for the
  // statistical scatter of about a hundred spots.
  const auto side = static_cast<double>(std::max(geometry.rows(), geometry.columns()));
  return std::max(1e-4, 1e-7 * side) + (precision == Precision::fast ? 8e-3 : 0);
}

Deviation::Deviation(const std::vector<float>& values, const std::vector<double>& expected, double allowed)
    : allowed(allowed) {
  const Eigen::Map<const Eigen::ArrayXd> right(expected.data(), std::ssize(expected));
  const Eigen::ArrayXd error = Eigen::ArrayXf::Map(values.data(), right.size()).cast<double>() - right;
  const double scale = std::sqrt(right.square().mean());
  rms = std::sqrt(error.square().mean()) / scale;
  worst = error.abs().maxCoeff() / scale;
}

Deviation::Deviation(const Spots& spots, const Geometry& geometry, const Grid& grid,
                     const LineIntegrals& line_integrals, const FdkOptions& options)
    : Deviation(spots.values, fdk(geometry, grid, line_integrals, spots.voxels, options),
                allowed_by_voxels(geometry, options.precision)) {}

std::string Deviation::text() const {
  return fmt::format("the error is {:.2g} (rms) and {:.2g} at worst, where {:.2g} (rms) is allowed", rms, worst,
                     allowed);
}

}  // namespace ctrecon::reference
