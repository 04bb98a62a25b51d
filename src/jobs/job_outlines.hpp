#pragma once

// What each job into a file will do, worked out without running it. All of these throw InputError.

#include <optional>

#include "ctrecon/solvers.hpp"
#include "output/job_identity.hpp"
#include "plan/job.hpp"

namespace ctrecon {

JobIdentity identity_of(const Scan& scan, const Grid& grid, const Output& output, const FdkOptions& options);
JobIdentity identity_of(const Scan& scan, const Grid& grid, const Output& output, const IterateOptions& options);
JobIdentity identity_of(const Scan& scan, const Grid& grid, const Output& output,
                        const BackprojectOptions& options);
JobIdentity identity_of(const std::filesystem::path& volume, const Scan& like, const ProjectorOptions& options);
/// For convert_scan.
JobIdentity identity_of(const Scan& scan);

/// Whether that command, such as "fdk", may have written the file or folder.
bool is_result_of(const std::string& command, const std::filesystem::path& output);

struct JobOutline {
  /// See JobIdentity::has_finished.
  bool is_done = false;
  /// Only FDK is planned ahead. The others stream in little memory, and take the time of these voxel updates.
  std::optional<Job> fdk{};
  double forward_updates = 0;
  double adjoint_updates = 0;
  /// What it holds in host memory beside the buffers that it plans.
  Index held_bytes = 0;
  Index read_bytes = 0;
  Index written_bytes = 0;
  /// Whether it may replace what exists.
  bool overwrites = false;
};

JobOutline outline_of(const Scan& scan, const Grid& grid, const Output& output, const FdkOptions& options);
JobOutline outline_of(const Scan& scan, const Grid& grid, const Output& output, const IterateOptions& options);
JobOutline outline_of(const Scan& scan, const Grid& grid, const Output& output, const BackprojectOptions& options);
JobOutline outline_of(const std::filesystem::path& volume, const Scan& like, const Output& output,
                      const ProjectorOptions& options);
JobOutline outline_of(const Scan& scan, const Output& output);

}  // namespace ctrecon
