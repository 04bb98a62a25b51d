#include "output/pending_preview.hpp"

#include "options/parsers.hpp"
#include "preview/figure.hpp"

namespace ctrecon {

PendingPreview::PendingPreview(const Output& output, const std::vector<std::filesystem::path>& inputs)
    : greys_(output.preview_window), file_({output.preview, output.overwrite, output.sync}, inputs) {
  check_picture_window(greys_);
}

double PendingPreview::commit(const MiddleSlices& planes, std::string_view units, const NoticeCallback& on_notice) {
  const std::vector<std::uint8_t> png = draw_preview(planes, units, greys_, on_notice).to_png();
  file_.file().write(0, std::ssize(png), png.data());
  return file_.commit();
}

}  // namespace ctrecon
