#pragma once

/// The datasets of ctrecon's scan file, which is Data Exchange with an additional group, /geometry.
namespace ctrecon::scan_paths {

inline constexpr const char* kFrames = "/exchange/data";
inline constexpr const char* kFlats = "/exchange/data_white";
inline constexpr const char* kDarks = "/exchange/data_dark";
inline constexpr const char* kAngles = "/exchange/theta";
inline constexpr const char* kBeam = "/geometry/beam";
inline constexpr const char* kVectors = "/geometry/vectors";
inline constexpr const char* kDetectorShape = "/geometry/detector_shape";
inline constexpr const char* kDetectorRadius = "/geometry/detector_radius";
/// The units of the vectors of a cylindrical detector. A program that would take that detector for a flat one does
/// not know these units, and so refuses the file.
inline constexpr const char* kUnrolledUnits = "mm, on a cylindrical detector";
/// An attribute of the frames, which may say "line-integrals".
inline constexpr const char* kValues = "values";
inline constexpr long kNumbersPerView = 12;
/// The group of the orbit's scalars. Each has the name of its member of CircularOrbit.
inline constexpr const char* kScalars = "/geometry/";

}  // namespace ctrecon::scan_paths
