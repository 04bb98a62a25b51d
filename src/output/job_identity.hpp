#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "files/input_states.hpp"
#include "output/volume_target.hpp"

namespace ctrecon {

/// Hashes the name, size and modification time of each file, and up to 8 samples of 1 KiB from it. Hashing whole
/// files would take as long as the job. The samples tell apart the scans of an archive, whose files may well share
/// their names, sizes and times. The digest depends neither on the order of the files nor on their folders.
std::string digest_of_files(const std::vector<std::filesystem::path>& files);

/// Returns the shape of the volume that a job's facts, or the grid in a record, describe. A scan has none.
std::optional<Shape> volume_shape_in(const Json& facts);

/// Returns the text of the output's record, or an empty string if the output is unreadable or lacks voxels of the
/// volume that `facts` describe.
std::string whole_record_text(const VolumeTarget& output, const Json& facts);

/// Everything that decides a job's result: its input files and its settings. The devices and the folders in which
/// the files lie are not part of it. A finished output stores a digest of the identity as `job_id`, and unfinished
/// work stores the facts themselves, with the revision of the methods that computed it.
class JobIdentity {
 public:
  /// Makes the identity of a job whose input is in memory. Such a job is unknown, and cannot be resumed.
  JobIdentity() : facts_(Json::value_t::null) {}
  /// `settings` is one level of names and values. The input files, of which there must be at least one, count by
  /// their names, sizes and times, and by samples of their bytes. `states` are those in which the files were
  /// opened.
  JobIdentity(Json settings, const std::vector<std::filesystem::path>& inputs, InputStates states = {});
  /// Returns the job that stored `facts` in unfinished work, or nothing if its methods were of another revision.
  static std::optional<JobIdentity> of_work(Json facts);

  bool is_known() const { return !facts_.is_null(); }
  /// Returns the settings, a digest of the input files and the revision of the methods, as one flat JSON object.
  const Json& facts() const { return facts_; }
  /// Throws InputError if an input file has changed since it was opened. Any thread may call it.
  void check_inputs() const { states_.check_files(); }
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

  Json facts_;
  InputStates states_;
};

}  // namespace ctrecon
