#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "output/volume_target.hpp"

namespace ctrecon {

/// All that decides a job's result: its input and its settings, but neither the devices nor the folders.
class JobIdentity {
 public:
  /// Of a job that cannot be told from any other, as its input is in memory.
  JobIdentity() : facts_(Json::value_t::null) {}
  /// `settings` is one level of names and values. The input files, of which there must be at least one, count by
  /// their names, sizes and times, and by samples of their bytes.
  JobIdentity(Json settings, const std::vector<std::filesystem::path>& inputs);

  bool is_known() const { return !facts_.is_null(); }
  /// One level of names and values.
  const Json& facts() const { return facts_; }
  /// The record with this job's `job_id`.
  Json signed_record(const Json& record) const;
  /// Whether the output is whole, and carries that.
  bool made(const VolumeTarget& output) const;
  /// The same, but it throws InputError if something else has that name, and may not be replaced.
  bool has_finished(const VolumeTarget& output) const;
  /// Whether `facts`, found in the unfinished work at `place`, are its own. If not, it throws InputError with the
  /// differences, unless that work may be replaced.
  bool owns(const Json& facts, const std::filesystem::path& place, const Output& output) const;

 private:
  std::string settings_id() const;
  std::string input_id() const;
  std::string id() const { return settings_id() + "-" + input_id(); }
  std::string record_of(const VolumeTarget& output) const;

  Json facts_;
};

}  // namespace ctrecon
