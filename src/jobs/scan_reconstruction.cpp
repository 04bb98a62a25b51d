#include "jobs/scan_reconstruction.hpp"

#include "base/host_limits.hpp"
#include "devices/device_list.hpp"

namespace ctrecon {

void ScanReconstruction::start_decoding(const Scan& scan, const FdkOptions& options,
                                        std::shared_ptr<const Source> frames) {
  const Storage storage = frames->storage();
  if (!storage.decoded_chunk || !may_name_a_gpu(options.devices)) return;
  // The plan may give out all of a cap, whereas the default budget leaves half of the host's memory.
  if (options.host_memory != 0 || ScanContents::of(scan).host_memory != 0 || address_space_is_limited()) return;
  const Box window =
      reconstruction_.stored_window(slices_.front(), PreparedScan::storage_for(scan, PreparedScan::For::fdk));
  const Index views = HeadStart::views_for(storage, window, host_memory_bytes() / 16);
  if (views == 0) return;
  try {
    head_start_ = std::make_unique<HeadStart>(std::move(frames), window, views, host_threads());
  } catch (const std::exception&) {
    // Without that memory or those threads, the decoding begins once the plan is made.
  }
}

}  // namespace ctrecon
