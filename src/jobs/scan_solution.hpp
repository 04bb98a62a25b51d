#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "scan/prepared_scan.hpp"
#include "solvers/domain.hpp"
#include "solvers/solve.hpp"

namespace ctrecon {

/// Runs a solver on a Scan. It finds the domain to solve on, reads the line integrals and their weights into the
/// solver's places, and solves the surroundings and then the fine grid.
class ScanSolution {
 public:
  /// Reads a few views, and refuses a problem that not even the disk can hold. The solver's defaults must be filled
  /// in, and the scan and the options must outlive this object.
  ScanSolution(const Scan& scan, const Grid& wanted, const IterateOptions& options,
               const std::filesystem::path& scratch_folder);

  const solvers::Domain& domain() const { return domain_; }
  Model model() const { return projector_.model; }

  /// Reads the whole scan, and gives the warnings that this shows.
  void read();
  /// Call it after read(). It frees all vectors but the volume. `checkpoints` may be null.
  solvers::Solution solve(solvers::Checkpoints* checkpoints);
  /// Call it after solve(). The volume has the shape of the domain's grid.
  ConstArrayView volume() const { return x_.value(); }

 private:
  /// Returns the FDK that computes a first volume. Throws InputError if FDK cannot take the scan.
  Fdk starting_fdk(const Grid& grid, const NoticeCallback& on_notice) const;
  /// Solves with a projector. Its progress runs over the given part of the job's.
  solvers::Solution solve_with(Projector& A, ArrayView x, solvers::RunContext context, double first_fraction,
                               double last_fraction) const;
  void subtract_surroundings(double last_fraction, const solvers::RunContext& context);
  /// Returns a callback through which the caller can stop a step that counts as no progress.
  ProgressCallback standstill(double fraction_done) const;

  const Scan& scan_;
  const IterateOptions& options_;
  std::optional<PreparedScan> prepared_;
  const solvers::Domain domain_;
  ProjectorOptions projector_;
  std::optional<Projector> A_;
  Places places_;
  std::optional<Vector> b_;
  std::optional<Vector> weights_;
  std::optional<Vector> x_;
};

}  // namespace ctrecon
