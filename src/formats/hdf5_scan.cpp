// Finds the scan in an HDF5 file.

#include <fmt/core.h>

#include <deque>
#include <set>
#include <stdexcept>

#include "base/if_readable.hpp"
#include "files/text_file.hpp"
#include "formats/formats.hpp"
#include "formats/hdf5_values.hpp"
#include "formats/scan_paths.hpp"
#include "options/messages.hpp"
#include "volumes/hdf5_volume_paths.hpp"

namespace ctrecon {
namespace {

/// A group that holds a scan.
struct Entry {
  enum class Kind { data_exchange, nxtomo, nexus_detector };
  std::string name;
  Kind kind;
};

std::optional<Entry> as_entry(const hdf5::Reader& file, const std::string& group) {
  const auto has = [&](const char* name) {
    return if_readable([&] { return file.has(group + "/" + name); }) != false;
  };
  if (plain_word(stored_text(file, group + "/definition")) == "nxtomo" ||
      (!has("definition") && is_reachable(file, group + "/instrument/detector/image_key")))
    return Entry{group, Entry::Kind::nxtomo};
  const bool is_exchange = group.substr(group.rfind('/') + 1).starts_with("exchange") || has("theta");
  return has("data") && is_exchange ? std::optional(Entry{group, Entry::Kind::data_exchange}) : std::nullopt;
}

/// Returns the cameras among groups that have image keys. Diamond gives those to other detectors too, and may link
/// a camera's datasets into a second group of the same name. A group whose frames are a broken link counts only if
/// no other has frames, so that the error names the link.
std::vector<Entry> cameras_among(const hdf5::Reader& file, const std::vector<std::string>& groups) {
  std::vector<Entry> cameras;
  std::vector<Entry> broken;
  std::set<std::string> seen;
  for (const std::string& group : groups) {
    const std::optional<bool> has_frames = if_readable([&] {
      if (!file.has(group + "/data")) return false;
      const std::vector<Index> extents = file.open(group + "/data").extents();
      return extents.size() == 3 && extents[2] > 1;
    });
    const std::string entry_and_name = group.substr(0, group.find('/', 1)) + group.substr(group.rfind('/'));
    if (has_frames != false && seen.insert(entry_and_name).second)
      (has_frames ? cameras : broken).push_back({group, Entry::Kind::nexus_detector});
  }
  return cameras.empty() ? broken : cameras;
}

/// A breadth-first search from one group. It finds the entries, and the three-dimensional datasets that lie outside
/// any entry.
struct Survey {
  Survey(const hdf5::Reader& file, const std::string& top) {
    // The search is bounded, because links can form loops.
    constexpr Index kMostObjects = 5000;
    constexpr Index kMaxDepth = 6;
    std::deque<std::pair<std::string, Index>> groups{{top == "/" ? "" : top, 0}};
    std::vector<std::string> with_keys;
    for (Index seen = 0; !groups.empty() && seen < kMostObjects; groups.pop_front()) {
      const auto [group, depth] = groups.front();
      const std::optional<Entry> entry = as_entry(file, group);
      if (entry) entries.push_back(*entry);
      if (entry || depth == kMaxDepth) continue;
      if (!group.empty() && is_reachable(file, group + "/image_key")) with_keys.push_back(group);
      for (const std::string& member : file.members(group)) {
        const std::string name = fmt::format("{}/{}", group, member);
        if (++seen > kMostObjects) break;
        if (file.is_group(name)) {
          groups.emplace_back(name, depth + 1);
        } else if (if_readable([&] { return file.open(name).extents().size() == 3; }) == true) {
          stacks.push_back(name);
        }
      }
    }
    if (entries.empty()) entries = cameras_among(file, with_keys);
  }

  std::vector<Entry> entries;
  std::vector<std::string> stacks;
};

Entry choose_entry(const hdf5::Reader& file, const std::string& top, std::optional<Index> sub_scan) {
  const std::string name = file.path().string();
  const Survey survey(file, top);
  if (survey.entries.empty() && std::ranges::count(survey.stacks, volume_paths::kData) > 0)
    throw InputError(fmt::format("{} is a volume file and not a scan file; name the scan", name));
  const Index count = std::ssize(survey.entries);
  if (count == 0) {
    throw InputError(
        fmt::format("{} is not a scan file: it has no {} and no NXtomo entry; name the frames as {}:/path{}", name,
                    scan_paths::kFrames, name, survey.stacks.empty() ? "" : ", such as " + listed(survey.stacks)));
  }
  if (sub_scan ? *sub_scan < count : count == 1) return survey.entries[sub_scan.value_or(0)];
  std::vector<std::string> names;
  names.reserve(count);
  for (Index i = 0; i < count; ++i) names.push_back(fmt::format("{} ({})", i, survey.entries[i].name));
  throw InputError(format_message("{} holds the scans {}; pick one with `sub_scan=N`", name, listed(names)));
}

StoredScan read_scan_in(const hdf5::Reader& file, const std::string& inside, const ScanOptions& options) {
  if (!inside.empty() && !file.is_group(inside)) {
    if (options.sub_scan) throw InputError(format_message("{} is one dataset; leave out `sub_scan`", inside));
    return read_data_exchange(file, inside, options);
  }
  if (inside.empty() && !options.sub_scan && file.has(scan_paths::kFrames)) {
    // If /exchange/data has no angles, it may only be a link to the frames of an NXtomo entry. That entry is then
    // read instead, so that its image keys are applied.
    std::vector<Entry> entries;
    if (!is_reachable(file, scan_paths::kAngles)) entries = Survey(file, "").entries;
    std::erase_if(entries, [](const Entry& entry) { return entry.kind != Entry::Kind::nxtomo; });
    return entries.size() == 1 ? read_nxtomo(file, entries.front().name, options)
                               : read_data_exchange(file, scan_paths::kFrames, options);
  }
  const Entry entry = choose_entry(file, inside, options.sub_scan);
  switch (entry.kind) {
    case Entry::Kind::data_exchange: return read_data_exchange(file, entry.name + "/data", options);
    case Entry::Kind::nxtomo: return read_nxtomo(file, entry.name, options);
    case Entry::Kind::nexus_detector: return read_nexus_detector(file, entry.name, options);
  }
  __builtin_unreachable();
}

/// Where flats or darks lie: in a Data Exchange file, and in a scan that has been read.
struct ReferencePlace {
  const char* dataset;
  StoredScan::LazyFrames StoredScan::*images;
};

ReferencePlace place_of(Role role) {
  switch (role) {
    case Role::flats: return {scan_paths::kFlats, &StoredScan::flats};
    case Role::darks: return {scan_paths::kDarks, &StoredScan::darks};
    case Role::frames: break;
  }
  throw std::logic_error("only flats and darks are opened apart from their scan");
}

}  // namespace

StoredScan read_hdf5_scan(const Location& location, const ScanOptions& options) {
  const hdf5::Reader file(location.file);
  StoredScan scan = read_scan_in(file, location.inside, options);
  const std::vector<std::filesystem::path> files = file.files();
  scan.files.insert(scan.files.begin(), files.begin(), files.end());
  return scan;
}

SharedFrames open_hdf5_frames(const Location& location, Role role, const Shape& shape) {
  const hdf5::Reader file(location.file);
  if (!location.inside.empty() && !file.is_group(location.inside))
    return open_images_like(file, location.inside, shape);
  const ReferencePlace place = place_of(role);
  const bool whole_file = location.inside.empty();
  if (whole_file && file.has_images(place.dataset)) return open_images_like(file, place.dataset, shape);
  if (const Survey survey(file, location.inside); survey.entries.empty() && survey.stacks.size() == 1)
    return open_images_like(file, survey.stacks.front(), shape);

  const StoredScan scan = read_hdf5_scan(location, {});
  if (const StoredScan::LazyFrames& images = scan.*place.images) return images();
  // A scan of nothing but flats or darks may store them as its views.
  if (!scan.flats && (!scan.views || !scan.views->empty()))
    return scan.views ? picked(scan.frames, *scan.views) : scan.frames;
  throw InputError(
      fmt::format("{0} holds no {1}; name their dataset as {0}:/path", location.file.string(), name_of(role)));
}

}  // namespace ctrecon
