#pragma once

#include <memory>

#include "ctrecon/fdk.hpp"
#include "engine/faults.hpp"
#include "engine/streams.hpp"
#include "fdk/normalization.hpp"

namespace ctrecon {

/// FDK from any source to any sink. Every public form of FDK is a client of this one.
class Reconstruction {
 public:
  /// Checks the job and opens the devices. Throws InputError or DevicesBusy.
  Reconstruction(const Geometry& geometry, const Grid& grid, FdkOptions options, Normalization normalization = {},
                 FaultHook fault_hook = {});
  ~Reconstruction();

  /// Writes every voxel. The plan and the buffers are kept while the two kinds of storage stay the same.
  /// The report's times cover this call alone.
  RunReport run(const Source& source, Sink& sink);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ctrecon
