#pragma once

#include "scan/scan_contents.hpp"

namespace ctrecon {

/// Warns if the option `arc` counts a last view that only repeats the first, which stretches all angles by up to
/// one step. It reads a few rows of six frames, and only if that option is set. The scan must be in files.
void check_closing_view(const ScanContents& scan, const NoticeCallback& on_notice);

}  // namespace ctrecon
