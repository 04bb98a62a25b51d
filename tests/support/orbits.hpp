#pragma once

// Small scans of every kind that FDK takes.

#include "geometry/trajectory.hpp"
#include "support/jobs.hpp"

namespace ctrecon {

/// Returns an orbit of 56 x 32 pixels, which are 1 mm wide on the axis, after `change` has been applied to it.
template <class Change>
CircularOrbit orbit_with(Change change) {
  CircularOrbit orbit = plain_orbit(32, 56, 90);
  orbit.source_to_axis = 170;
  orbit.source_to_detector = 340;
  change(orbit);
  return orbit;
}

inline CircularOrbit helix_of(double pitch, double turns, Index views_per_turn = 90) {
  return orbit_with([&](CircularOrbit& orbit) {
    orbit.feed = 32 * pitch;
    orbit.angles =
        even_angles(std::llround(std::abs(turns) * static_cast<double>(views_per_turn)), 360 * turns, 17);
  });
}

inline Geometry stack_of(const CircularOrbit& orbit, const std::vector<double>& heights) {
  std::vector<View> views;
  for (const double height : heights) {
    const Geometry raised = moved(Geometry(orbit), Eigen::Isometry3d(Eigen::Translation3d(0, 0, height)));
    views.insert(views.end(), raised.views().begin(), raised.views().end());
  }
  return Geometry(orbit).with_views(orbit.rows, orbit.columns, views);
}

inline Geometry leaning(const Geometry& geometry) {
  return moved(geometry, Eigen::Translation3d(1, -2, 1) * Eigen::AngleAxisd(0.3, Eigen::Vector3d(0.6, 0.8, 0)) *
                             Eigen::Isometry3d::Identity());
}

struct NamedScan {
  const char* name;
  Geometry geometry;
};

/// Returns scans that all see a cylinder of 20 mm radius and 16 mm height about their middle from all directions.
inline std::vector<NamedScan> complete_scans() {
  const auto circle = [](auto change) { return Geometry(orbit_with(change)); };
  const auto helix = [](double pitch, double turns, auto change) {
    CircularOrbit orbit = helix_of(pitch, turns);
    change(orbit);
    return Geometry(orbit);
  };
  const auto as_it_is = [](CircularOrbit& /*orbit*/) {};
  const auto parallel = [](CircularOrbit& orbit) {
    orbit.beam = Beam::parallel;
    orbit.pixel_width = orbit.pixel_height = 1;
  };
  const auto curved = [](CircularOrbit& orbit) { orbit.detector_shape = DetectorShape::cylinder; };
  const auto rolled = [](double roll) {
    return [roll](CircularOrbit& orbit) {
      orbit.rows = 56;
      orbit.roll = roll;
    };
  };
  const auto askew = [](CircularOrbit& orbit) {
    orbit.center_column = 29.3;
    orbit.center_row = 17.1;
    orbit.roll = 0.8;
    orbit.detector_yaw = 3;
  };
  const auto short_scan = [](CircularOrbit& orbit) { orbit.angles = even_angles(70, -210); };
  const auto half_fan = [](CircularOrbit& orbit) {
    orbit = {170, 340, 44, 48, 2, 2, 14.2, {}, 7, even_angles(120)};
  };
  const Geometry flat = circle(as_it_is);
  return {{"helix", helix(1, 2.5, as_it_is)},
          {"left-handed helix", helix(-1.3, 2, as_it_is)},
          {"helix that turns backward", helix(0.3, -4, as_it_is)},
          {"helix on an askew detector", helix(0.8, 2.5, askew)},
          {"parallel helix", helix(1.2, 2, parallel)},
          {"helix on a cylinder", helix(1, 2.5, curved)},
          {"leaning helix", leaning(helix(1, 2.5, as_it_is))},
          {"leaning circle", leaning(circle(rolled(0)))},
          {"roll of 25 degrees", circle(rolled(25))},
          {"roll of 90 degrees", circle(rolled(-90))},
          {"rolled half fan", circle(half_fan)},
          {"tilted detector", circle([](CircularOrbit& orbit) { orbit.detector_tilt = 25; })},
          {"cylinder", circle(curved)},
          {"cylinder about another axis", Geometry(32, 56, flat.views(), Beam::cone, 200)},
          {"stack", stack_of(orbit_with(as_it_is), {19, -21, 0})},
          {"stack of short scans", stack_of(orbit_with(short_scan), {-10, 11})},
          {"stack of parallel beams", stack_of(orbit_with(parallel), {-13, 12})}};
}

}  // namespace ctrecon
