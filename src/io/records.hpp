#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ctrecon/fdk.hpp"
#include "ctrecon/solvers.hpp"
#include "io/setting.hpp"

namespace ctrecon {

/// The resolved settings of a scan, as a JSON object.
std::string scan_record(const std::filesystem::path& path, const Shape& shape,
                        const std::vector<Setting>& settings);

struct ScanFile;

/// See ScanContents::facts_json.
std::string scan_facts(const std::filesystem::path& path, const ScanOptions& options, const ScanFile& scan);

/// The JSON object in which a volume file says how it was made. `scan` is a scan_record.
std::string convert_record(const std::string& scan);
std::string fdk_record(const std::string& scan, const Grid& grid, const FdkOptions& options);
std::string backproject_record(const std::string& scan, const Grid& grid, const BackprojectOptions& options);
std::string project_record(const std::filesystem::path& volume, const Grid& grid, const std::string& like,
                           const ProjectorOptions& options);
/// The solver's options must have their defaults filled in. There are no residuals before it has run.
std::string iterate_record(const std::string& scan, const Grid& grid, const IterateOptions& options,
                           const std::vector<double>& residuals);

}  // namespace ctrecon
