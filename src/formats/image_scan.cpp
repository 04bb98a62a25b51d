// Finds the frames, the flats and the darks among image files, by their names.

#include <fmt/core.h>
#include <fnmatch.h>

#include "base/if_readable.hpp"
#include "files/images/image.hpp"
#include "files/images/image_stack.hpp"
#include "files/text_file.hpp"
#include "formats/formats.hpp"
#include "formats/image_folder.hpp"
#include "options/messages.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

struct Found {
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

/// Without the volumes that earlier runs left there.
std::vector<Series> series_in(const Folder& folder) {
  std::vector<Series> all = series_among(folder.images);
  if (is_volume_folder(folder.path)) return all;
  std::erase_if(all, [&](const Series& series) { return is_own_volume(folder.path / series.front()); });
  return all;
}

Found matches_of(const fs::path& pattern) {
  Found found{Folder(pattern.parent_path()), {}};
  for (const std::string& name : found.folder.images) {
    if (::fnmatch(pattern.filename().c_str(), name.c_str(), 0) == 0) found.frames.push_back(name);
  }
  if (found.frames.empty())
    throw InputError(fmt::format("no TIFF or PNG file matches {}; check it", pattern.string()));
  return found;
}

/// The words that all of the names have, which are the object's name and no role.
std::string shared_words(const std::vector<Series>& all) {
  std::string shared;
  for (const std::string& word : words_of(all.front().front())) {
    const auto has_it = [&](const Series& series) {
      return std::ranges::count(words_of(series.front()), word) > 0;
    };
    if (std::ranges::all_of(all, has_it)) shared += word + " ";
  }
  return shared;
}

std::vector<Series> with_role(std::vector<Series> all, Role role, std::string_view neutral) {
  std::erase_if(all, [&](const Series& series) { return role_of(series.front(), neutral) != role; });
  return all;
}

/// Those that hold images, and are neither flats, darks nor an output.
std::vector<std::string> folders_of_frames(const Folder& folder) {
  std::vector<std::string> names = folder.folders;
  std::erase_if(names, [&](const std::string& name) {
    return role_of(name) != Role::frames || is_volume_folder(folder.path / name) ||
           Folder::if_readable(folder.path / name).images.empty();
  });
  return names;
}

/// A pattern such as *.tif also matches flats and darks.
Found frames_matching(const fs::path& pattern) {
  Found found = matches_of(pattern);
  const std::vector<Series> all = series_among(found.frames);
  std::erase_if(found.frames, [neutral = shared_words(all)](const std::string& name) {
    return role_of(name, neutral) != Role::frames;
  });
  if (found.frames.empty()) found.frames = all.front();
  return found;
}

Found frames_in(const fs::path& path) {
  Folder folder(path);
  const std::vector<Series> all = series_in(folder);
  std::vector<Series> plain = with_role(all, Role::frames, {});
  // One PNG is no scan, but it may be a preview.
  std::erase_if(plain, [](const Series& series) {
    return series.size() == 1 && series_key(series.front()).ends_with(".png");
  });
  if (plain.empty()) {
    const std::vector<std::string> inner = folders_of_frames(folder);
    if (inner.size() == 1) return frames_in(path / inner.front());
    if (all.empty()) {
      throw InputError(fmt::format("the folder {} holds no TIFF or PNG frames and no scanner's file; name {}",
                                   folder.name(),
                                   inner.empty() ? "the scan's own file or folder" : "one of " + listed(inner)));
    }
    plain = with_role(all, Role::frames, shared_words(all));
    if (plain.empty()) plain = {all.front()};
  } else if (role_of(all.front().front()) != Role::frames && all.front().size() > 4 * plain.front().size() &&
             !names_only_a_role(all.front().front(), plain.front().front())) {
    // Such as "white_oak_*.tif" beside one preview.
    plain.insert(plain.begin(), all.front());
  }
  std::vector<std::string> names(plain.size());
  std::ranges::transform(plain, names.begin(), described);
  if (plain.size() > 1 && 4 * plain[1].size() > plain[0].size()) {
    throw InputError(
        fmt::format("the folder {} holds several series of images: {}; name the frames, in quotes, as '{}'",
                    folder.name(), listed(names), label_of(folder, plain.front())));
  }
  return {std::move(folder), std::move(plain.front()), {names.begin() + 1, names.end()}};
}

/// Flats or darks, from any number of series and folders.
class Companions {
 public:
  /// The words of `neutral` are the scan's own.
  Companions(Role role, std::string neutral) : role_(role), neutral_(std::move(neutral)) {}

  /// Names that say nothing but the role go before those such as "flat_corrected". With `strict`, only they count.
  void add_from(const Folder& folder, bool strict) {
    const std::vector<Series> in_folder = series_in(folder);
    note_doubtful(folder, in_folder);
    const std::vector<Series> all = with_role(in_folder, role_, neutral_);
    std::vector<std::string> names(all.size());
    std::ranges::transform(all, names.begin(), [](const Series& series) { return series.front(); });
    std::ranges::copy_if(folder.folders, std::back_inserter(names),
                         [&](const std::string& name) { return role_of(name, neutral_) == role_; });
    const auto is_plain = [&](const std::string& name) { return names_only_a_role(name, neutral_); };
    strict = strict || std::ranges::any_of(names, is_plain);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (strict && !is_plain(names[i])) {
        passed_over.push_back((folder.path / names[i]).string());
      } else if (i < all.size()) {
        add(folder, all[i], names[i]);
      } else {
        add_all_in(Folder(folder.path / names[i]), names[i]);
      }
    }
  }

  /// But for those of the other role.
  void add_all_in(const Folder& folder, const std::string& name) {
    for (const Series& series : series_in(folder)) {
      if (const Role own = role_of(series.front(), neutral_); own == role_ || own == Role::frames)
        add(folder, series, name);
    }
  }

  bool empty() const { return groups_.empty(); }
  void list_files(std::vector<fs::path>& files) const {
    for (const Group& group : groups_) files.insert(files.end(), group.files.begin(), group.files.end());
  }
  const char* noun() const { return role_ == Role::flats ? "flats" : "darks"; }

  /// Those from before the scan come first.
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
      throw InputError(
          fmt::format("the {0} may be any of {1}; name them, in quotes, with --{0}", noun(), listed(labels)));
    return open_images(std::move(files), listed(labels));
  }

  std::vector<std::string> passed_over;

 private:
  struct Group {
    std::vector<std::string> words;
    bool is_from_after;
    std::string label;
    std::vector<fs::path> files;
  };

  /// Beside "offset_scan_1.tif", "offset_1.tif" may be a dark or another picture of the object.
  void note_doubtful(const Folder& folder, const std::vector<Series>& all) {
    if (names_only_a_role(neutral_, {})) return;
    for (const Series& series : with_role(with_role(all, role_, {}), Role::frames, neutral_)) {
      if (names_only_a_role(series.front(), {})) passed_over.push_back(label_of(folder, series));
    }
  }

  void add(const Folder& folder, const Series& series, const std::string& name) {
    groups_.push_back({telling_words(name, neutral_), is_from_after_the_scan(name + " " + series.front()),
                       label_of(folder, series), folder.paths_of(series)});
  }

  Role role_;
  std::string neutral_;
  std::vector<Group> groups_;
};

/// Whether something is numbered like `name`, and so is another scan, which flats beside them might belong to.
bool has_twin(const std::vector<std::string>& names, const std::string& name) {
  const std::string key = series_key(name);
  return std::ranges::count_if(names, [&](const std::string& other) { return series_key(other) == key; }) > 1;
}

/// Among the frames or in a folder there, and else beside their folder. Outside the frames' own folder any image
/// may be a stranger's, so only counts look there, and only for plain names.
Companions find_companions(const Found& found, Role role, bool are_counts, bool named_a_file) {
  const std::string& first = found.frames.front();
  Companions companions(role, first);
  if (named_a_file) {
    if (are_counts && !has_twin(found.folder.images, first)) companions.add_from(found.folder, /*strict=*/true);
    return companions;
  }
  companions.add_from(found.folder, /*strict=*/false);
  if (!companions.empty() || !are_counts) return companions;
  std::error_code ignored;
  fs::path own = found.folder.path.has_filename() ? found.folder.path : found.folder.path.parent_path();
  if (own.empty() || own.filename() == "." || own.filename() == "..")
    own = fs::canonical(found.folder.name(), ignored);
  const Folder parent = Folder::if_readable(own.parent_path());
  const std::string name = own.filename().string();
  Companions beside(role, name + " " + first);
  beside.passed_over = std::move(companions.passed_over);
  if (!has_twin(parent.folders, name)) beside.add_from(parent, /*strict=*/true);
  return beside;
}

}  // namespace

bool is_pattern(const fs::path& path) {
  return path.filename().string().find_first_of("*?") != std::string::npos && !is_there(path);
}

StoredScan read_image_scan(const fs::path& path, const ScanOptions& options) {
  const bool named_a_file = !is_folder(path) && !is_pattern(path);
  Found found = named_a_file ? Found{Folder::if_readable(path.parent_path()), {path.filename().string()}}
                             : (is_folder(path) ? frames_in(path) : frames_matching(path));
  if (named_a_file) found.folder.path = path.parent_path();
  if (options.sub_scan)
    throw InputError(format_message("{} has no sub-scans; leave out `sub_scan`", path.string()));
  StoredScan scan{.format = "images", .where_flats_belong = "among or beside them", .flats_were_guessed = true};
  const bool counts_views = !options.angles.empty() || !options.geometry.empty();
  if (const std::optional<std::string> gap = sort_by_counter(found.frames, found.folder.name())) {
    if (!counts_views)
      throw InputError(
          *gap +
          with_option_names("; restore what is missing, or give the angles of the other frames with `angles`"));
    scan.warnings.push_back(*gap);
  }
  if (!found.passed_over.empty()) {
    scan.warnings.push_back(fmt::format("the frames are {}; passed over: {}", label_of(found.folder, found.frames),
                                        listed(found.passed_over)));
  }
  scan.frames = open_images(found.folder.paths_of(found.frames), label_of(found.folder, found.frames), Pages::even);
  if (const Index files = std::ssize(found.frames); files > 1 && scan.frames->shape()[0] > files && !counts_views) {
    scan.warnings.push_back(
        fmt::format("the pages of the {} files {} are joined into one scan; if each is a scan, name one", files,
                    scan.frames->label()));
  }
  if (options.sinograms) scan.frames = from_sinograms(scan.frames);
  for (const auto& [role, images] : {std::pair{Role::flats, &scan.flats}, {Role::darks, &scan.darks}}) {
    Companions companions = find_companions(found, role, scan.frames->info().is_integer, named_a_file);
    companions.list_files(scan.files);
    if (!companions.passed_over.empty() && (role == Role::flats ? options.flats : options.darks).empty()) {
      scan.warnings.push_back(fmt::format("not taken for {0}: {1}; --{0} names any", companions.noun(),
                                          listed(companions.passed_over)));
    }
    if (!companions.empty()) *images = [companions = std::move(companions)] { return companions.open(); };
  }
  return scan;
}

SharedFrames open_other_images(const fs::path& path, Role role) {
  if (is_pattern(path)) {
    const Found found = matches_of(path);
    return open_images(found.folder.paths_of(found.frames), path.string());
  }
  if (!is_folder(path)) return open_images({path}, path.string());
  const Folder folder(path);
  Companions companions(role, {});
  companions.add_from(folder, /*strict=*/false);
  if (companions.empty()) companions.add_all_in(folder, {});
  if (!companions.empty()) return companions.open();
  throw InputError(fmt::format("the folder {} holds no {} as TIFF or PNG; name their files, or a quoted pattern",
                               folder.name(), companions.noun()));
}

}  // namespace ctrecon
