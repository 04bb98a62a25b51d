#pragma once

#include <memory>

#include "engine/streams.hpp"

namespace ctrecon {

/// A caller's array, on the host or on a GPU. Throws InputError if it is null, is not where it says, or has
/// another shape than `expected`.
std::unique_ptr<Source> array_source(ConstArrayView projections, const Shape& expected);
std::unique_ptr<Sink> array_sink(ArrayView volume, const Shape& expected);

}  // namespace ctrecon
