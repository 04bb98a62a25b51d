#pragma once

#include <optional>

#include "base/stop_token.hpp"
#include "operators/reconstruction.hpp"

namespace ctrecon {

/// Reconstructs the whole field of view of a reduced copy on the CPU. It uses FDK, or OS-SART for a helix.
class CoarseReconstruction {
 public:
  /// Throws InputError if neither method suits the scan.
  CoarseReconstruction(const Geometry& geometry, const StopToken& stop);

  /// Returns an upper bound on the host memory that this class takes, beside the arrays of a call.
  static Index host_bytes(const Geometry& geometry);

  const Grid& grid() const { return grid_; }
  void operator()(const Array& line_integrals, Array& volume);

 private:
  void solve_helix(const Array& line_integrals, Array& volume) const;

  Geometry geometry_;
  Grid grid_;
  StopToken stop_;
  std::optional<Reconstruction> fdk_;
};

}  // namespace ctrecon
