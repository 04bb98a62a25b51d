#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ctrecon/array.hpp"
#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"
#include "ctrecon/output.hpp"
#include "ctrecon/run.hpp"
#include "ctrecon/scan.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

/// The window on the ramp filter, from the sharpest to the smoothest.
enum class Filter { ram_lak, shepp_logan, cosine, hamming, hann };

enum class Mask {
  fov,  ///< voxels are 0 unless every view that they need sees them, which cuts a cone from each end
  none,
  cylinder,  ///< only voxels beyond the field of view's radius are 0, whatever their height
};

struct FdkOptions {
  Filter filter = Filter::ram_lak;
  /// The filter ends at this fraction of the detector's Nyquist frequency. It must be above 0 and at most 1.
  double cutoff = 1;
  Mask mask = Mask::fov;
  Precision precision = Precision::fast;
  /// The devices to use, such as "0:memory=8GiB:sms=32,1,cpu". If the list is empty, the variable CTRECON_DEVICES
  /// gives it. Without that variable the job takes every usable GPU, or else the CPU.
  std::string devices{};
  /// Caps the library's buffers in host memory, in bytes. The value 0 means half of what the machine or its cgroup
  /// allows.
  Index host_memory = 0;
  ProgressCallback on_progress{};
  NoticeCallback on_notice{};
  /// Continues rows that the object overfills, so that there is no bright rim. Without it FDK is linear, but for
  /// rounding.
  bool extend_rows = true;
  /// The attenuation of water in 1/mm. If it is set, the volume is in Hounsfield units, 1000 (mu / water - 1), and
  /// masked voxels are -1000.
  std::optional<double> hounsfield{};
  /// Takes any arc, or a tomosynthesis, with a warning. The views that are missing count as zero.
  bool limited_angle = false;
  /// A window of the caller's own, which multiplies the spectrum of `filter`. It has two gains or more, at evenly
  /// spaced frequencies from 0 to the detector's Nyquist frequency, and is linear between them.
  std::vector<double> filter_gains{};
};

/// Reconstructs a circle, an arc, a stack of circles or a helix by filtered backprojection, in 1/mm. It is built
/// once and called often. The method and its weights follow from the geometry. It keeps its device memory between
/// calls. Use one object in one thread at a time.
class Fdk {
 public:
  Fdk(const Geometry& geometry, const Grid& grid, const FdkOptions& options = {});
  Fdk(Fdk&& other) noexcept;
  Fdk& operator=(Fdk&& other) noexcept;
  ~Fdk();

  /// Overwrites `volume`, and returns when it is complete. Either array may be on the host or on any GPU;
  /// work of the caller's that touches them must have finished, or be on the default stream.
  /// For `batch`, see CallOptions::batch. A batch of 2D slices runs at once only if FDK is linear and the detector
  /// flat, and its samples are then not repaired.
  RunReport operator()(ConstArrayView line_integrals, ArrayView volume, Index batch = 1);
  /// Applies the transpose of the reconstruction, which is what gradients need. It overwrites `line_integrals`, and
  /// takes its arrays as the reconstruction does. Throws InputError unless FDK is linear, which means that
  /// `extend_rows` is false and `hounsfield` is not set.
  void adjoint(ConstArrayView volume, ArrayView line_integrals, Index batch = 1);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Reconstructs a scan into host memory.
Array fdk(const Scan& scan, const Grid& grid, const FdkOptions& options = {});

/// Reconstructs a scan into a volume file; neither has to fit in memory.
/// Finished slices outlast a failure or a stop, for Output::resume.
RunReport fdk_to_file(const Scan& scan, const Grid& grid, const Output& output, const FdkOptions& options = {});

struct PlanOptions {
  std::filesystem::path machine{};  ///< a JSON machine description; if empty, this machine
  Format format = Format::text;
};

/// Explains how fdk_to_file would split the job. It reads no frames.
std::string plan(const Scan& scan, const Grid& grid, const FdkOptions& options = {},
                 const PlanOptions& plan_options = {});

}  // namespace ctrecon
#pragma GCC visibility pop
