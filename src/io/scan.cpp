#include "ctrecon/scan.hpp"

#include <fmt/format.h>

#include "ctrecon/errors.hpp"
#include "devices/array_streams.hpp"
#include "io/prepared_scan.hpp"
#include "io/records.hpp"
#include "io/scan_file.hpp"

namespace ctrecon {

Scan::Scan(const Geometry& geometry, ConstArrayView line_integrals)
    : Scan(ScanContents::wrap({.geometry = geometry,
                               .raw = {array_source(line_integrals, geometry.shape()), {{}, geometry.shape()}}})) {}

const Geometry& Scan::geometry() const { return contents_->geometry; }

Array read_line_integrals(const Scan& scan, const NoticeCallback& on_notice, const ProgressCallback& on_progress) {
  const PreparedScan prepared(scan, PreparedScan::For::solver, {on_notice, on_progress});
  Array line_integrals = prepared.corrected().read_all("the scan", on_progress);
  prepared.notify_of_repairs();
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
      .raw = scan->raw,
      .check_images =
          [scan](const NoticeCallback& on_notice) {
            scan->check_images();
            scan->check_last_frame(on_notice);
          },
      .files = scan->files(),
      .settings_json = scan_record(path, scan->frames->layout().shape, scan->findings.settings),
  });
}

}  // namespace ctrecon
