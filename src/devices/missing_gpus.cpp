#include "devices/missing_gpus.hpp"

#include <algorithm>
#include <cstdlib>

#include "devices/pci.hpp"

namespace ctrecon {

Machine machine_without_gpus(DriverState driver, const std::string& cause, const std::filesystem::path& root) {
  if (const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
      visible != nullptr && (*visible == '\0' || *visible == '-')) {
    return {{}, "CUDA_VISIBLE_DEVICES hides all cards"};
  }
  if (driver == DriverState::absent)
    return {{}, "there is no NVIDIA driver; install it if this machine has a card"};

  const auto cards = PciBus(root).drivers_of_nvidia_cards();
  if (driver == DriverState::finds_no_card) {
    // A card that the driver holds was hidden on purpose, as by a scheduler. One that it does not hold shows that
    // the kernel module did not load, as after an update of the kernel.
    const auto lacks_module = [](const std::string& name) { return name.empty() || name == "nouveau"; };
    if (cards && !cards->empty() && std::ranges::all_of(*cards, lacks_module))
      return {{}, "there is an NVIDIA card, but its kernel module is not loaded", /*is_broken=*/true};
    return {{}, cause};
  }
  // Login nodes often have the driver's library and no card. WSL and some sandboxes have a card that is not on the
  // PCI bus, and show it by a device file.
  std::error_code ignored;
  const bool has_no_card = cards && cards->empty() && !std::filesystem::exists(root / "dev/nvidiactl", ignored) &&
                           !std::filesystem::exists(root / "dev/dxg", ignored);
  if (has_no_card) return {{}, "there is no NVIDIA card"};
  return {{}, "the NVIDIA driver does not work: " + cause, /*is_broken=*/true};
}

}  // namespace ctrecon
