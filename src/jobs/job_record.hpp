#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "jobs/job_outline.hpp"
#include "options/option_values.hpp"
#include "output/job_identity.hpp"
#include "output/warning_log.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {

/// Adds the options that belong to a job's identity to its facts.
void add_identity_options(const std::vector<OptionValue>& options, Json& facts);

/// Everything that a command is asked to do.
struct JobSettings {
  /// The command or, for `iterate`, its solver.
  std::string_view method;
  Scan scan;
  /// The grid of the volume that the job writes or reads.
  std::optional<Grid> grid{};
  std::vector<OptionValue> options{};
  /// The options of a volume's output. Only those that change the result count.
  std::vector<OptionValue> output_options{};
  /// The volume file that the job reads, and all files that hold its voxels.
  std::filesystem::path volume_file{};
  std::vector<std::filesystem::path> volume_files{};
};

/// Derives from a job's settings both the record that its output stores and the identity by which a later run
/// recognizes its work. The table of options decides which values enter each.
class JobRecord {
 public:
  /// It reads samples of the input files for the identity. Throws InputError if one has changed since the scan was
  /// opened.
  explicit JobRecord(JobSettings settings);

  /// Returns all files that the job reads.
  const std::vector<std::filesystem::path>& inputs() const { return inputs_; }
  const JobIdentity& identity() const { return identity_; }

  /// Returns the record without the job's identity. `results` are values that only the run could tell, and replace
  /// settings of the same name.
  Json json_without_id(const Json& results = Json::object()) const;
  /// Returns the record with its `job_id`, which marks an output as the whole result of this job.
  Json json(const Json& results = Json::object()) const;

  /// Returns a log for the job's notices, which starts with the warnings that opening the scan gave.
  WarningLog log(const NoticeCallback& on_notice, const Output& output) const;
  /// Returns an outline that says whether the output is done, and what is known of warnings, but has no costs.
  JobOutline outline_of(const VolumeTarget& output) const;
  /// Throws InputError if an input file has changed since it was opened.
  void check_inputs() const { states_.check_unchanged(); }

 private:
  JobSettings settings_;
  std::vector<std::filesystem::path> inputs_;
  InputStates states_;
  JobIdentity identity_;
};

}  // namespace ctrecon
