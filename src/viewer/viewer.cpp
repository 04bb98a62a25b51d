#include "viewer/viewer.hpp"

#include "ctrecon/errors.hpp"
#include "viewer/page_files.hpp"
#include "viewer/routes.hpp"

namespace ctrecon::viewer {
namespace {

Reply answer_to(const Request& request, const Routes& routes) {
  try {
    if (const auto route = routes.find((request.is_post ? "POST " : "GET ") + request.path); route != routes.end())
      return route->second(request);
    const std::optional<Reply> file =
        request.is_post ? std::nullopt : page_file(request.path.empty() ? "index.html" : request.path);
    return file.value_or(Reply::of_error(404, "the viewer has nothing at this address"));
  } catch (const InputError& error) {
    return Reply::of_error(400, error.what());
  } catch (const Cancelled&) {
    return Reply::of_error(409, "a newer request has taken the place of this one");
  } catch (const std::bad_alloc&) {
    return Reply::of_error(500, "the server is out of memory; free some, or lower --host-memory");
  } catch (const std::exception& error) {
    return Reply::of_error(500, error.what());
  }
}

}  // namespace

void serve(const Setup& setup) {
  WorkQueue queue(setup.should_stop);
  Routes routes;
  // The server comes last, so that it ends before all that its requests use. It takes its port first, so that a
  // port in use is reported before a large scan has been read.
  const HttpServer server(setup.port, [&routes](const Request& request) { return answer_to(request, routes); });
  routes = setup.input_is_volume ? routes_of_volume(setup, queue) : routes_of_scan(setup, queue);
  setup.on_ready(server.address());
  while (!setup.should_stop()) std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

}  // namespace ctrecon::viewer
