// Finds the images that a scanner's own file describes, and combines the two into a scan.

#include <fmt/core.h>

#include <map>

#include "base/if_readable.hpp"
#include "files/images/image_stack.hpp"
#include "files/output_places.hpp"
#include "files/text_file.hpp"
#include "formats/formats.hpp"
#include "formats/image_folder.hpp"
#include "formats/image_patterns.hpp"
#include "formats/vendor_file.hpp"
#include "formats/zeiss.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

std::string ending_of(const fs::path& path) { return lower_case(path.extension().string()); }

Ini read_ini(const fs::path& path) { return {read_text_file(path), path.string()}; }

/// Returns the folder of the images. The scanner wrote `name` as a Windows path, and the scan has often been copied
/// elsewhere since, so the last component of `name` and the file's own folder are tried too.
fs::path image_folder(const fs::path& file, std::string name) {
  std::ranges::replace(name, '\\', '/');
  while (name.ends_with('/')) name.pop_back();
  fs::path beside = file.parent_path();
  for (const fs::path& place : {beside / name, beside / fs::path(name).filename()}) {
    if (!name.empty() && is_there(place)) return place;
  }
  return beside;
}

/// Returns the image of each view. If there is one more image, which repeats the first angle, it is returned last.
std::vector<fs::path> find_images(const fs::path& path, const VendorFile& file, const Folder& folder,
                                  std::vector<std::string>& warnings) {
  const VendorFile::Images& images = file.images;
  // Names are compared without regard to case, as on Windows. A TIFF takes precedence over a PNG with the same
  // stem.
  std::map<std::string, std::string> by_stem;
  for (const std::string& name : folder.images) by_stem[lower_case(fs::path(name).stem().string())] = name;
  const auto stem = [&](Index i) {
    return fmt::format("{}{:0{}}", images.prefix, images.first + i, images.digits);
  };
  const auto has = [&](Index i) { return by_stem.contains(lower_case(stem(i))); };

  const Index views = file.shape[0];
  std::vector<std::string> names;
  std::vector<std::string> missing;
  for (Index i = 0; i < views; ++i) {
    if (has(i)) names.push_back(by_stem[lower_case(stem(i))]);
    if (!has(i) && missing.size() < 3) missing.push_back(stem(i) + ".tif");
  }
  if (const Index lacking = views - std::ssize(names); lacking > 0) {
    throw InputError(fmt::format("{} of the {} images of {} are not in the folder {}: {}{}; restore them there",
                                 lacking, views, path.string(), folder.name(), listed(missing),
                                 lacking > 3 ? " and so on" : ""));
  }
  if (has(views)) names.push_back(by_stem[lower_case(stem(views))]);
  for (const Index extra : {Index{-1}, views + 1}) {
    if (!has(extra)) continue;
    warnings.push_back(fmt::format("{} describes the images {} to {}, so {} is passed over", path.string(), stem(0),
                                   stem(views - 1), stem(extra)));
  }
  return folder.paths_of(names);
}

void open_frames(const fs::path& path, const VendorFile& file, StoredScan& scan) {
  const Folder folder(image_folder(path, file.images.folder));
  const std::string label = (folder.path / (file.images.prefix + "*")).string();
  std::vector<fs::path> files = find_images(path, file, folder, scan.warnings);
  scan.files.insert(scan.files.end(), files.begin(), files.end());
  Series names(files.size());
  std::ranges::transform(files, names.begin(), [](const fs::path& own) { return own.filename().string(); });
  files.resize(file.shape[0]);
  scan.frames = open_images(std::move(files), label);
  if (const Shape& own = scan.frames->shape(); own != file.shape) {
    throw InputError(
        fmt::format("{} describes {} views x {} rows x {} columns, but the images are {} x {} x {}; if "
                    "they were binned or cropped since, give the geometry in options, and name them as {}",
                    path.string(), file.shape[0], file.shape[1], file.shape[2], own[0], own[1], own[2],
                    suggested_pattern(folder.path, names, folder.images)));
  }
}

VendorFile parse(const fs::path& path, const ScanOptions& options) {
  const Ini ini = read_ini(path);
  const std::string stem = path.stem().string();
  if (ending_of(path) == ".log") {
    const Folder folder = Folder::if_readable(path.parent_path());
    if (is_skyscan_log(ini)) return parse_skyscan(ini, stem, options.sub_scan, folder.images);
    throw InputError(
        fmt::format("{} is no SkyScan log, as it has no [Acquisition]; name the scan's own", path.string()));
  }
  if (options.sub_scan.value_or(0) != 0)
    throw InputError(format_message("{} describes one scan; leave out `sub_scan`", path.string()));
  return (ending_of(path) == ".pca" ? parse_phoenix : parse_nikon)(ini, stem);
}

fs::path log_of_sub_scan(const fs::path& log, Index sub_scan) {
  return log.parent_path() / (skyscan_sub_scan_name(log.stem().string(), sub_scan) + log.extension().string());
}

}  // namespace

bool is_vendor_name(const fs::path& path) {
  const std::string ending = ending_of(path);
  return ending == ".xtekct" || ending == ".log" || ending == ".pca" || is_zeiss_name(path);
}

std::optional<fs::path> vendor_file_in(const fs::path& folder) {
  std::vector<std::string> names = Folder(folder).others;
  std::erase_if(names, [&](const std::string& name) {
    if (ending_of(name) != ".log") return !is_vendor_name(name) || is_zeiss_name(name);
    return if_readable([&] { return is_skyscan_log(read_ini(folder / name)); }) != true;
  });
  if (names.empty()) return zeiss_file_in(folder);
  // The shortest name is taken for the scan's. Files of its reconstructions and sub-scans have names that extend
  // it.
  const std::string main = *std::ranges::min_element(names, {}, &std::string::size);
  const std::string stem = fs::path(main).stem().string();
  const auto extends_main = [&](const std::string& name) {
    return name == main ||
           skyscan_sub_scan_name(fs::path(name).stem().string(), 0) == skyscan_sub_scan_name(stem, 0) ||
           (name.starts_with(stem) && lower_case(name).find("rec", stem.size()) != std::string::npos);
  };
  if (std::ranges::all_of(names, extends_main)) return folder / main;
  throw InputError(fmt::format("the folder {} describes several scans: {}; name one of those files",
                               folder.string(), listed(names)));
}

ConnectedScans connected_scans_in(const fs::path& path, const ScanOptions& options) {
  if (options.sub_scan || !options.raw.empty()) return {};
  const auto read = [&]() -> ConnectedScans {
    const fs::path log = is_folder(path) ? vendor_file_in(path).value_or(fs::path()) : path;
    if (ending_of(log) != ".log" || hdf5::is_hdf5_file(log)) return {};
    ConnectedScans scans = skyscan_connected_scans(read_ini(log), log.stem().string());
    const auto height_of = [&](Index sub_scan) {
      return if_readable([&] { return skyscan_stage_height(read_ini(log_of_sub_scan(log, sub_scan))); })
          .value_or(std::nullopt);
    };
    const std::optional<double> first = height_of(0);
    const std::optional<double> second = height_of(1);
    if (first && second && first != second) scans.distance = std::abs(*second - *first);
    return scans;
  };
  // Reading the scan itself reports whatever is wrong with its files.
  return if_readable(read).value_or(ConnectedScans{});
}

StoredScan read_vendor_scan(const fs::path& path, const ScanOptions& options) {
  if (is_zeiss_name(path)) return read_zeiss_scan(path, options);
  fs::path own = options.sub_scan ? log_of_sub_scan(path, *options.sub_scan) : path;
  if (!is_there(own)) own = path;
  const VendorFile file = parse(own, options);
  StoredScan scan{.format = file.format,
                  .where_flats_belong = fmt::format("and no level of the open beam ({})", file.open_beam.source),
                  .open_beam = file.open_beam,
                  .values = Values::counts,
                  .beam_hardening = file.beam_hardening,
                  .orbit = file.orbit,
                  .is_from_vendor = true,
                  .files = {path, own},
                  .warnings = file.warnings};
  if (options.sinograms || options.framing.transpose) {
    throw InputError(format_message(
        "{} describes its images as they are stored; leave out `transpose` and `sinograms`", own.string()));
  }
  try {
    open_frames(own, file, scan);
  } catch (const InputError& error) {
    scan.frames = missing_frames(file.shape, own.string(), error.what());
  }
  for (const std::string& ending : file.sidecars) {
    const fs::path sidecar = own.parent_path() / (own.stem().string() + ending);
    if (!is_there(sidecar) || same_file(sidecar, options.angles)) continue;
    scan.warnings.push_back(fmt::format(
        "{} is not applied{}", sidecar.string(),
        ending.ends_with(".csv") ? ""
                                 : with_option_names("; `angles` takes the angles from it" + file.sidecar_advice)));
  }
  return scan;
}

}  // namespace ctrecon
