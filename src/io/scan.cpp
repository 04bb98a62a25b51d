#include "ctrecon/scan.hpp"

#include <fmt/format.h>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "devices/array_streams.hpp"
#include "devices/gpus.hpp"
#include "io/float_source.hpp"
#include "io/records.hpp"
#include "io/scan_contents.hpp"
#include "io/scan_file.hpp"

namespace ctrecon {

Scan::Scan(const Geometry& geometry, ConstArrayView line_integrals)
    : Scan(ScanContents::wrap({.geometry = geometry,
                               .frames = array_source(line_integrals, geometry.shape()),
                               .prepare = [](const NoticeCallback&) { return Normalization{}; }})) {}

const Geometry& Scan::geometry() const { return contents_->geometry; }

Array read_line_integrals(const Scan& scan, const NoticeCallback& on_notice, const ProgressCallback& on_progress) {
  const ScanContents& contents = ScanContents::of(scan);
  const FloatSource source(*contents.frames, contents.geometry.shape(), contents.prepare(on_notice),
                           /*repairs=*/true);
  if (const std::optional<int> gpu = source.storage().gpu) cuda::wait_for_stream(*gpu, nullptr);
  Array line_integrals = source.read_all("the scan", on_progress);
  if (source.repaired()) notify(on_notice, kNonFiniteNotice);
  return line_integrals;
}

Scan open_scan(const std::filesystem::path& path, const ScanOptions& options) {
  const auto scan = std::make_shared<const ScanFile>(hdf5::Reader(path), options);
  const std::vector<std::string>& problems = scan->findings.problems;
  if (problems.size() == 1) throw InputError(problems.front());
  if (!problems.empty()) {
    throw InputError(fmt::format("the scan has {} problems:\n  {}", problems.size(), fmt::join(problems, "\n  ")));
  }
  return ScanContents::wrap({
      .geometry = *scan->geometry,
      .orbit = scan->findings.orbit,
      .frames = scan->frames,
      .has_flat_images = scan->has_flat_images(),
      .prepare = [scan](const NoticeCallback& on_notice) { return scan->prepare(on_notice); },
      .files = scan->files(),
      .settings_json = scan_record(path, scan->geometry->shape(), scan->findings.settings),
  });
}

}  // namespace ctrecon
