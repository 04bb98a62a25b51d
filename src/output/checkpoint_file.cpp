#include "output/checkpoint_file.hpp"

#include <fmt/core.h>
#include <libdeflate.h>
#include <unistd.h>

#include "base/notice.hpp"
#include "base/sample_type.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "devices/spread_array.hpp"
#include "files/pending_file.hpp"
#include "options/messages.hpp"
#include "output/trailer.hpp"

namespace ctrecon {
namespace {

constexpr double kDefaultCheckpointSeconds = 60;

/// Walks the state's arrays in blocks of at most 1 MiB, because the arrays may be on GPUs or on the disk. For each
/// block it calls transfer(byte offset in the file, the array, a host buffer for the block).
template <class Transfer>
void for_each_state_block(const solvers::State& state, Transfer transfer) {
  std::vector<float> buffer(kMiB / kFloatBytes);
  Index offset = 0;
  for (const ArrayView view : state.arrays) {
    const ArrayPieces array(view);
    array.wait_for_gpus();
    for (const Box& box : contiguous_pieces(whole(view.shape), std::ssize(buffer))) {
      transfer(offset, array, piece_on_host(box, buffer.data()));
      offset += box.count() * kFloatBytes;
    }
  }
}

/// Continues the CRC-32 of the arrays over the rest of the state, which is in the trailer.
std::uint32_t with_trailer(std::uint32_t checksum, Json trailer) {
  const std::string text = json_text(Json::array({trailer["job"], trailer["residuals"], trailer["numbers"]}));
  return libdeflate_crc32(checksum, text.data(), text.size());
}

bool matches_its_checksum(const PosixFile& file, Json trailer) {
  if (!trailer["array_bytes"].is_number_unsigned() || trailer["array_bytes"] > file.size()) return false;
  std::vector<std::byte> buffer(kMiB);
  std::uint32_t checksum = 0;
  for (const Range piece : cut({0, trailer["array_bytes"].get<Index>()}, kMiB)) {
    file.read(piece.begin, piece.size(), buffer.data());
    checksum = libdeflate_crc32(checksum, buffer.data(), piece.size());
  }
  return trailer["crc32"] == with_trailer(checksum, trailer);
}

}  // namespace

CheckpointFile::CheckpointFile(const Output& output, JobIdentity job, std::vector<std::filesystem::path> inputs,
                               const IterateOptions& options)
    : output_(output.path),
      path_(work_path(output.path, "checkpoint")),
      job_(std::move(job)),
      inputs_(std::move(inputs)),
      options_(options),
      seconds_to_wait_(options.checkpoint_seconds.value_or(kDefaultCheckpointSeconds)) {
  if (!(seconds_to_wait_ >= 0))
    throw InputError(format_message("`checkpoint_seconds` is {}, but must be 0 or more", seconds_to_wait_));
  if (!output.resume || ::access(path_.c_str(), F_OK) != 0) {
    remove();
    return;
  }
  PosixFile file = open_input(path_);
  const std::optional<Json> trailer = read_trailer(file);
  const bool is_intact = trailer && matches_its_checksum(file, *trailer);
  // The identity in a damaged trailer means nothing. A checkpoint of an earlier release has no checksum, and its
  // identity says why it cannot be continued.
  if (trailer && (is_intact || !trailer->contains("crc32")) && !job_.owns(trailer->at("job"), path_, output)) {
    remove();
    return;
  }
  if (!is_intact) {
    notify(options.projector.on_notice, fmt::format("{} is damaged, so the solver starts anew", path_.string()));
    remove();
    return;
  }
  found_.emplace(std::move(file));
  residuals_ = trailer->value("residuals", residuals_);
  numbers_ = trailer->value("numbers", numbers_);
  notify(options.projector.on_notice, fmt::format("continuing after iteration {}", residuals_.size()));
}

void CheckpointFile::load(const solvers::State& state) {
  const PosixFile file = std::move(found_.value());
  if (numbers_.size() != state.numbers.size())
    throw InputError(fmt::format("{} is damaged; delete it, and start anew", path_.string()));
  for (std::size_t i = 0; i < numbers_.size(); ++i) *state.numbers[i] = numbers_[i];
  for_each_state_block(state, [&](Index offset, const ArrayPieces& array, const StoredPiece& block) {
    file.read(offset, block.box.count() * kFloatBytes, block.values);
    array.copy_from(block);
  });
}

void CheckpointFile::offer(const solvers::State& state, const std::vector<double>& residuals) {
  if (output_.empty() || !job_.is_known() || since_last_.seconds() < seconds_to_wait_) return;
  const Stopwatch stopwatch;
  try {
    save(state, residuals);
  } catch (const Cancelled&) {
    throw;
  } catch (const DeviceError&) {
    throw;
  } catch (const Error& error) {
    notify(options_.projector.on_notice, fmt::format("going on without a checkpoint: {}", error.what()));
  }
  // By default the solver runs at least this many times as long as a save took, so saving costs at most 5%.
  constexpr double kRunTimePerSaveTime = 20;
  seconds_to_wait_ = options_.checkpoint_seconds.value_or(
      std::max(kDefaultCheckpointSeconds, kRunTimePerSaveTime * stopwatch.seconds()));
  since_last_ = {};
}

void CheckpointFile::save(const solvers::State& state, const std::vector<double>& residuals) {
  PendingFile pending({.path = path_, .overwrite = true}, inputs_, Leftover::discard, output_);
  Index values = 0;
  for (const ArrayView array : state.arrays) values += array.size();
  pending.check_space(values * kFloatBytes);
  std::uint32_t checksum = 0;
  const ProgressCallback& on_progress = options_.solver.on_progress;
  // Syncing along the way keeps the last sync short, which cannot be interrupted.
  constexpr Index kBytesPerSync = 32 * kMiB;
  Index synced = 0;
  for_each_state_block(state, [&](Index offset, const ArrayPieces& array, const StoredPiece& block) {
    if (on_progress && !on_progress(state.fraction_done)) throw Cancelled("stopped while writing a checkpoint");
    const Index bytes = block.box.count() * kFloatBytes;
    array.copy_to(block);
    checksum = libdeflate_crc32(checksum, block.values, bytes);
    pending.file().write(offset, bytes, block.values);
    if (const Index end = offset + bytes; end - synced >= kBytesPerSync || end == values * kFloatBytes) {
      pending.file().sync(synced, end - synced);
      synced = end;
    }
  });
  std::vector<double> numbers(state.numbers.size());
  std::ranges::transform(state.numbers, numbers.begin(), [](const double* number) { return *number; });
  Json trailer = {
      {"job", job_.facts()}, {"residuals", residuals}, {"numbers", numbers}, {"array_bytes", values * kFloatBytes}};
  trailer["crc32"] = with_trailer(checksum, trailer);
  append_trailer(pending.file(), trailer);
  pending.commit();
}

void CheckpointFile::remove() {
  if (output_.empty()) return;
  for (const std::filesystem::path& path : {path_, partial_path(path_)}) {
    if (::access(path.c_str(), F_OK) == 0 &&
        std::ranges::none_of(inputs_, [&](const std::filesystem::path& input) { return same_file(path, input); }))
      ::unlink(path.c_str());
  }
}

}  // namespace ctrecon
