#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ctrecon/fdk.hpp"
#include "ctrecon/solvers.hpp"
#include "scan/setting.hpp"

namespace ctrecon {

/// The resolved settings of a scan, as a JSON object.
Json scan_record(const std::filesystem::path& path, const Shape& shape, const std::vector<Setting>& settings);

struct ScanFile;

/// See ScanContents::facts.
Json scan_facts(const std::filesystem::path& path, const ScanOptions& options, const ScanFile& scan);

/// The JSON object in which a volume file says how it was made. `scan` is a scan_record.
Json convert_record(const Json& scan);
Json fdk_record(const Json& scan, const Grid& grid, const FdkOptions& options);
Json backproject_record(const Json& scan, const Grid& grid, const BackprojectOptions& options);
Json project_record(const std::filesystem::path& volume, const Grid& grid, const Json& like,
                    const ProjectorOptions& options);
/// The solver's options must have their defaults filled in. There are no residuals before it has run.
Json iterate_record(const Json& scan, const Grid& grid, const IterateOptions& options,
                    const std::vector<double>& residuals);

}  // namespace ctrecon
