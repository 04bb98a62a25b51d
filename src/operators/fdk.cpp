#include "ctrecon/fdk.hpp"

#include "devices/array_streams.hpp"
#include "operators/reconstruction.hpp"

namespace ctrecon {

struct Fdk::State {
  State(const Geometry& geometry, const Grid& grid, const FdkOptions& options)
      : scan_shape(geometry.shape()), volume_shape(grid.shape()), reconstruction(geometry, grid, options) {}

  Shape scan_shape;
  Shape volume_shape;
  Reconstruction reconstruction;
};

Fdk::Fdk(const Geometry& geometry, const Grid& grid, const FdkOptions& options)
    : state_(std::make_unique<State>(geometry, grid, options)) {}
Fdk::Fdk(Fdk&& other) noexcept = default;
Fdk& Fdk::operator=(Fdk&& other) noexcept = default;
Fdk::~Fdk() = default;

RunReport Fdk::operator()(ConstArrayView line_integrals, ArrayView volume, Index /*batch*/) {
  const std::unique_ptr<Source> source = array_source(line_integrals, state_->scan_shape);
  const std::unique_ptr<Sink> sink = array_sink(volume, state_->volume_shape);
  check_apart(line_integrals, volume);
  return state_->reconstruction.run(*source, *sink);
}

}  // namespace ctrecon
