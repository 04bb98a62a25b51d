#pragma once

// In fast precision, the GPU's kernels that read shared memory treat a run of samples as evenly spaced on a
// straight line. These are the bounds within which they may do so.

namespace ctrecon {

/// A straight run spans at most this many pixels or voxels along each axis of the image that it samples.
inline constexpr int kLongestStraightRun = 60;
/// No sample may lie farther than this many pixels or voxels from its place on the straight line. That is the
/// largest error of the texture unit, which interpolates in steps of 1/256.
inline constexpr double kStraightnessTolerance = 1.0 / 512;

}  // namespace ctrecon
