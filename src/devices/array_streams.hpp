#pragma once

#include <memory>

#include "engine/streams.hpp"

namespace ctrecon {

/// Messages name the two kinds of array with these words.
inline constexpr const char* kProjectionArray = "projections [view, row, column]";
inline constexpr const char* kVoxelArray = "voxels [z, y, x]";

/// Throws InputError if a caller's array is null, is marked as on the host but is not, or has another shape than
/// `expected`.
void check_array(ConstArrayView array, const Shape& expected, const char* what);

/// Returns whether the two arrays overlap in memory.
bool arrays_overlap(ConstArrayView a, ConstArrayView b);

/// Throws InputError if the two arrays overlap in memory.
void check_apart(ConstArrayView a, ConstArrayView b);

/// array_source() and array_sink() call check_array(), and then present a caller's array as a job's input or
/// output. The array may be on the host, on a GPU or spread.
std::unique_ptr<Source> array_source(ConstArrayView array, const Shape& expected,
                                     const char* what = kProjectionArray);
std::unique_ptr<Sink> array_sink(ArrayView array, const Shape& expected, const char* what = kVoxelArray,
                                 bool adds = false);

}  // namespace ctrecon
