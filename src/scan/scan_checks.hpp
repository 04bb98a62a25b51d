#pragma once

// Checks of a scan's images, which find a scan that is incomplete or misunderstood before a job spends time on it.

#include "scan/scan_contents.hpp"

namespace ctrecon {

/// Throws InputError if the files of the frames, the flats or the darks are incomplete or differ in size. It reads
/// no pixels. The scan must be in files.
void check_frame_files(const ScanContents& scan);

/// Throws InputError if the last view was never written. The scan must be in files.
void check_last_frame(const ScanContents& scan);

/// Reads from the first and the last frame. Throws InputError if they were never written, or if their values are
/// plainly not what they are taken for, and warns of a doubt. The scan must be in files.
void check_pixels(const ScanContents& scan, const NoticeCallback& on_notice);

/// Throws the survey's refusal, and runs these checks, on a scan in files.
/// For bare line integrals in memory, it only warns of angles that look like radians.
void check_before_reading(const ScanContents& scan, const NoticeCallback& on_notice);

/// Warns, after a job, of the frames that read as zeros. They are not refused, because line integrals can be zero.
void warn_of_zeros(const ScanContents& scan, const NoticeCallback& on_notice);

}  // namespace ctrecon
