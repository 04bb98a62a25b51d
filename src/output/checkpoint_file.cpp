#include "output/checkpoint_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/notice.hpp"
#include "base/sample_type.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/pending_file.hpp"
#include "options/messages.hpp"
#include "output/trailer.hpp"

namespace ctrecon {
namespace {

constexpr double kDefaultCheckpointSeconds = 60;

/// Walks the state's arrays in slabs of about 32 MiB, because the arrays may be on a GPU. For each slab it calls
/// transfer(byte offset in the file, the slab, a host buffer of the slab's shape).
template <class Transfer>
void for_each_slab(const solvers::State& state, Transfer transfer) {
  Index offset = 0;
  for (const ArrayView array : state.arrays) {
    const Index slices = ceil_div(32 * kMiB / kFloatBytes, array.shape[1] * array.shape[2]);
    for (const Range z : cut({0, array.shape[0]}, slices)) {
      Array buffer({z.size(), array.shape[1], array.shape[2]});
      transfer(offset, array.slab(z.begin, z.size()), buffer);
      offset += buffer.size() * kFloatBytes;
    }
  }
}

}  // namespace

CheckpointFile::CheckpointFile(const Output& output, JobIdentity job, std::vector<std::filesystem::path> inputs,
                               const IterateOptions& options)
    : path_(work_path(output.path, "checkpoint")),
      job_(std::move(job)),
      inputs_(std::move(inputs)),
      options_(options),
      seconds_to_wait_(options.checkpoint_seconds.value_or(kDefaultCheckpointSeconds)) {
  if (!(seconds_to_wait_ >= 0))
    throw InputError(format_message("`checkpoint_seconds` is {}, but must be 0 or more", seconds_to_wait_));
  const std::optional<Json> trailer =
      output.resume && ::access(path_.c_str(), F_OK) == 0 ? read_trailer(open_input(path_)) : std::nullopt;
  if (!trailer || !job_.owns(trailer->at("job"), path_, output)) {
    remove();
    return;
  }
  residuals_ = trailer->value("residuals", residuals_);
  numbers_ = trailer->value("numbers", numbers_);
  notify(options.projector.on_notice, fmt::format("continuing after iteration {}", residuals_.size()));
}

void CheckpointFile::load(const solvers::State& state) {
  const PosixFile file = open_input(path_);
  if (numbers_.size() != state.numbers.size())
    throw InputError(fmt::format("{} is damaged; delete it, and start anew", path_.string()));
  for (std::size_t i = 0; i < numbers_.size(); ++i) *state.numbers[i] = numbers_[i];
  for_each_slab(state, [&](Index offset, ArrayView slab, Array& buffer) {
    file.read(offset, buffer.size() * kFloatBytes, buffer.data());
    assign(slab, buffer);
  });
}

void CheckpointFile::offer(const solvers::State& state, const std::vector<double>& residuals) {
  if (!job_.is_known() || since_last_.seconds() < seconds_to_wait_) return;
  const Stopwatch stopwatch;
  try {
    save(state, residuals);
  } catch (const Cancelled&) {
    throw;
  } catch (const DeviceError&) {
    throw;
  } catch (const Error& error) {
    notify(options_.projector.on_notice, fmt::format("warning: going on without a checkpoint: {}", error.what()));
  }
  // By default the solver runs at least this many times as long as a save took, so saving costs at most 5%.
  constexpr double kRunTimePerSaveTime = 20;
  seconds_to_wait_ = options_.checkpoint_seconds.value_or(
      std::max(kDefaultCheckpointSeconds, kRunTimePerSaveTime * stopwatch.seconds()));
  since_last_ = {};
}

void CheckpointFile::save(const solvers::State& state, const std::vector<double>& residuals) {
  PendingFile pending({.path = path_, .overwrite = true}, inputs_);
  Index values = 0;
  for (const ArrayView array : state.arrays) values += array.size();
  pending.check_space(values * kFloatBytes);
  const ProgressCallback& on_progress = options_.solver.on_progress;
  for_each_slab(state, [&](Index offset, ArrayView slab, Array& buffer) {
    if (on_progress && !on_progress(state.fraction_done)) throw Cancelled("stopped while writing a checkpoint");
    assign(buffer, slab);
    pending.file().write(offset, buffer.size() * kFloatBytes, buffer.data());
    pending.file().sync(offset, buffer.size() * kFloatBytes);
  });
  std::vector<double> numbers(state.numbers.size());
  std::ranges::transform(state.numbers, numbers.begin(), [](const double* number) { return *number; });
  append_trailer(pending.file(), {{"job", job_.facts()}, {"residuals", residuals}, {"numbers", numbers}});
  pending.commit();
}

void CheckpointFile::remove() {
  for (const std::filesystem::path& path : {path_, partial_path(path_)}) {
    if (::access(path.c_str(), F_OK) == 0 &&
        std::ranges::none_of(inputs_, [&](const std::filesystem::path& input) { return same_file(path, input); }))
      ::unlink(path.c_str());
  }
}

}  // namespace ctrecon
