#pragma once

// Turns the settings with which a scan was read into its part of a job's record, and of a job's identity.

#include "scan/scan_contents.hpp"
#include "scan/setting.hpp"

namespace ctrecon {

/// Appends a setting for each option of the table that is stored as it was given. The crop and the views are stored
/// as the ranges that they select, so that two ways to write one selection are the same job.
void add_recorded_options(ScanOptions options, const Selection& selection, std::vector<Setting>& settings);

/// Returns the JSON object that an output stores: the scan's absolute path, its shape and all its settings.
Json scan_record(const std::filesystem::path& path, const ScanContents& scan, const std::vector<Setting>& settings);

/// Returns the JSON object that identifies the scan in a job's identity. It has the settings without the names of
/// folders, so that a job may move, and a digest of the angles or the vectors.
Json scan_facts(const std::filesystem::path& path, ScanOptions options, const ScanContents& scan,
                const std::vector<Setting>& settings);

}  // namespace ctrecon
