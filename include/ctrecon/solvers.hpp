#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "ctrecon/fdk.hpp"
#include "ctrecon/projector.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

enum class Method { sirt, os_sart, cgls, fista_tv };

/// Takes the number of a finished iteration, from 1, and its residual. Return false to stop there with that result.
using IterationCallback = std::function<bool(Index iteration, double residual)>;

/// An option that the method cannot honor is an InputError.
struct SolverOptions {
  Method method = Method::cgls;
  /// By default 100 for sirt, 10 for os_sart, 20 for cgls and 100 for fista_tv.
  std::optional<Index> iterations{};
  /// Not for cgls.
  bool non_negative = false;
  /// For os_sart. By default one for every 4 views, and at most 32.
  std::optional<Index> subsets{};
  /// For fista_tv: how far the total variation may move a voxel in one iteration, as a fraction of the mean
  /// attenuation along the rays. It has no unit. By default 0.002.
  std::optional<double> tv_weight{};
  IterationCallback on_iteration{};
  ProgressCallback on_progress{};
};

/// Solves A x = b, from the values that x holds. Returns |b - A x| / |b| after each iteration. Either array may be
/// on the host, spread, or on a GPU and ready in its default stream. The solver works where Projector::spread says,
/// or in the places of b and x if both were spread with room for all its vectors. x is complete when it returns,
/// and holds no meaningful values after an exception.
std::vector<double> solve(Projector& A, ConstArrayView b, ArrayView x, const SolverOptions& options = {});

enum class Start { zero, fdk };

struct IterateOptions {
  ProjectorOptions projector{};
  SolverOptions solver{};
  Start start = Start::zero;
  Mask mask = Mask::none;  ///< it applies to the result alone
  /// The least time between two checkpoints, for Output::resume. By default 60, or more if writing them would take
  /// over a twentieth of the time.
  std::optional<double> checkpoint_seconds{};
  /// See FdkOptions::hounsfield. It applies to the result alone.
  std::optional<double> hounsfield{};
};

/// Solves for a scan's line integrals, and writes the volume file. Neither has to fit in memory, as vectors
/// spill to scratch files in the output's folder. Returns the residuals, or none if Output::resume found the
/// output complete.
std::vector<double> iterate_to_file(const Scan& scan, const Grid& grid, const Output& output,
                                    const IterateOptions& options = {});

}  // namespace ctrecon
#pragma GCC visibility pop
