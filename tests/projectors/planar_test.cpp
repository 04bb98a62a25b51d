// Tests the operators for batches of 2D slices against the general ones, which other tests hold to the float64
// reference.

#include "projectors/planar_fdk.hpp"
#include "projectors/planar_projector.hpp"
#include "support/on_device.hpp"
#include "support/operators.hpp"

namespace ctrecon {
namespace {

using PlanarBatches = OnEachBackend;
CTRECON_RUN_ON_EACH_BACKEND(PlanarBatches);

struct PlanarScene {
  const char* name;
  Geometry geometry;
  Grid grid;
};

std::vector<PlanarScene> planar_scenes() {
  const auto fan = [](auto change) {
    CircularOrbit orbit = plain_orbit(1, 45, 24);
    change(orbit);
    return Geometry(orbit);
  };
  const Geometry plain = fan([](CircularOrbit& orbit) { orbit.center_column = 20.3; });
  return {{"fan", plain, plain_grid(37, 41, 1)},
          {"turned and oblong voxels", plain, Grid({21, 50, 1}, {2.3, 0.4, 1}, {3, -2, 0}, {0, 0, 25})},
          {"curved", fan([](CircularOrbit& orbit) { orbit.detector_shape = DetectorShape::cylinder; }),
           plain_grid(37, 41, 1)},
          // Some of these rays run along the faces of the voxels, and some through their corners.
          {"parallel", fan([](CircularOrbit& orbit) { orbit.beam = Beam::parallel; }), plain_grid(40, 40, 1)},
          {"more views than a launch takes", Geometry(plain_orbit(1, 8, 1000)), plain_grid(6, 5, 1)}};
}

/// Applies the general kernels to each item. They are made to run by a second, empty slice above the first.
Array item_by_item(const PlanarScene& scene, const Kind& kind, const Array& input, const std::vector<Index>& views,
                   Index batch) {
  const Grid& flat = scene.grid;
  const Grid thick(flat.size() + GridSize(0, 0, 1), flat.voxel_size(),
                   flat.center() + Eigen::Vector3d(0, 0, flat.voxel_size().z() / 2), flat.rotation());
  Projector general(thick, scene.geometry, quietly_on("cpu", kind.model));
  Array volume(thick.shape());
  Array scan({views.empty() ? scene.geometry.shape()[0] : std::ssize(views), 1, scene.geometry.columns()});
  const bool is_forward = kind.operation == OperatorKind::forward;
  const ArrayView from = is_forward ? volume.slab(0) : ArrayView(scan);
  const ArrayView to = is_forward ? ArrayView(scan) : volume.slab(0);
  Array output({batch * to.shape[0], to.shape[1], to.shape[2]});
  for (Index item = 0; item < batch; ++item) {
    std::copy_n(input.data() + item * from.size(), from.size(), from.data);
    is_forward ? general.forward(volume, scan, {.views = views}) : general.adjoint(scan, volume, {.views = views});
    std::copy_n(to.data, to.size(), output.data() + item * to.size());
  }
  return output;
}

void expect_the_general_result(Projector& A, const PlanarScene& scene, const Kind& kind, Index batch,
                               const std::vector<Index>& views) {
  const Index view_count = views.empty() ? scene.geometry.shape()[0] : std::ssize(views);
  const Shape scans{batch * view_count, 1, scene.geometry.columns()};
  const Shape slices{batch, scene.grid.shape()[1], scene.grid.shape()[2]};
  const bool is_forward = kind.operation == OperatorKind::forward;
  const Array input = reference::noise_array(is_forward ? slices : scans, 0);
  Array output = poisoned(is_forward ? scans : slices);
  const CallOptions options{.views = views, .batch = batch};
  is_forward ? A.forward(input, output, options) : A.adjoint(input, output, options);
  EXPECT_LT(largest_difference(output, item_by_item(scene, kind, input, views, batch)), kSplitTolerance)
      << scene.name << ", " << kind.name << ", " << batch << " slices, " << view_count << " views";
}

TEST_P(PlanarBatches, EachSliceEqualsThatOfTheGeneralKernels) {
  for (const PlanarScene& scene : planar_scenes()) {
    for (const Kind& kind : kMatchedKinds) {
      ASSERT_TRUE(PlanarProjector::serves(scene.geometry, scene.grid, kind.model)) << scene.name;
      Projector A(scene.grid, scene.geometry, quietly_on(devices(), kind.model));
      for (const Index batch : {1, 19, 3}) expect_the_general_result(A, scene, kind, batch, {});
      expect_the_general_result(A, scene, kind, 6, {17, 2, 2, 9});
    }
  }
}

TEST_P(PlanarBatches, ASplitEqualsTheWhole) {
  const PlanarScene scene = planar_scenes().front();
  for (const char* split : {"@:texture=16,@", "@:memory=1MiB"}) {
    for (const Kind& kind : kMatchedKinds) {
      Projector A(scene.grid, scene.geometry, quietly_on(devices(split), kind.model));
      expect_the_general_result(A, scene, kind, 41, {});
    }
  }
}

TEST_P(PlanarBatches, OtherOneRowScansRunItemByItem) {
  const Geometry geometry(plain_orbit(1, 45, 24));
  const PlanarScene around_the_source{"around the source", geometry, plain_grid(30, 30, 1, 9)};
  const PlanarScene above_the_rays{"above the rays", geometry, Grid({30, 30, 1}, {1, 1, 1}, {0, 0, 0.3})};
  for (const PlanarScene& scene : {around_the_source, above_the_rays}) {
    EXPECT_FALSE(PlanarProjector::serves(scene.geometry, scene.grid, Model::interpolated)) << scene.name;
    for (const Kind& kind : kMatchedKinds) {
      Projector A(scene.grid, scene.geometry, quietly_on(devices(), kind.model));
      expect_the_general_result(A, scene, kind, 3, {});
    }
  }
}

TEST_P(PlanarBatches, FdkAndItsTransposeEqualThoseOfSingleSlices) {
  const auto fan = [](auto change) {
    CircularOrbit orbit = plain_orbit(1, 45, 40);
    change(orbit);
    return Geometry(orbit);
  };
  const Grid grid({37, 50, 1}, {1.3, 0.8, 1}, {2, -1, 0}, {0, 0, 25});
  int turn = 0;
  for (const Geometry& geometry :
       {fan([](CircularOrbit& orbit) { orbit.center_column = 8.3; }),
        fan([](CircularOrbit& orbit) { orbit.angles = even_angles(40, -230); }),
        fan([](CircularOrbit& orbit) { orbit.angles = even_angles(40, 70); }),
        fan([](CircularOrbit& orbit) { orbit.beam = Beam::parallel; }),
        fan([](CircularOrbit& orbit) { orbit = {60, 70, 1, 4, 45, 1, {}, {}, 0, even_angles(40)}; })}) {
    const FdkOptions options{.filter = Filter::cosine,
                             .precision = Precision::exact,
                             .devices = devices(std::array{"@", "@:texture=16,@", "@:memory=2MiB"}[turn++ % 3]),
                             .on_notice = ignore_notice,
                             .extend_rows = false,
                             .limited_angle = true};
    ASSERT_TRUE(PlanarFdk::serves(FdkTables(geometry, grid, options)));
    Fdk fdk(geometry, grid, options);
    for (const Index batch : {2, 19}) {
      const Array scans = reference::noise_array({batch * 40, 1, geometry.columns()}, 0);
      const Array slices = reference::noise_array({batch, 50, 37}, 0);
      Array all_slices = poisoned(slices.shape());
      Array all_scans = poisoned(scans.shape());
      fdk(scans, all_slices, batch);
      fdk.adjoint(slices, all_scans, batch);
      Array single_slices(slices.shape());
      Array single_scans(scans.shape());
      for (Index item = 0; item < batch; ++item) {
        fdk(scans.slab(40 * item, 40), single_slices.slab(item));
        fdk.adjoint(slices.slab(item), single_scans.slab(40 * item, 40));
      }
      EXPECT_LT(largest_difference(all_slices, single_slices), kSplitTolerance) << turn << ", " << batch;
      EXPECT_LT(largest_difference(all_scans, single_scans), kSplitTolerance) << turn << ", " << batch;
    }
  }
}

}  // namespace
}  // namespace ctrecon
