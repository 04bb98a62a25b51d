#include "ctrecon/volume_file.hpp"
#include "options/hounsfield.hpp"
#include "viewer/pictures.hpp"
#include "viewer/routes.hpp"
#include "viewer/state_json.hpp"

namespace ctrecon::viewer {

Routes routes_of_volume(const Setup& setup, WorkQueue& queue) {
  const VolumeFile volume(setup.inputs.front());
  std::vector<std::string> notices;
  for (const std::string& warning : volume.warnings()) {
    warn({}, warning);
    notices.push_back(std::string(kWarningPrefix) + warning);
  }
  const Json state = {{"kind", "volume"},
                      {"name", setup.inputs.front().string()},
                      {"revision", 0},
                      {"units", volume.units()},
                      {"air", value_of_air(volume.units())},
                      {"grid", describe_grid(volume.grid())},
                      {"messages", describe_notices(notices)}};
  const Route plane = [volume, &queue](const Request& request) {
    const Query query(request);
    const VoxelRegion region = region_of_plane(query, volume.grid());
    Reply reply;
    queue.run(query.pane(),
              [&] { reply = picture_reply(volume.read(region, query.step(), queue.on_progress()), 0); });
    return reply;
  };
  return {{"GET api/state", [state](const Request& /*request*/) { return Reply::of_json(state); }},
          {"GET api/plane", plane}};
}

}  // namespace ctrecon::viewer
