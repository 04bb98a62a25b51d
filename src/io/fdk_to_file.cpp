#include <fmt/core.h>

#include <optional>

#include "base/stopwatch.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/fdk.hpp"
#include "fdk/reconstruction.hpp"
#include "io/preview/figure.hpp"
#include "io/records.hpp"
#include "io/scan_contents.hpp"
#include "io/volume_file.hpp"

namespace ctrecon {
namespace {

void check_distinct(const std::filesystem::path& volume, const std::filesystem::path& preview) {
  if (same_file(volume, preview) || same_file(partial_path(volume), preview) ||
      same_file(volume, partial_path(preview))) {
    throw InputError(
        fmt::format("the preview {} and the volume {} would replace each other; give them different names",
                    preview.string(), volume.string()));
  }
}

}  // namespace

RunReport fdk_to_file(const Scan& scan, const Grid& grid, const Output& output, const FdkOptions& options,
                      const std::filesystem::path& preview) {
  const Stopwatch stopwatch;
  const ScanContents& contents = ScanContents::of(scan);
  std::optional<PendingFile> preview_file;
  if (!preview.empty()) {
    check_distinct(output.path, preview);
    preview_file.emplace(Output{preview, output.overwrite, output.sync}, contents.files);
  }
  PendingFile volume_file(output, contents.files);
  volume_file.check_space(whole(grid.shape()).count() * kFloatBytes);

  Reconstruction reconstruction(contents.geometry, grid, options, contents.prepare(options.on_notice));
  VolumeWriter volume(volume_file, grid, fdk_record(contents.settings_json, grid, options));
  std::optional<MiddleSlices> slices;
  if (preview_file) slices.emplace(grid, volume);
  const double setup_seconds = stopwatch.seconds();

  RunReport report = reconstruction.run(*contents.frames, slices ? static_cast<Sink&>(*slices) : volume);
  report.setup_seconds += setup_seconds;
  // The volume comes first, so that no trouble with the preview can cost it.
  report.sync_seconds = volume_file.commit();
  if (preview_file) {
    const std::vector<std::uint8_t> png = draw_preview(*slices).to_png();
    preview_file->file().write(0, std::ssize(png), png.data());
    report.sync_seconds += preview_file->commit();
  }
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace ctrecon
