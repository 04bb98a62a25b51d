#pragma once

// Reads what the earlier runs of a job have stored in its output and beside it.

#include "output/job_identity.hpp"
#include "output/warning_log.hpp"

namespace ctrecon {

/// Returns the record of the output, whether or not all its voxels are there. It is null if there is none.
Json stored_record(const VolumeTarget& output);

/// Gives the warnings that an input file has stored, if ctrecon wrote it. Each then starts with the file's name.
void inherit_warnings(const std::filesystem::path& input, const NoticeCallback& on_notice);

/// Returns whether a partial output, a slab file or a checkpoint lies beside the output.
bool has_work_files(const Output& output);

/// Returns the warnings in the slab files of all shards of the output.
Warnings warnings_of_slabs(const Output& output);

/// What a command finds of its own earlier runs, by the `request_id` that they stored.
struct FinishedWork {
  Warnings warnings;
  /// The shards that the output still waits for. There are none if the output is complete.
  std::vector<Index> missing_shards{};
};

/// Returns nothing unless the same command has left nothing to do: either the output is complete, or the command's
/// shard is finished and waits for others.
std::optional<FinishedWork> find_finished_work(const VolumeTarget& output, const std::string& request_id);

}  // namespace ctrecon
