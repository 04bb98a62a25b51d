#include "jobs/convert_volume_job.hpp"

#include "base/notice.hpp"
#include "base/standard_streams.hpp"
#include "files/output_places.hpp"
#include "files/unit_names.hpp"
#include "geometry/grid_json.hpp"
#include "jobs/keeping_finished_slices.hpp"
#include "jobs/stream_region.hpp"
#include "jobs/volume_job.hpp"
#include "options/messages.hpp"
#include "output/pending_preview.hpp"
#include "output/stored_work.hpp"
#include "volumes/pending_folder.hpp"

namespace ctrecon {
namespace {

constexpr const char* kConvertMethod = "convert";
/// A record lists only this many of the latest conversions before its own, so that it cannot grow without bound.
constexpr std::size_t kMostEarlierConversions = 8;
/// The share of the progress that the reading for an automatic window stands for.
constexpr double kShareOfMeasuring = 0.3;

/// Returns true if `path` is the file or folder `volume`, or lies in that folder.
bool lies_in(const std::filesystem::path& path, const std::filesystem::path& volume) {
  std::error_code ignored;
  for (auto place = std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
       place.has_relative_path(); place = place.parent_path()) {
    if (same_file(place, volume)) return true;
  }
  return false;
}

/// Watching a file means opening it. A preview alone reads little of a folder, so it watches only the first files.
InputStates states_of_files(Paths files, const Output& output) {
  constexpr std::size_t kMostFilesOfPreview = 256;
  if (is_preview_alone(output)) files.resize(std::min(files.size(), kMostFilesOfPreview));
  InputStates states;
  states.add(files);
  return states;
}

/// The units go into the text headers of several formats, so they must be a short word such as "1/cm" or "HU".
std::string units_to_keep(const StoredVoxels& voxels) {
  constexpr std::size_t kMostLetters = 32;
  const std::string word = plain_word(voxels.units);
  if (word.empty() || word == kAttenuationUnits) return kAttenuationUnits;
  const auto is_plain = [](unsigned char letter) {
    return letter < 0x80 && (std::isalnum(letter) != 0 ||
                             std::string_view("/^-*. ").find(static_cast<char>(letter)) != std::string_view::npos);
  };
  if (voxels.units.size() <= kMostLetters && std::ranges::all_of(voxels.units, is_plain)) return voxels.units;
  throw InputError(
      fmt::format("{} has the units '{}', which not every format can hold; write them as in 1/cm or HU",
                  voxels.label, voxels.units.substr(0, 2 * kMostLetters)));
}

/// Returns the window that keeps the values of integer voxels in `type`. Levels without one stand for themselves.
VoxelWindow own_window(const StoredVoxels& voxels, VoxelType type) {
  return voxels.window.value_or(VoxelWindow{0, static_cast<double>(highest_level(type))});
}

VolumeTarget target_for(Output output, const StoredVoxels& voxels, bool keep_type) {
  const std::optional<VoxelType> stored = voxel_type_of(voxels.source->storage().type);
  const VolumeFormat& format = format_of(output.path);
  if (keep_type) output.voxels.type = format.only_type.value_or(stored.value_or(VoxelType::float32));
  VolumeTarget target(std::move(output), format);
  VoxelEncoding& encoding = target.voxels;
  if (!encoding.window && stored && needs_window(*stored) && needs_window(encoding.type) &&
      highest_level(encoding.type) >= highest_level(*stored)) {
    encoding.window = own_window(voxels, encoding.type);
    encoding.low_is_percentile = encoding.high_is_percentile = false;
  }
  return target;
}

/// Returns the options that decide the result of a conversion.
Json conversion_settings(const ConvertVolumeOptions& options, const Output& output) {
  Json settings = {{"method", kConvertMethod}};
  add_identity_options(values_of(options), settings);
  add_identity_options(values_of(output), settings);
  return settings;
}

Json conversion_facts(const ConvertVolumeOptions& options, const Output& output, const Grid& grid) {
  Json facts = conversion_settings(options, output);
  facts.update(json_value(grid));
  return facts;
}

/// Adds to a conversion's record how its source was made.
void add_provenance(Json source, Json& record) {
  // The source's identifiers would make the result pass for the finished output of the source's job.
  for (const char* const key : {"job_id", "request_id", "warnings"}) source.erase(key);
  if (source.value("method", Json()) != kConvertMethod) {
    if (!source.empty()) record[kOriginalKey] = std::move(source);
    return;
  }
  Json earlier = source.value(kEarlierConversionsKey, Json());
  if (!earlier.is_array()) earlier = Json::array();
  if (earlier.size() >= kMostEarlierConversions)
    earlier.erase(earlier.begin(), earlier.end() - (kMostEarlierConversions - 1));
  Json original = source.value(kOriginalKey, Json());
  for (const char* const key : {"method", kEarlierConversionsKey, kOriginalKey}) source.erase(key);
  earlier.push_back(std::move(source));
  record[kEarlierConversionsKey] = std::move(earlier);
  if (!original.is_null()) record[kOriginalKey] = std::move(original);
}

/// Returns a callback for a step that takes the job's progress from the fraction `begin` to `end`.
ProgressCallback progress_between(double begin, double end, const ProgressCallback& on_progress) {
  return [=](double fraction) { return !on_progress || on_progress(begin + fraction * (end - begin)); };
}

BlockReceiver receiver_of(Sink& sink) {
  return {[&sink](const Box& block, const float* values) { sink.write(block, values); }, sink.storage()};
}

/// Returns the boxes that hold the samples of a plane of the preview. With `skips_slices`, the slices between the
/// samples are left out.
std::vector<Box> boxes_of_plane(const Slice& plane, const Shape& shape, bool skips_slices) {
  Box box = whole(shape);
  *std::array{&box.x, &box.y, &box.z}[plane.normal] = {plane.index, plane.index + 1};
  if (!skips_slices || plane.up.axis != 2 || plane.up.stride == 1) return {box};
  std::vector<Box> boxes;
  for (const Range z : cut(box.z, plane.up.stride)) boxes.push_back({box.x, box.y, {z.begin, z.begin + 1}});
  return boxes;
}

}  // namespace

ConvertVolumeJob::ConvertVolumeJob(const std::filesystem::path& volume, const Output& output,
                                   ConvertVolumeOptions options)
    : path_(without_last_slash(volume)),
      options_(std::move(options)),
      region_(open_volume(volume), options_.region, options_.bin),
      states_(states_of_files(region_.stored().files, output)),
      source_record_(describe_volume(volume).settings),
      units_(units_to_keep(region_.stored())),
      output_(target_for(output, region_.stored(), options_.keep_type)),
      // A preview alone is never resumed, and an identity would open each of the volume's files.
      identity_(is_preview_alone(output)
                    ? JobIdentity()
                    : JobIdentity(conversion_facts(options_, output_, grid()), region_.stored().files, states_)) {
  if (is_preview_alone(output)) {
    if (output.shard.count == 1) return;
    throw InputError(with_option_names("a preview alone is not cut into shards; leave out `shard`"));
  }
  // A shard would otherwise learn of this only when its slices are joined.
  if (same_file(without_last_slash(output.path), path_)) throw_would_destroy(output.path, volume);
  if (lies_in(output.path, path_)) {
    throw InputError(fmt::format("{} lies in the volume {}, which holds only its own files; write beside it",
                                 output.path.string(), path_.string()));
  }
  check_volume_output(output_);
}

Json ConvertVolumeJob::record() const {
  Json record = conversion_settings(options_, output_);
  std::error_code ignored;
  record["volume_file"] = std::filesystem::absolute(path_, ignored).string();
  record["volume"] = json_value(grid());
  add_provenance(source_record_, record);
  return identity_.with_job_id(record);
}

WarningLog ConvertVolumeJob::log(const NoticeCallback& on_notice) const {
  // The result stores the warnings as they are, so that they do not lengthen with each conversion.
  Warnings warnings = warnings_in(source_record_);
  warn_as_made(path_, warnings, on_notice);
  WarningLog log(on_notice, output_.strict, std::move(warnings));
  if (path_ == partial_path(path_.parent_path() / path_.stem()))
    warn(log, fmt::format("{} has the name of an unfinished output, so some slices may be empty", path_.string()));
  return log;
}

JobOutline ConvertVolumeJob::outline() const {
  const bool is_done = identity_.has_finished(output_);
  if (!is_done) check_work_is_own(output_, identity_);
  const Box all = whole(grid().shape());
  const Index passes = has_automatic_window(output_.voxels) ? 2 : 1;
  return {.is_done = is_done,
          .read_bytes = passes * region_.stored_box(all).count() * size_of(region_.stored().source->storage().type),
          .written_bytes = all.count() * voxel_bytes(output_.voxels.type),
          .overwrites = output_.overwrite,
          .warnings = log(drop_notice).warnings(),
          .is_strict = output_.strict};
}

VoxelWindow ConvertVolumeJob::measure_window(const WarningLog& log, const ProgressCallback& on_progress) const {
  ValueSample sample(grid().shape());
  const Index samples = std::min(grid().size().prod(), ValueSample::kMostSamples);
  stream_region(region_, {whole(grid().shape())},
                {[&](const Box& block, const float* values) { sample.add(block, values); },
                 {.parallel = true, .host_bytes = samples * kFloatBytes}},
                options_.host_memory, on_progress);
  const VoxelWindow window = sample.window_for(output_.voxels, log);
  notify(log, fmt::format("0 to {} stand for {:.6g} to {:.6g} in {}", highest_level(output_.voxels.type),
                          window.low, window.high, units_));
  return window;
}

bool ConvertVolumeJob::keeps_levels() const {
  const VoxelEncoding& encoding = output_.voxels;
  if (options_.bin > 1 || !encoding.window || has_automatic_window(encoding) ||
      region_.stored().source->storage().type != sample_type_of(encoding.type))
    return false;
  const VoxelWindow own = own_window(region_.stored(), encoding.type);
  return own.low == encoding.window->low && own.high == encoding.window->high;
}

void ConvertVolumeJob::draw_preview_alone() const {
  log(options_.on_notice).check_strict();
  occupy_closed_standard_streams();
  PendingPreview file(output_, region_.stored().files);
  MiddleSlices planes(grid());
  const bool has_flat_chunks = region_.stored().source->storage().decoded_chunk.value_or(Shape{1, 1, 1})[0] == 1;
  double planes_read = 0;
  for (const Slice& plane : planes.slices()) {
    stream_region(region_, boxes_of_plane(plane, grid().shape(), has_flat_chunks), receiver_of(planes),
                  options_.host_memory,
                  progress_between(planes_read / 3, (planes_read + 1) / 3, options_.on_progress));
    ++planes_read;
  }
  states_.check_unchanged();
  file.commit(planes, units_, options_.on_notice);
}

Outcome ConvertVolumeJob::run() const {
  if (is_preview_alone(output_)) {
    draw_preview_alone();
    return Outcome::done;
  }
  const ProgressCallback& on_progress = options_.on_progress;
  const WarningLog warnings = log(options_.on_notice);
  if (is_done_already(output_, identity_, warnings)) return Outcome::already_done;
  if (const GridSize& left_over = region_.left_over(); !left_over.isZero()) {
    notify(warnings, fmt::format("the last {}, {} and {} voxels along x, y and z fill no bin, and are left out",
                                 left_over.x(), left_over.y(), left_over.z()));
  }

  // The output is locked and checked before the long reading for its window. A stand-in for that window keeps the
  // output from gathering float32 values to find its own.
  const bool measures_window = has_automatic_window(output_.voxels);
  VolumeTarget target = output_;
  if (measures_window) {
    target.voxels.window = VoxelWindow{};
    target.voxels.low_is_percentile = target.voxels.high_is_percentile = false;
  }
  VolumeOutput volume(grid(), target, region_.stored().files, warnings, identity_);
  volume.limit_memory(options_.host_memory);
  return keeping_finished_slices(volume, on_progress, [&] {
    const double copying_begins = measures_window ? kShareOfMeasuring : 0;
    if (measures_window)
      volume.set_window(measure_window(warnings, progress_between(0, copying_begins, on_progress)));
    if (Sink* const sink = volume.begin(record(), units_.c_str(), StopToken::at_start(on_progress))) {
      const Box all = whole(grid().shape());
      std::vector<Box> missing;
      for (const Range slices : volume.missing()) missing.push_back({all.x, all.y, slices});
      BlockReceiver receiver = receiver_of(*sink);
      if (ProgressRecorder* const recorder = keeps_levels() ? volume.recorder_of_levels() : nullptr) {
        receiver.take_stored = [recorder](const Box& block, const void* levels) { recorder->write(block, levels); };
        receiver.storage.parallel = output_.format->is_folder;
      }
      stream_region(region_, missing, receiver, options_.host_memory,
                    progress_between(copying_begins, 1, on_progress));
    }
    states_.check_unchanged();
    volume.commit(StopToken::at_end(on_progress));
    return volume.is_complete() ? Outcome::done : Outcome::shard_done;
  });
}

Outcome convert_volume(const std::filesystem::path& volume, const Output& output,
                       const ConvertVolumeOptions& options) {
  return ConvertVolumeJob(volume, output, options).run();
}

}  // namespace ctrecon
