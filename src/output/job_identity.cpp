#include "output/job_identity.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <set>

#include "base/digest.hpp"
#include "base/if_readable.hpp"
#include "ctrecon/errors.hpp"
#include "files/output_places.hpp"
#include "files/text_file.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInputFact = "input";
constexpr const char* kRevisionFact = "revision";

/// Raise this number whenever a change alters the values that a job computes from the same facts. Unfinished work
/// is continued only with the same number, and work without one counts as revision 1. A finished output stays done.
constexpr int kMethodRevision = 5;

bool has_this_revision(const Json& facts) {
  return facts.contains(kRevisionFact) && facts[kRevisionFact] == kMethodRevision;
}

/// Describes, for a message, how the facts of two jobs differ.
std::string differences(const Json& before, const Json& now) {
  const auto text = [](const Json& facts, const std::string& name) {
    return facts.contains(name) ? facts[name].dump() : "not set";
  };
  Json all = before;
  all.update(now);
  std::vector<std::string> changes;
  for (const auto& fact : all.items()) {
    const std::string& name = fact.key();
    if (text(before, name) == text(now, name)) continue;
    changes.push_back(name == kInputFact
                          ? "the input files have changed"
                          : fmt::format("{} was {} and is {}", name, text(before, name), text(now, name)));
  }
  return listed(changes);
}

}  // namespace

std::string digest_of_files(const std::vector<fs::path>& files) {
  const std::set<fs::path> distinct(files.begin(), files.end());
  const Index samples = std::clamp<Index>(256 / std::ssize(distinct), 1, 8);
  std::set<std::string> stamps;
  for (const fs::path& path : distinct) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    Digest stamp;
    stamp.add(fmt::format("{}/{}/{}.{}/", path.filename().string(), status.st_size, status.st_mtim.tv_sec,
                          status.st_mtim.tv_nsec));
    // A file that cannot be read is not an error here, because the job does not use such a file.
    if (const std::optional<PosixFile> file = if_readable([&] { return open_input(path); }))
      stamp = with_samples_of_file(stamp, *file, status.st_size, samples);
    stamps.insert(stamp.text());
  }
  Digest digest;
  for (const std::string& stamp : stamps) digest.add(stamp);
  return digest.text();
}

std::optional<Shape> volume_shape_in(const Json& facts) {
  if (!facts.contains("size")) return std::nullopt;
  const Json& size = facts["size"];
  const auto is_side = [](const Json& side) { return side.is_number_integer() && side > 0 && side <= kMaxSide; };
  if (!size.is_array() || size.size() != 3 || !std::all_of(size.begin(), size.end(), is_side)) return std::nullopt;
  return Shape{size[2].get<Index>(), size[1].get<Index>(), size[0].get<Index>()};
}

std::string whole_record_text(const VolumeTarget& output, const Json& facts) {
  std::optional<ExpectedVoxels> expected;
  if (const std::optional<Shape> shape = volume_shape_in(facts))
    expected = {(*shape)[0], (*shape)[1] * (*shape)[2] * voxel_bytes(output.voxels.type)};
  return if_readable([&] { return output.format->stored_record(output.path, expected); }).value_or("");
}

JobIdentity::JobIdentity(Json settings, const std::vector<fs::path>& inputs, InputStates states)
    : facts_(std::move(settings)), states_(std::move(states)) {
  facts_[kInputFact] = digest_of_files(inputs);
  facts_[kRevisionFact] = kMethodRevision;
}

std::optional<JobIdentity> JobIdentity::of_work(Json facts) {
  if (!has_this_revision(facts)) return std::nullopt;
  JobIdentity job;
  job.facts_ = std::move(facts);
  return job;
}

std::string JobIdentity::settings_id() const {
  Json settings = facts_;
  settings.erase(kInputFact);
  settings.erase(kRevisionFact);
  return Digest().add(settings.dump()).text();
}

std::string JobIdentity::input_id() const { return facts_[kInputFact]; }

Json JobIdentity::with_job_id(const Json& record) const {
  if (!is_known()) return record;
  Json with_id = record;
  with_id["job_id"] = id();
  return with_id;
}

bool JobIdentity::made(const VolumeTarget& output) const {
  if (std::error_code ignored; !is_known() || !fs::exists(output.path, ignored)) return false;
  return whole_record_text(output, facts_).find(id()) != std::string::npos;
}

bool JobIdentity::owns(const Json& facts, const fs::path& place, const Output& output) const {
  if (facts == facts_) return true;
  if (output.overwrite) return false;
  if (!has_this_revision(facts)) {
    throw InputError(format_message(
        "{} holds unfinished work of another release of ctrecon, which computes other values, so the two cannot be "
        "joined; finish it with that release, or start anew with `overwrite`",
        place.string()));
  }
  throw InputError(
      format_message("{} holds the unfinished work of another job: {}; undo that, or start anew with `overwrite`",
                     place.string(), differences(facts, facts_)));
}

bool JobIdentity::has_finished(const VolumeTarget& output) const {
  std::error_code ignored;
  // A folder that is not a volume, such as an empty one, is left for the writer to judge.
  const bool exists = output.format->is_folder ? output.format->is_volume(output.path)
                                               : fs::exists(fs::symlink_status(output.path, ignored));
  // Existence is tested before made(). In the other order, a shard that finishes the output between the two tests
  // would make it look like another job's.
  if (!exists) return false;
  if (made(output)) return true;
  if (output.overwrite) return false;
  const std::string record = whole_record_text(output, facts_);
  const char* why = "it is not the whole result of this job";
  if (record.find(input_id()) != std::string::npos) {
    // The first release stored no request_id, and read some scanners' files with signs that were wrong.
    why = record.find("request_id") != std::string::npos
              ? "it was made with other settings"
              : "it was made with other settings, or by a release that read the scan's geometry differently";
  }
  if (record.find(settings_id()) != std::string::npos)
    why = "the input files have changed since, if only in their times";
  throw InputError(format_message("{} exists, but {}; choose another name, or replace it with `overwrite`",
                                  output.path.string(), why));
}

}  // namespace ctrecon
