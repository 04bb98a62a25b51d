#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "ctrecon/fdk.hpp"
#include "ctrecon/projector.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

enum class Method { sirt, os_sart, cgls, fista_tv, pwls };

/// Takes the number of a finished iteration, from 1, and its residual. Return false to stop there with that result.
using IterationCallback = std::function<bool(Index iteration, double residual)>;

/// Takes the number of a finished iteration and the caller's own array x, which holds the current volume. Return
/// false to stop there with that result.
using VolumeCallback = std::function<bool(Index iteration, ConstArrayView x)>;

/// Replaces the caller's own array x, which holds the current volume, by argmin |v - x|^2 / 2 + step g(v) for a
/// penalty g, or by a denoised x. On a GPU, its work must be finished or in the default stream when it returns.
using ProximalStep = std::function<void(ArrayView x, double step)>;

/// An option that the method cannot honor is an InputError.
struct SolverOptions {
  Method method = Method::cgls;
  /// The default is 100 for sirt, 10 for os_sart, 20 for cgls and 100 for fista_tv. By default pwls stops by
  /// itself.
  std::optional<Index> iterations{};
  /// Allows no voxel below 0. cgls refuses this option, and pwls always applies it unless `lower_bound` is set.
  bool non_negative = false;
  /// The number of ordered subsets. By default os_sart has one for every 4 views, and at most 32. By default pwls
  /// has one for every 6 views and at most 10, but more if a subset would otherwise have over 64 views.
  std::optional<Index> subsets{};
  /// Says how far the total variation of fista_tv may move a voxel in one iteration, as a fraction of the mean
  /// attenuation along the rays. It has no unit, and its default is 0.002.
  std::optional<double> tv_weight{};
  IterationCallback on_iteration{};
  ProgressCallback on_progress{};
  /// The strength of the penalty of pwls, without a unit. By default it is chosen from the data.
  std::optional<double> smoothness{};
  /// The least and the greatest value that a voxel may take, in 1/mm. cgls refuses both bounds.
  std::optional<double> lower_bound{};
  std::optional<double> upper_bound{};

  // iterate_to_file() chooses its own grid, and so refuses the remaining options.

  /// The weight of each sample's squared misfit, with the shape of b. The default is exp(-b) for pwls, and 1 for
  /// the other methods.
  std::optional<ConstArrayView> weights{};
  /// An array with the shape of x. Voxels at which it is 0 are held at 0.
  std::optional<ConstArrayView> support{};
  /// The solver calls this after each update of x, in place of its own penalty. If `tv_weight` or `smoothness` is
  /// set too, both apply. cgls refuses a proximal step.
  ProximalStep proximal_step{};
  VolumeCallback on_volume{};
};

/// Solves A x = b, from the values that x holds; pwls replaces an x of zeros by a start of its own. Returns
/// |b - A x| / |b| after each iteration, over the samples that have a weight. Each array may be on the host,
/// spread, or on a GPU and ready in its default stream. The solver works where Projector::spread says, or in the
/// places of b and x if both were spread with room for all its vectors. x holds the current volume during
/// `on_iteration` and `on_volume`, and the solver goes on from any change that they make. x is complete when it
/// returns, and holds no meaningful values after an exception.
std::vector<double> solve(Projector& A, ConstArrayView b, ArrayView x, const SolverOptions& options = {});

enum class Start {
  zero,
  fdk,
  automatic,  ///< FDK for pwls if FDK can take the scan, and otherwise zero
};

struct IterateOptions {
  ProjectorOptions projector{};
  SolverOptions solver{};
  Start start = Start::automatic;
  /// The mask applies to the result alone, and not to the iterations.
  Mask mask = Mask::none;
  /// The least time between two checkpoints, for Output::resume. The default is 60, or more if writing the
  /// checkpoints would take over a twentieth of the time.
  std::optional<double> checkpoint_seconds{};
  /// See FdkOptions::hounsfield. It applies to the result alone.
  std::optional<double> hounsfield{};
  /// If this is true, `footprint` takes the place of `interpolated` for pwls, and for voxels that are finer than
  /// the spacing of the rays, wherever it can serve the scan.
  bool auto_model = true;
  /// If this is true, the solver also solves for the object outside the grid, as far as the rays pass through it.
  /// Turn it off only if the grid is known to hold the whole object.
  bool surroundings = true;
};

/// Solves for a scan's line integrals, and writes the volume file. Neither has to fit in memory, as vectors
/// spill to scratch files in the output's folder. Returns the residuals, or an empty list if Output::resume found
/// the output complete.
std::vector<double> iterate_to_file(const Scan& scan, const Grid& grid, const Output& output,
                                    const IterateOptions& options = {});

}  // namespace ctrecon
#pragma GCC visibility pop
