#pragma once

#include "viewer/http_server.hpp"
#include "viewer/viewer.hpp"
#include "viewer/work_queue.hpp"

namespace ctrecon::viewer {

/// Answers one kind of request, on any thread. It may throw.
using Route = std::function<Reply(const Request&)>;
/// The keys are such as "GET api/state".
using Routes = std::map<std::string, Route>;

/// Opens a scan, and returns the routes that own it. The queue must outlive the routes.
Routes routes_of_scan(const Setup& setup, WorkQueue& queue);
/// Works like routes_of_scan() for a finished volume.
Routes routes_of_volume(const Setup& setup, WorkQueue& queue);

}  // namespace ctrecon::viewer
