// Finds the frames, the flats and the darks among files of images, arrays or bare samples, by their names.

#include <fmt/core.h>

#include <tuple>

#include "base/if_readable.hpp"
#include "files/images/image.hpp"
#include "files/text_file.hpp"
#include "formats/formats.hpp"
#include "formats/frame_files.hpp"
#include "formats/image_folder.hpp"
#include "formats/image_patterns.hpp"
#include "formats/tiff_frames.hpp"
#include "options/messages.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

struct FoundFrames {
  FrameFiles kind;
  Folder folder;
  Series frames;
  std::vector<std::string> passed_over{};
};

std::string label_of(const Folder& folder, const Series& series) {
  return (folder.path / pattern_of(series)).string();
}

std::string described(const Series& series) {
  return series.size() == 1 ? series.front() : fmt::format("{} ({} files)", pattern_of(series), series.size());
}

FoundFrames matches_of(const fs::path& pattern, const FrameFiles& kind) {
  FoundFrames found{kind, Folder(pattern.parent_path(), kind.has_name), {}};
  found.frames = names_matching(pattern.filename().string(), found.folder.images);
  if (found.frames.empty())
    throw InputError(fmt::format("no {} file matches {}; check it", kind.noun, pattern.string()));
  return found;
}

std::vector<Series> with_role(std::vector<Series> all, Role role, std::string_view neutral) {
  std::erase_if(all, [&](const Series& series) { return role_of(series.front(), neutral) != role; });
  return all;
}

/// Returns the subfolders that hold images and are neither flats, darks nor a volume that ctrecon wrote.
std::vector<std::string> folders_of_frames(const Folder& folder, const FrameFiles& kind) {
  std::vector<std::string> names = folder.folders;
  std::erase_if(names, [&](const std::string& name) {
    return role_of(name) != Role::frames || is_volume_folder(folder.path / name) ||
           Folder::if_readable(folder.path / name, kind.has_name).images.empty();
  });
  return names;
}

/// Returns true if a folder in which no images were found holds arrays, directly or in its only subfolder of them.
bool holds_arrays_instead(const fs::path& path, const FrameFiles& kind) {
  if (!kind.is_images) return false;
  const Folder folder(path, is_array_name);
  return !series_in(folder).empty() || folders_of_frames(folder, array_files()).size() == 1;
}

/// Returns true for a file such as angles.npy, which often lies beside an array of frames in the same format.
bool is_list_of_angles(const Series& series) {
  const std::string stem = lower_case(fs::path(series.front()).stem().string());
  return stem == "angles" || stem == "theta";
}

FoundFrames frames_in(const fs::path& path, const FrameFiles& kind) {
  Folder folder(path, kind.has_name);
  const std::vector<Series> all = series_in(folder);
  std::vector<Series> candidates = with_role(all, Role::frames, {});
  std::erase_if(candidates, may_be_a_preview);
  if (!kind.is_images) std::erase_if(candidates, is_list_of_angles);
  if (candidates.empty()) {
    const std::vector<std::string> inner = folders_of_frames(folder, kind);
    if (inner.size() == 1) return frames_in(path / inner.front(), kind);
    const bool has_only_previews = with_role(all, Role::frames, {}).size() == all.size();
    if (inner.empty() && has_only_previews && holds_arrays_instead(path, kind))
      return frames_in(path, array_files());
    if (all.empty() && inner.empty() && !folder.images.empty()) {
      throw InputError(
          fmt::format("the folder {} holds no frames, but only voxels that ctrecon wrote, as in {}; name the scan "
                      "or the volume's file, or restore the ctrecon.json of a folder of slices",
                      folder.name(), folder.images.front()));
    }
    if (all.empty()) {
      const bool may_be_raw = kind.is_images && inner.empty() && !folder.others.empty();
      throw InputError(fmt::format("the folder {} holds no {} frames and no scanner's file; name {}{}",
                                   folder.name(), kind.noun,
                                   inner.empty() ? "the scan's own file or folder" : "one of " + listed(inner),
                                   may_be_raw ? with_option_names(", or describe bare samples with `raw`") : ""));
    }
    candidates = with_role(all, Role::frames, shared_words(all));
    if (candidates.empty()) candidates = {all.front()};
  } else if (role_of(all.front().front()) != Role::frames && all.front().size() > 4 * candidates.front().size() &&
             !names_only_a_role(all.front().front(), candidates.front().front())) {
    // A much longer series holds the frames even if its name suggests a role, as "white_oak_*.tif" does beside one
    // preview.
    candidates.insert(candidates.begin(), all.front());
  }
  std::vector<std::string> names(candidates.size());
  std::ranges::transform(candidates, names.begin(), described);
  if (candidates.size() > 1 && 4 * candidates[1].size() > candidates[0].size()) {
    throw InputError(fmt::format("the folder {} holds several series of images: {}; name the frames as {}",
                                 folder.name(), listed(names),
                                 suggested_pattern(folder.path, candidates.front(), folder.images)));
  }
  return {kind, std::move(folder), std::move(candidates.front()), {names.begin() + 1, names.end()}};
}

/// Collects either the flats or the darks of a scan, from any number of series and folders.
class ReferenceImages {
 public:
  /// `neutral` is the scan's own name. Its words suggest no role.
  ReferenceImages(FrameFiles kind, Role role, std::string neutral)
      : kind_(std::move(kind)), role_(role), neutral_(std::move(neutral)) {}

  /// Adds the series and subfolders whose names have the role. If some names say nothing but the role, such as
  /// "flat", then others, such as "flat_corrected", are passed over. With `strict`, those others are always passed
  /// over.
  void add_from(const Folder& folder, bool strict) {
    const std::vector<Series> in_folder = series_in(folder);
    note_doubtful(folder, in_folder);
    const std::vector<Series> all = with_role(in_folder, role_, neutral_);
    std::vector<std::string> names(all.size());
    std::ranges::transform(all, names.begin(), [](const Series& series) { return series.front(); });
    std::ranges::copy_if(folder.folders, std::back_inserter(names),
                         [&](const std::string& name) { return role_of(name, neutral_) == role_; });
    const auto names_only_the_role = [&](const std::string& name) { return names_only_a_role(name, neutral_); };
    strict = strict || std::ranges::any_of(names, names_only_the_role);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (strict && !names_only_the_role(names[i])) {
        passed_over.push_back((folder.path / names[i]).string());
      } else if (i < all.size()) {
        add(folder, all[i], names[i]);
      } else {
        add_all_in(Folder(folder.path / names[i], kind_.has_name), names[i]);
      }
    }
  }

  /// Adds every series in a folder, except that flats are not taken for darks or darks for flats.
  void add_all_in(const Folder& folder, const std::string& name) {
    for (const Series& series : series_in(folder)) {
      if (const Role own = role_of(series.front(), neutral_); own == role_ || own == Role::frames)
        add(folder, series, name);
    }
  }

  /// Moves all that was added to the list of those passed over.
  void pass_over_all() {
    for (const Group& group : groups_) passed_over.push_back(group.label);
    groups_.clear();
  }

  bool empty() const { return groups_.empty(); }
  void list_files(std::vector<fs::path>& files) const {
    for (const Group& group : groups_) files.insert(files.end(), group.files.begin(), group.files.end());
  }
  const char* noun() const { return name_of(role_); }

  /// Opens the images, with those taken before the scan first. Throws InputError if the series have unrelated
  /// names.
  SharedFrames open() const {
    std::vector<fs::path> files;
    std::vector<std::string> labels;
    for (const bool after : {false, true}) {
      for (const Group& group : groups_) {
        if (group.is_from_after != after) continue;
        files.insert(files.end(), group.files.begin(), group.files.end());
        labels.push_back(group.label);
      }
    }
    if (std::ranges::any_of(groups_, [&](const Group& group) { return group.words != groups_.front().words; }))
      throw InputError(fmt::format("the {} may be any of {}; name them, as in {} {}", noun(), listed(labels),
                                   option_name(noun()), groups_.front().pattern));
    return kind_.open(std::move(files), listed(labels), Pages::any);
  }

  std::vector<std::string> passed_over;

 private:
  struct Group {
    std::vector<std::string> words;
    bool is_from_after;
    std::string label;
    std::string pattern;
    std::vector<fs::path> files;
  };

  /// Lists as passed over the series whose role word also occurs in the scan's name. Beside "offset_scan_1.tif",
  /// for example, "offset_1.tif" may be a dark or another picture of the object.
  void note_doubtful(const Folder& folder, const std::vector<Series>& all) {
    if (names_only_a_role(neutral_, {})) return;
    for (const Series& series : with_role(with_role(all, role_, {}), Role::frames, neutral_)) {
      if (names_only_a_role(series.front(), {})) passed_over.push_back(label_of(folder, series));
    }
  }

  void add(const Folder& folder, const Series& series, const std::string& name) {
    groups_.push_back({distinctive_words(name, neutral_), is_from_after_the_scan(name + " " + series.front()),
                       label_of(folder, series), suggested_pattern(folder.path, series, folder.images, role_),
                       folder.paths_of(series)});
  }

  FrameFiles kind_;
  Role role_;
  std::string neutral_;
  std::vector<Group> groups_;
};

/// Returns true if several of `names` differ from `name` only in their numbers. They are then several scans, and
/// flats beside them could belong to any one.
bool has_sibling_scan(const std::vector<std::string>& names, const std::string& name) {
  const std::string key = series_key(name);
  return std::ranges::count_if(names, [&](const std::string& other) { return series_key(other) == key; }) > 1;
}

/// Looks for flats or darks in the frames' folder and its subfolders, and failing that in the parent folder. Images
/// outside the frames' folder, or beside a single named file, may belong to another scan. So they are taken only if
/// the frames are counts, and only if their names say nothing but the role.
ReferenceImages find_references(const FoundFrames& found, Role role, bool are_counts, bool named_a_file) {
  const std::string& first = found.frames.front();
  ReferenceImages references(found.kind, role, first);
  if (named_a_file) {
    if (has_sibling_scan(found.folder.images, first) || (!are_counts && found.kind.is_images)) return references;
    references.add_from(found.folder, /*strict=*/true);
    // Arrays often hold counts as real numbers, so the user is told of flats that are not taken.
    if (!are_counts) references.pass_over_all();
    return references;
  }
  references.add_from(found.folder, /*strict=*/false);
  if (!references.empty() || !are_counts) return references;
  std::error_code ignored;
  fs::path own = found.folder.path.has_filename() ? found.folder.path : found.folder.path.parent_path();
  if (own.empty() || own.filename() == "." || own.filename() == "..")
    own = fs::canonical(found.folder.name(), ignored);
  const Folder parent = Folder::if_readable(own.parent_path(), found.kind.has_name);
  const std::string name = own.filename().string();
  ReferenceImages beside(found.kind, role, name + " " + first);
  beside.passed_over = std::move(references.passed_over);
  if (!has_sibling_scan(parent.folders, name)) beside.add_from(parent, /*strict=*/true);
  return beside;
}

/// Puts the frames in their order, and returns the signs that some are missing.
Numbering sort_frames(FoundFrames& found) {
  const Folder& folder = found.folder;
  std::vector<std::string> neighbours = folder.images;
  std::optional<Numbering> numbering = sort_by_counter(found.frames, folder.name(), neighbours);
  if (numbering && !numbering->late_start.empty()) {
    // Flats and darks in other folders may have taken the first numbers too.
    std::vector<fs::path> files;
    for (const Role role : {Role::flats, Role::darks})
      find_references(found, role, /*are_counts=*/true, /*named_a_file=*/false).list_files(files);
    for (const fs::path& file : files) neighbours.push_back(file.filename().string());
    numbering = sort_by_counter(found.frames, folder.name(), neighbours);
  }
  if (numbering) return *std::move(numbering);
  const Series first = first_scan_among(found.frames);
  throw InputError(fmt::format(
      "no number in the names from {} to {} in {} counts the frames, so their order is unknown; number them{}",
      found.frames.front(), found.frames.back(), folder.name(),
      first.empty() ? "" : ", or pick one scan, as with " + suggested_pattern(folder.path, first, folder.images)));
}

}  // namespace

bool is_pattern(const fs::path& path) {
  return path.filename().string().find_first_of("*?") != std::string::npos && !is_there(path);
}

FrameFiles image_files() {
  const auto describe = [](const FrameFiles::Files& /*files*/, const ScanOptions& /*options*/, StoredScan& scan) {
    scan.format = "images";
  };
  return {"TIFF or PNG", is_image_name, open_images, describe, /*is_images=*/true};
}

StoredScan read_frame_files(const fs::path& path, const FrameFiles& kind, const ScanOptions& options) {
  const bool named_a_file = !is_folder(path) && !is_pattern(path);
  FoundFrames found =
      named_a_file
          ? FoundFrames{kind, Folder::if_readable(path.parent_path(), kind.has_name), {path.filename().string()}}
          : (is_folder(path) ? frames_in(path, kind) : matches_of(path, kind));
  if (is_pattern(path)) found.frames = frames_among(std::move(found.frames));
  if (named_a_file) found.folder.path = path.parent_path();
  if (options.sub_scan)
    throw InputError(format_message("{} has no sub-scans; leave out `sub_scan`", path.string()));
  StoredScan scan{.where_flats_belong = "among or beside them", .flats_were_guessed = true};
  const bool angles_are_given = !options.angles.empty() || !options.geometry.empty();
  const Numbering numbering = sort_frames(found);
  if (!numbering.gap.empty() && !angles_are_given) {
    throw InputError(format_message(
        "{}; restore what is missing, or give the angles of the other frames with `angles`", numbering.gap));
  }
  if (!numbering.gap.empty()) scan.warnings.push_back(numbering.gap);
  // A list of angles is checked against the number of views, and a step with a start places each view rightly.
  if (!numbering.late_start.empty() && !angles_are_given && !options.sinograms &&
      !(options.angle_step && options.start_angle)) {
    scan.warnings.push_back(format_message(
        "{}; restore them, or give the angles with `angle_step` and `start_angle`", numbering.late_start));
  }
  if (!found.passed_over.empty()) {
    scan.warnings.push_back(fmt::format("the frames are {}; passed over: {}", label_of(found.folder, found.frames),
                                        listed(found.passed_over)));
  }
  const FrameFiles::Files paths = found.folder.paths_of(found.frames);
  scan.frames = found.kind.open(paths, label_of(found.folder, found.frames), Pages::even);
  if (const Index files = std::ssize(found.frames);
      files > 1 && scan.frames->shape()[0] > files && !angles_are_given) {
    scan.warnings.push_back(
        fmt::format("the pages of the {} files {} are joined into one scan; if each is a scan, name one", files,
                    scan.frames->label()));
  }
  found.kind.describe(paths, options, scan);
  if (options.sinograms) scan.frames = from_sinograms(scan.frames);
  for (const auto& [role, images, given] :
       {std::tuple{Role::flats, &scan.flats, &options.flats}, {Role::darks, &scan.darks, &options.darks}}) {
    ReferenceImages references = find_references(found, role, scan.frames->info().is_integer, named_a_file);
    references.list_files(scan.files);
    if (!references.passed_over.empty() && given->empty()) {
      scan.warnings.push_back(fmt::format("not taken for {}: {}; {} names any", references.noun(),
                                          listed(references.passed_over), option_name(references.noun())));
    }
    if (!references.empty()) *images = [references = std::move(references)] { return references.open(); };
  }
  if (found.kind.is_images) take_description_of_frames(named_a_file ? path : found.folder.path, scan);
  return scan;
}

SharedFrames open_other_frame_files(const fs::path& path, const FrameFiles& kind, Role role) {
  if (is_pattern(path)) {
    const FoundFrames found = matches_of(path, kind);
    return kind.open(found.folder.paths_of(found.frames), path.string(), Pages::any);
  }
  if (!is_folder(path)) return kind.open({path}, path.string(), Pages::any);
  const Folder folder(path, kind.has_name);
  ReferenceImages references(kind, role, {});
  references.add_from(folder, /*strict=*/false);
  if (references.empty()) references.add_all_in(folder, {});
  if (!references.empty()) return references.open();
  if (holds_arrays_instead(path, kind)) return open_other_frame_files(path, array_files(), role);
  throw InputError(fmt::format("the folder {} holds no {} as {} files; name their files, or a quoted pattern",
                               folder.name(), references.noun(), kind.noun));
}

}  // namespace ctrecon
