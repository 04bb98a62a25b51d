// Finds the shard that a process should compute, from its flag or from the variables that Slurm and MPI set.

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "base/notice.hpp"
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

bool is_set(const char* name) { return std::getenv(name) != nullptr; }

/// The place of this process among those that one launcher started.
struct TaskPlace {
  Shard shard;
  std::string variables;  ///< The text names the variables that gave the place, with their values.
};

std::optional<TaskPlace> place_in(const char* index_name, const char* count_name) {
  const std::optional<Index> index = whole_variable(index_name);
  const std::optional<Index> count = whole_variable(count_name);
  if (!index || !count) return std::nullopt;
  return TaskPlace{checked({*index, *count}),
                   fmt::format("{}={} of {}={}", index_name, *index, count_name, *count)};
}

std::optional<TaskPlace> rank_in_mpirun(const std::optional<TaskPlace>& step) {
  if (std::optional<TaskPlace> rank = place_in("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")) return rank;
  std::optional<TaskPlace> rank = place_in("PMI_RANK", "PMI_SIZE");
  if (!rank || !step || is_set("MPI_LOCALRANKID")) return rank;
  // Without MPICH's MPI_LOCALRANKID, these may be from srun --mpi=pmi2. They then say no more than the step's own
  // variables, and are inherited as those are.
  const bool repeats_step = rank->shard.index == step->shard.index && rank->shard.count == step->shard.count;
  return repeats_step || is_set("PMI_JOBID") ? std::nullopt : rank;
}

/// Returns what the stdin of the process that Slurm started is. It is a pipe for a task of srun, a terminal for the
/// shell of srun --pty, and /dev/null for a batch script. The type is `not_found` if it cannot be told.
std::filesystem::file_type input_of_task() {
  std::error_code ignored;
  return std::filesystem::status(fmt::format("/proc/{}/fd/0", whole_variable("SLURM_TASK_PID").value_or(0)),
                                 ignored)
      .type();
}

/// Returns true if this is a batch script that only inherited the variables of the step in which sbatch ran. Slurm
/// gives such a script SLURM_PROCID=0 and SLURM_GTIDS=0, and leaves SLURM_STEP_* as they were.
bool inherits_step(Shard step) {
  if (step.index != 0) return false;
  if (whole_variable("SLURM_STEP_NUM_NODES").value_or(1) >
      whole_variable("SLURM_JOB_NUM_NODES").value_or(kMostShards))
    return true;
  const char* const tasks_here = std::getenv("SLURM_GTIDS");
  const char* const tasks_per_node = std::getenv("SLURM_STEP_TASKS_PER_NODE");  // such as "4(x2),3"
  if (tasks_here != nullptr && split(tasks_here, ',').size() > 1) return false;
  if (tasks_here != nullptr && tasks_per_node != nullptr) {
    const std::string first = split(split(tasks_per_node, ',').front(), '(').front();
    if (first != "1") return true;
  }
  return whole_variable("SLURM_NTASKS").value_or(step.count) != step.count &&
         input_of_task() != std::filesystem::file_type::fifo;
}

/// Throws InputError for task 0 of several if it may be the only one that runs this command. That is so in the
/// shell of srun --pty, and in a batch script that has all the variables of such a step.
void check_other_tasks_run(const TaskPlace& step) {
  using Type = std::filesystem::file_type;
  if (step.shard.index != 0 || step.shard.count == 1 || input_of_task() == Type::fifo) return;
  if (!is_set("SLURM_PTY_PORT") && input_of_task() != Type::character) return;
  throw InputError(
      fmt::format("auto finds {}, but those may be inherited from an outer srun whose other tasks do not run this "
                  "command; start it with an srun of its own, or give --shard I/N",
                  step.variables));
}

std::optional<TaskPlace> task_of_array() {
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
  return TaskPlace{checked({(*task - first) / step, count}),
                   fmt::format("SLURM_ARRAY_TASK_ID={} in an array of {} tasks from {}", *task, count, first)};
}

/// Returns the shard that the launchers' variables give, and tells the user which variables those are. Each task of
/// an array may start several processes. The variables of mpirun count before those of srun, because mpirun may
/// itself run in a Slurm step. SLURM_NTASKS never counts, as a batch script has it too and is only one process.
Shard shard_of_process() {
  const std::optional<TaskPlace> task = task_of_array();
  const std::optional<TaskPlace> step = place_in("SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
  std::optional<TaskPlace> rank = rank_in_mpirun(step);
  std::string ignored;
  if (step && !rank) {
    if (inherits_step(step->shard)) {
      ignored = fmt::format("; SLURM_STEP_NUM_TASKS={} is inherited from an outer srun, and does not count",
                            step->shard.count);
    } else {
      check_other_tasks_run(*step);
      rank = step;
    }
  }
  if (!task && !rank) {
    throw InputError(fmt::format(
        "auto needs a Slurm array, srun or mpirun{}; elsewhere give --shard I/N, such as 0/8", ignored));
  }
  Shard shard;
  std::vector<std::string> reasons;
  for (const std::optional<TaskPlace>& place : {task, rank}) {
    if (!place) continue;
    shard = checked({shard.index * place->shard.count + place->shard.index, shard.count * place->shard.count});
    reasons.push_back(place->variables);
  }
  notify({}, fmt::format("taking shard {}/{}, from {}{}", shard.index, shard.count, fmt::join(reasons, " and "),
                         ignored));
  return shard;
}

}  // namespace

Shard parse_shard(const std::string& text) {
  if (text == "auto") return shard_of_process();
  const std::vector<std::string> fields = split(text, '/');
  if (fields.size() != 2) throw InputError(fmt::format("'{}' must be I/N, such as 0/8, or auto", text));
  return checked({parse_whole(fields[0], 0), parse_whole(fields[1])});
}

}  // namespace ctrecon
