#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/json.hpp"

namespace ctrecon::viewer {

struct Request {
  bool is_post = false;
  /// The path after the token, without a leading slash.
  std::string path{};
  std::multimap<std::string, std::string> query{};
  std::string body{};
};

struct Reply {
  static Reply of_json(const Json& json, int status = 200) {
    return {json_ascii_line(json), "application/json", {}, status};
  }
  static Reply of_error(int status, const std::string& message) { return of_json({{"error", message}}, status); }

  std::string body{};
  std::string content_type{};
  std::map<std::string, std::string> headers{};
  int status = 200;
};

/// An HTTP server for one user's browser. It listens only on the loopback interface, and passes on only requests
/// whose path starts with its random token, whose Host is a loopback name, and whose Origin is its own.
class HttpServer {
 public:
  /// Listens at once, and calls `answer` on threads of its own. That function must not throw. No request can reach
  /// it before address() has been made known. Throws InputError if the port cannot be had.
  HttpServer(int port, std::function<Reply(const Request&)> answer);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  /// Closes all connections, and waits for the calls of `answer`.
  ~HttpServer();

  /// Returns the address of the page, which includes the token.
  std::string address() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ctrecon::viewer
