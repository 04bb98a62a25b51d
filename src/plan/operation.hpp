#pragma once

#include <optional>
#include <vector>

#include "base/rescaling.hpp"
#include "plan/buffers.hpp"
#include "plan/limit.hpp"
#include "plan/part.hpp"

namespace ctrecon {

struct Job;

/// Describes one of the kernels among which an operation chooses.
struct KernelTraits {
  /// Plans and reports show this name. It is empty if the operation has no choice to report.
  const char* name = "";
  /// The kernel is about this many times as fast as the operation's kernel 0.
  double speed_up = 1;
  /// The number of views that share one layer of the input texture.
  Index views_per_layer = 1;
  /// The kernel takes as long for fewer slices as for the next multiple of this number.
  Index slices_at_once = 1;
};

/// The figures from which the planner estimates an operation's time on a device.
struct Rates {
  /// The operation's speed as a fraction of Device::speed.
  double relative_speed = 1;
  /// Preparing one input sample on the device takes as long as this many voxel updates.
  double updates_per_sample = 0;
  double seconds_per_step = 0;
};

/// Declares all that the planner and the engine know about a projection or a backprojection: the input that a part
/// needs, the buffers, and the cost. The functions are pure, and touch no device.
class Operation {
 public:
  virtual ~Operation() = default;

  const Box& input() const { return writes_scan ? volume : scan; }
  const Box& output() const { return writes_scan ? scan : volume; }
  Index views() const { return scan.z.size(); }

  /// Returns the part that computes this box of the output.
  virtual Part part_of(const Box& output) const = 0;
  /// Returns a box that holds all of the output to which this box of the input contributes.
  virtual Box output_met(const Box& /*input*/) const { return output(); }
  /// Cuts a part's input, which must not be empty, into steps that fit the buffers and cover the input exactly. The
  /// slowest axis is z, so that a compressed source is read in order.
  virtual std::vector<StepInput> steps_of(const Buffers& buffers, const Part& part) const = 0;
  /// Estimates the number of steps in which the buffers take a box of the input, without listing the steps.
  virtual Index count_steps(const Buffers& buffers, const Box& input) const = 0;

  /// Returns the fastest kernel that the device can run on parts of this shape, whatever memory it takes.
  virtual int fastest_kernel(const Job& /*job*/, const Device& /*device*/, const Shape& /*part*/) const {
    return 0;
  }
  virtual KernelTraits kernel_traits(int /*kernel*/) const { return {}; }
  /// Chooses the size of a step and the scratch space. On entry, `buffers` holds the tiles, the largest window of
  /// any part, and the fastest kernel, which may be replaced by one that needs less memory.
  virtual void size_steps(const Job& job, const Budget& budget, Buffers& buffers) const = 0;
  virtual InputBytes input_bytes(const Job& job, const Device& device, const Buffers& buffers) const = 0;
  /// Checks any limit that is the operation's own. The planner checks the memory and the texture's extent.
  virtual std::optional<Excess> own_excess(const Device& /*device*/, const Buffers& /*buffers*/) const {
    return std::nullopt;
  }
  /// Returns the host memory of the operation's tables, apart from those with one small entry for each view.
  virtual Index host_bytes() const { return 0; }

  /// Returns whether a GPU can hold steps that are ready to be added; see Buffers::held_steps.
  virtual bool can_hold_steps() const { return false; }

  virtual Rates rates(const Device& device) const = 0;
  /// Returns the time that a kernel takes for this box of the output, relative to a box of the same size that
  /// every view sees. Voxels that are masked or that fall beside the detector cost less.
  virtual double load(const Box& /*output*/, int /*kernel*/) const { return 1; }

  Box volume{};
  /// The views in use are counted from 0, also if they are a subset of the scan.
  Box scan{};
  /// Buffers are made for at least this many views, so that they serve any subset of a scan.
  Index views_to_allow_for = 0;
  /// True for a forward projection, and false for a backprojection.
  bool writes_scan = false;
  /// True if an interrupted run into a file can be resumed from its finished slabs.
  bool resumable = false;
  /// If set, the executor applies it to each part after the part's last step, also to a part without any input. The
  /// parts must then overwrite the sink, and not add to it.
  std::optional<Rescaling> rescaling{};
};

}  // namespace ctrecon
