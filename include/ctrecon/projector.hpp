#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "ctrecon/array.hpp"
#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"
#include "ctrecon/model.hpp"
#include "ctrecon/output.hpp"
#include "ctrecon/run.hpp"
#include "ctrecon/scan.hpp"
#include "ctrecon/vector.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

struct ProjectorOptions {
  Model model = Model::interpolated;
  /// `fast` lets a GPU's texture unit interpolate, in the interpolated forward projection and in the unmatched
  /// backprojection. All other operations, and all of 2D slices but that backprojection, are always exact.
  Precision precision = Precision::fast;
  /// The next three members mean what those of FdkOptions do.
  std::string devices{};
  Index host_memory = 0;
  NoticeCallback on_notice{};
};

struct CallOptions {
  /// The array of projections holds just these views, in this order. An empty list means all views.
  std::vector<Index> views{};
  /// If this is set, the call adds to the output in place of overwriting it.
  bool accumulate = false;
  /// The cudaStream_t in whose order arrays on a GPU are used. Null is the default stream.
  void* stream = nullptr;
  ProgressCallback on_progress{};
  /// The arrays hold this many volumes and this many scans, one after another along their first axis. A GPU takes
  /// a whole batch of 2D slices in one launch. Other items run one after another.
  Index batch = 1;
};

/// The linear map A from attenuation in 1/mm to line integrals, built once and called often. It keeps its device
/// memory between calls. Use one object in one thread at a time.
///
/// Either array of a call may be on the host, on any GPU or spread. If both are on the one GPU of the device list
/// and there is no progress callback, the call only enqueues its work, as a kernel launch does. Otherwise it waits
/// for the stream, if an array is on a GPU, and returns when the output is complete. After an exception the output
/// holds no meaningful values.
class Projector {
 public:
  Projector(const Grid& grid, const Geometry& geometry, const ProjectorOptions& options = {});
  Projector(Projector&& other) noexcept;
  Projector& operator=(Projector&& other) noexcept;
  ~Projector();

  const Grid& grid() const;
  const Geometry& geometry() const;
  const ProjectorOptions& options() const;

  /// projections = A volume
  void forward(ConstArrayView volume, ArrayView projections, const CallOptions& options = {});
  /// volume = A' projections, with the very weights of `forward`.
  void adjoint(ConstArrayView projections, ArrayView volume, const CallOptions& options = {});
  /// Backprojects voxel by voxel, which is faster than `adjoint`, and close to it on smooth projections. It is not
  /// the adjoint of any model. Throws InputError unless the detector is flat, and the volume lies wholly ahead of
  /// each source.
  void unmatched_backproject(ConstArrayView projections, ArrayView volume, const CallOptions& options = {});

  /// Returns where to keep this many vectors with the shape of the volume, and with the shape of the scan. They are
  /// spread over the listed GPUs, and what is left over goes to the host, up to `host_memory`, and then to scratch
  /// files. The default scratch folder is the system's temporary one. If one GPU or the host is the best place for
  /// all of them, both places are dense. Call it before making the vectors, because it counts the memory that is
  /// free now.
  Places spread(Index volumes, Index scans, const std::filesystem::path& scratch_folder = {});
  /// Returns where to keep dense vectors with this many values in all: on a listed GPU if they fit beside the
  /// projector's own buffers, and else on the host. Throws InputError if the host cannot hold them either.
  Place place_for(Index values) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct ProjectOptions {
  ProjectorOptions projector{};
  ProgressCallback on_progress{};
};

/// Projects a volume file into a scan file with the geometry of `like`. Neither has to fit in memory.
RunReport project_to_file(const std::filesystem::path& volume, const Scan& like, const Output& output,
                          const ProjectOptions& options = {});

struct BackprojectOptions {
  ProjectorOptions projector{};
  /// If this is set, Projector::unmatched_backproject takes the place of the adjoint.
  bool unmatched = false;
  ProgressCallback on_progress{};
};

/// Backprojects a scan's line integrals into a volume file. Neither has to fit in memory.
RunReport backproject_to_file(const Scan& scan, const Grid& grid, const Output& output,
                              const BackprojectOptions& options = {});

}  // namespace ctrecon
#pragma GCC visibility pop
