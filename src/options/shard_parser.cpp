// Finds the shard that a process should compute, from its flag or from the variables that Slurm and MPI set.

#include <fmt/core.h>

#include <cstdlib>

#include "ctrecon/errors.hpp"
#include "options/parsers.hpp"

namespace ctrecon {
namespace {

constexpr Index kMostShards = Index{1} << 20;

std::optional<Index> whole_variable(const char* name) {
  const char* const text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  try {
    return parse_whole(text, 0);
  } catch (const InputError& error) {
    throw InputError(fmt::format("in the variable {}, {}", name, error.what()));
  }
}

Shard checked(Shard shard) {
  if (shard.index >= 0 && shard.index < shard.count && shard.count <= kMostShards) return shard;
  throw InputError(fmt::format("there is no shard {}/{}; I/N counts I from 0 to N - 1, and N up to {}", shard.index,
                               shard.count, kMostShards));
}

/// Returns the rank of this process among those of one mpirun or srun. The variables of mpirun count first, because
/// mpirun may itself run in a Slurm step. A batch script also has SLURM_PROCID and SLURM_NTASKS although it is one
/// process, so only the step's own count of tasks is used.
std::optional<Shard> rank_of_process() {
  for (const auto& [rank, size] : {std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                   {"PMI_RANK", "PMI_SIZE"},
                                   {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
    if (whole_variable(rank) && whole_variable(size))
      return checked({*whole_variable(rank), *whole_variable(size)});
  }
  return std::nullopt;
}

std::optional<Shard> task_of_array() {
  const std::optional<Index> task = whole_variable("SLURM_ARRAY_TASK_ID");
  if (!task) return std::nullopt;
  const Index count = whole_variable("SLURM_ARRAY_TASK_COUNT").value_or(0);
  const Index first = whole_variable("SLURM_ARRAY_TASK_MIN").value_or(0);
  const Index span = whole_variable("SLURM_ARRAY_TASK_MAX").value_or(0) - first;
  const Index step = std::max<Index>(whole_variable("SLURM_ARRAY_TASK_STEP").value_or(1), 1);
  if (span / step != count - 1 || span % step != 0 || (*task - first) % step != 0) {
    throw InputError(
        "the tasks of this Slurm array are not evenly spaced; submit one such as --array=0-7, whose finished "
        "shards end at once, or give --shard $SLURM_ARRAY_TASK_ID/N");
  }
  return checked({(*task - first) / step, count});
}

}  // namespace

Shard parse_shard(const std::string& text) {
  if (text != "auto") {
    const std::vector<std::string> fields = split(text, '/');
    if (fields.size() != 2) throw InputError(fmt::format("'{}' must be I/N, such as 0/8, or auto", text));
    return checked({parse_whole(fields[0], 0), parse_whole(fields[1])});
  }
  const std::optional<Shard> task = task_of_array();
  const std::optional<Shard> rank = rank_of_process();
  if (!task && !rank) throw InputError("auto needs a Slurm array, srun or mpirun; elsewhere give I/N, such as 0/8");
  const Shard outer = task.value_or(Shard{});
  const Shard inner = rank.value_or(Shard{});
  return checked({outer.index * inner.count + inner.index, outer.count * inner.count});
}

}  // namespace ctrecon
