#pragma once

/// The datasets of ctrecon's scan file, which is Data Exchange with an additional group, /geometry.
namespace ctrecon::scan_paths {

inline constexpr const char* kFrames = "/exchange/data";
inline constexpr const char* kFlats = "/exchange/data_white";
inline constexpr const char* kDarks = "/exchange/data_dark";
inline constexpr const char* kAngles = "/exchange/theta";
inline constexpr const char* kBeam = "/geometry/beam";
inline constexpr const char* kVectors = "/geometry/vectors";
/// An attribute of the frames, which may say "line-integrals".
inline constexpr const char* kValues = "values";
inline constexpr long kNumbersPerView = 12;
/// The group of the orbit's scalars. Each has the name of its member of CircularOrbit.
inline constexpr const char* kScalars = "/geometry/";

}  // namespace ctrecon::scan_paths
