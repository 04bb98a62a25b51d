#include "preview_flags.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ctrecon/errors.hpp"
#include "options/parsers.hpp"
#include "output/pending_preview.hpp"

namespace ctrecon::cli {

Output with_preview_flags(Output output, const std::vector<std::string>& own_flags) {
  const auto is_own = [&](const char* flag) { return std::ranges::count(own_flags, flag) > 0; };
  if (output.preview.empty() && is_own("--preview-window"))
    throw InputError("--preview-window is for a picture; add --preview FILE.png, or use --window for the voxels");
  if (!is_preview_alone(output)) return output;
  for (const char* const flag :
       {"--type", "--compress", "--zarr-version", "--shard", "--resume", "--checkpoint-seconds"}) {
    if (is_own(flag))
      throw InputError(
          fmt::format("{} is for a volume that is written; name one with -o, or leave the flag out", flag));
  }
  output.resume = false;
  // A typed flag overrides a settings file, here as everywhere.
  if (!is_own("--preview-window") && (is_own("--window") || !output.preview_window.window))
    output.preview_window = output.voxels;
  check_picture_window(output.preview_window);
  return output;
}

}  // namespace ctrecon::cli
