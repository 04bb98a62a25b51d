#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "output/volume_target.hpp"

namespace ctrecon {

/// Everything that decides a job's result: its input files and its settings. The devices and the folders in which
/// the files lie are not part of it. A finished output stores a digest of the identity as `job_id`, and unfinished
/// work stores the facts themselves.
class JobIdentity {
 public:
  /// Makes the identity of a job whose input is in memory. Such a job is unknown, and cannot be resumed.
  JobIdentity() : facts_(Json::value_t::null) {}
  /// `settings` is one level of names and values. The input files, of which there must be at least one, count by
  /// their names, sizes and times, and by samples of their bytes.
  JobIdentity(Json settings, const std::vector<std::filesystem::path>& inputs);

  bool is_known() const { return !facts_.is_null(); }
  /// Returns the settings and a digest of the input files, as one flat JSON object.
  const Json& facts() const { return facts_; }
  /// Returns `record` with this job's `job_id` added. An unknown job adds nothing.
  Json with_job_id(const Json& record) const;
  /// Returns true if the output is complete and carries this job's `job_id`.
  bool made(const VolumeTarget& output) const;
  /// Works like made(), but throws InputError if something else has the output's name and `overwrite` is not set.
  bool has_finished(const VolumeTarget& output) const;
  /// Returns true if `facts`, which come from the unfinished work at `place`, are this job's. Otherwise it returns
  /// false if `overwrite` is set, and throws InputError with the differences if it is not.
  bool owns(const Json& facts, const std::filesystem::path& place, const Output& output) const;

 private:
  std::string settings_id() const;
  std::string input_id() const;
  std::string id() const { return settings_id() + "-" + input_id(); }
  /// Returns text that contains the output's record, or an empty string if the output is unreadable or incomplete.
  std::string record_of(const VolumeTarget& output) const;

  Json facts_;
};

}  // namespace ctrecon
