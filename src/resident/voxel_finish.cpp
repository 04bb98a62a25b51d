#include "resident/voxel_finish.hpp"

#include "base/host_limits.hpp"
#include "base/tasks.hpp"

namespace ctrecon {

void finish_voxels(const FdkOperation& fdk, const Grid& grid, const MetalModel* metal, const SteppedBox& voxels,
                   Array& sums) {
  constexpr Index kLinesPerTask = 64;
  const SeenVoxels& mask = fdk.tables.mask;
  const Rescaling units = fdk.rescaling.value_or(Rescaling{});
  const Box near_metal = metal != nullptr ? voxels_near_metal(*metal, grid) : Box{};
  const Box all = whole(sums.shape());
  const std::vector<Range> bands = cut(all.y, all.x.size() > 1 ? kLinesPerTask : all.y.size());
  run_tasks(all.z.size() * std::ssize(bands), kUnlimited, {}, [&](Index task) {
    const Index slice = task / std::ssize(bands);
    const Range lines = bands[task % std::ssize(bands)];
    const Box band = voxels.part({all.x, lines, {slice, slice + 1}}).box;
    const std::vector<Range> spans = mask.spans(band, band.z.begin);
    std::vector<float> of_metal(band.x.size());
    for (Index line = lines.begin; line < lines.end; ++line) {
      const Index y = voxels.box.y.begin + line * voxels.step;
      if (metal != nullptr) std::ranges::fill(of_metal, 0.0F);
      if (const Box own{band.x, {y, y + 1}, band.z}; !intersection(own, near_metal).empty())
        add_metal(*metal, grid, own, of_metal.data());
      const Range seen = spans.empty() ? band.x : spans[y - band.y.begin];
      for (Index i = 0; i < all.x.size(); ++i) {
        const Index x = band.x.begin + i * voxels.step;
        const bool is_kept =
            seen.contains(x) && mask.cylinder().contains(static_cast<double>(x), static_cast<double>(y));
        float& value = sums(slice, line, i);
        value = units.of(is_kept ? value + of_metal[x - band.x.begin] : 0);
      }
    }
  });
}

}  // namespace ctrecon
